//! Opening the files, folders and pipes that were named.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use same_file::Handle;

use super::stored::Stored;
use super::{Evidence, Reader, Receiver, Source};
use crate::format::Format;
use crate::{Error, files_in, is_pipe, is_standard_input, name};

pub(super) fn read(evidence: &Arc<Evidence>, paths: &[PathBuf], receiver: &mut dyn Receiver) {
    // Folders are listed first, so that files made by the scan's own reader are not taken in.
    let mut files = Vec::new();
    for named in paths {
        let is_pipe = is_pipe(named);
        files.extend(files_in(std::slice::from_ref(named)).map(|file| (file, is_pipe)));
    }
    let logs_of_databases = match evidence.options.gives_bytes {
        true => HashSet::new(),
        false => logs_of_databases(files.iter().flat_map(|(file, _)| file)),
    };
    for (file, is_pipe) in files.into_iter().take_while(|_| !evidence.is_stopped()) {
        match file {
            Err(error) => receiver.fault(&Source::new(error.name.clone(), false), error),
            Ok(path) if logs_of_databases.contains(&path) => {}
            // Pipes are read in turn, since one may wait for another to be emptied.
            Ok(path) if is_pipe => read_one(evidence, &path, name(&path), receiver),
            Ok(path) => {
                let evidence = evidence.clone();
                receiver.fork(Box::new(move |receiver| read_one(&evidence, &path, name(&path), receiver)));
            }
        }
    }
}

/// The `-wal` files among `files` that are read with their database.
pub fn logs_of_databases<'a>(files: impl Iterator<Item = &'a PathBuf> + Clone) -> HashSet<PathBuf> {
    let is_database = |path: &Path| {
        let mut head = [0; 16];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok()
            && Format::of(&head) == Some(Format::Sqlite)
    };
    let databases = files.clone().filter_map(|log| Some((log.to_str()?.strip_suffix("-wal")?, log)));
    let mut databases = databases.peekable();
    let all: HashSet<_> = databases.peek().map(|_| files.map(PathBuf::as_path).collect()).unwrap_or_default();
    let with_database =
        databases.filter(|(path, _)| all.contains(Path::new(path)) && is_database(path.as_ref()));
    with_database.map(|(_, log)| log.clone()).collect()
}

pub(super) fn read_one(evidence: &Arc<Evidence>, path: &Path, name: String, receiver: &mut dyn Receiver) {
    let opened = match is_standard_input(path) {
        true => Handle::stdin().and_then(|input| input.as_file().try_clone()),
        false => File::open(path),
    };
    let opened = opened.and_then(|file| {
        let facts = file.metadata()?;
        match evidence.output.as_ref().is_some_and(|output| is_same(output, &file, &facts)) {
            true => Err(io::Error::other("not scanned, since it is also the output")),
            false => Ok((crate::open::length_to_read(&facts), file)),
        }
    });
    let (length, file) = match opened {
        Ok(opened) => opened,
        Err(cause) => return receiver.fault(&Source::new(name.clone(), false), Error::new(name, cause)),
    };
    let (reader, progress) = (Reader::new(evidence, name, receiver), &evidence.options.progress);
    if length == u64::MAX || is_standard_input(path) {
        reader.read_pipe(&mut progress.wrap(&file));
    } else {
        reader.read_file(Stored::file(file, length, progress.clone()), path);
    }
}

#[cfg(unix)]
fn is_same(handle: &Handle, _: &File, facts: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    (handle.dev(), handle.ino()) == (facts.dev(), facts.ino())
}

#[cfg(not(unix))]
fn is_same(handle: &Handle, file: &File, _: &Metadata) -> bool {
    file.try_clone().and_then(Handle::from_file).is_ok_and(|other| other == *handle)
}
