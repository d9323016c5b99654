/// Bitcoin
#[derive(clap::Args)]
pub(crate) struct Arguments {}

pub(crate) fn run(_: &Arguments, _json: bool) -> anyhow::Result<tamis_terminal::Status> {
    anyhow::bail!("this command is not written yet")
}
