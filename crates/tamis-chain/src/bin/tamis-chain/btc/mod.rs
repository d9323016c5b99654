pub(crate) mod read;

/// Bitcoin
#[derive(clap::Args)]
pub(crate) struct Arguments {
    block: std::path::PathBuf,
}

pub(crate) fn run(arguments: &Arguments, _json: bool) -> anyhow::Result<tamis_terminal::Status> {
    read::for_each_block(&arguments.block, &indicatif::ProgressBar::hidden(), |block| {
        println!("{}", block.block_hash());
        Ok(())
    })?;
    Ok(tamis_terminal::Status::Yes)
}
