//! What users name: files, folders and standard input.

use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

use crate::{Error, Result};

/// Whether `path` is `-`.
pub fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Whether `path` can be read only once, and may keep its reader waiting.
pub fn is_pipe(path: &Path) -> bool {
    is_standard_input(path) || path.metadata().is_ok_and(|facts| !facts.is_file() && !facts.is_dir())
}

/// `paths`, or standard input if there are none.
pub fn or_standard_input(paths: &[PathBuf]) -> Vec<PathBuf> {
    if paths.is_empty() { vec!["-".into()] } else { paths.to_vec() }
}

/// `paths`, with each folder replaced by the regular files in it, at any depth and in name order.
pub fn files_in(paths: &[PathBuf]) -> impl Iterator<Item = Result<PathBuf>> {
    paths.iter().flat_map(|path| {
        let is_folder = !is_standard_input(path) && path.is_dir();
        // Whole paths give the order of their names, without being parsed for each comparison.
        let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        let entries = is_folder.then(|| WalkDir::new(path).follow_links(true).sort_by(by_name));
        let files = entries.into_iter().flatten().filter_map(|entry| match entry {
            Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
            // A link to a folder above leads to nothing that is not being read.
            Err(error) => error.loop_ancestor().is_none().then(|| {
                let path = error.path().map(name).unwrap_or_default();
                Err(Error::new(path, error.into_io_error().expect("any other error is the system's")))
            }),
        });
        files.chain((!is_folder).then(|| Ok(path.clone())))
    })
}

/// Fails if standard input would be read twice, among `paths` and the command's other input.
pub fn check_read_once(paths: &[PathBuf], input_is_standard: bool) -> io::Result<()> {
    let readers =
        paths.iter().filter(|path| is_standard_input(path)).count() + usize::from(input_is_standard);
    if readers > 1 {
        return Err(io::Error::other("standard input can be read only once; name a file for the rest"));
    }
    Ok(())
}

/// Fails if writing `output` would destroy one of `inputs`.
pub fn check_is_not_among(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    let is_output = |path: PathBuf| match is_standard_input(&path) {
        true => {
            Handle::stdin().is_ok_and(|input| Handle::from_path(output).is_ok_and(|output| input == output))
        }
        false => path.is_file() && same_file::is_same_file(path, output).unwrap_or(false),
    };
    if output.is_file() && files_in(inputs).flatten().any(is_output) {
        return Err(Error::new(
            name(output),
            io::Error::other("it is also an input; name another file to write"),
        ));
    }
    Ok(())
}

/// How messages and results name `path`.
pub fn name(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "(standard input)".into(),
        Some(name) => name.into(),
        None => path.display().to_string(),
    }
}
