//! `tamis filter shelter`: clearing reported false positives without training again.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use tamis::file::{Container, Stored};
use tamis_learn::Learned;
use tamis_lists::CompactList;
use tamis_lists::filter::Opened;

use super::for_each_batch;
use crate::destination::Destination;
use crate::lists::{self, Opener};
use crate::{Status, input, output, trust};

/// Clear false positives from a learned filter or a compact list, without training again
///
/// The file cannot tell a false positive from a listed item, so the list is needed. Exits with 1 if
/// some item is listed; it stays so, and the others are still cleared.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tamis filter shelter urls.tamis --list bad.txt reported.txt
  echo https://good.example/ | tamis filter shelter small.tamis --list feeds/")]
pub(super) struct Arguments {
    /// The learned filter or compact list to change
    file: PathBuf,

    /// Files of false positives, one on each line, or folders of them [default: standard input]
    items: Vec<PathBuf>,

    /// What FILE was built from, and what was added to it; may be repeated
    #[arg(short = 'f', long = "list", value_name = "LIST", required = true)]
    lists: Vec<PathBuf>,

    #[command(flatten)]
    opener: Opener,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let (path, items) = (&arguments.file, input::or_standard_input(&arguments.items));
    input::check_read_once(&[&items[..], &arguments.lists].concat(), false)?;
    let held =
        Destination::tamis(path, "a learned filter or a compact list", &[Learned::KIND, CompactList::KIND])?
            .lock()?;
    let (file, reported) = (arguments.open().with_context(|| input::name(path))?, read(&items)?);

    let mut listed = Vec::from_iter(&reported);
    if file.kind() == Learned::KIND {
        let (mut filter, list) = (file.read::<Learned>()?, read(&arguments.lists)?);
        // Additions must be shown too, or they could stand in for a missing part of the list.
        let shown = list.iter().filter(|item| filter.contains(item)).count();
        ensure!(
            shown as u64 >= filter.len(),
            "{} holds {} items, of which --list shows {shown}; give all that it was built from, and all that was added",
            input::name(path),
            filter.len()
        );
        listed.retain(|&item| list.contains(item) || !filter.shelter(item));
        held.save(&filter)?;
    } else {
        let full = arguments.opener.options().compile(&arguments.lists).map_err(lists::explain)?.list;
        let mut compact = file.read::<CompactList>()?;
        let are_clear = compact.shelter(&full, &listed).with_context(|| input::name(path))?;
        listed = listed
            .into_iter()
            .zip(are_clear)
            .filter_map(|(item, is_clear)| (!is_clear).then_some(item))
            .collect();
        held.save(&compact)?;
    }
    trust::warn_if_signed(path);
    listed.sort_unstable();
    for item in &listed {
        output::warn(format_args!("{} is listed, and stays so", output::printable(item)));
    }
    Ok(listed.is_empty().into())
}

impl Arguments {
    fn open(&self) -> Result<Container> {
        let signed = self.opener.trust().read(&self.file)?;
        match Opened::new(&self.file, signed.map(|signed| signed.bytes))? {
            Opened::Tamis(file) => Ok(file),
            Opened::Dcso(..) => bail!("it is not a learned filter or a compact list"),
        }
    }
}

fn read(paths: &[PathBuf]) -> Result<HashSet<Vec<u8>>> {
    let (paths, mut all) = (input::all_files_in(paths)?, HashSet::new());
    for_each_batch(&paths, &output::progress(&paths), |items| {
        all.extend(items.iter().map(|item| item.to_vec()));
        Ok(())
    })?;
    Ok(all)
}
