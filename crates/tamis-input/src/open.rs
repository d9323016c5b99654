//! Opening one file, or standard input, as one stream.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use same_file::Handle;

use crate::bombs::decompress_bounded;
use crate::{Progress, as_text, decompress, is_standard_input};

/// Bytes that are read once, from start to end.
pub type Stream = Box<dyn Read + Send>;

/// The decompressed bytes of `path`. `progress` advances by the bytes as they are stored.
pub fn open_bytes(path: &Path, progress: &Progress) -> io::Result<Stream> {
    decompress(open_stored(path, progress)?)
}

/// The bytes of `path` as they are stored.
pub fn open_stored(path: &Path, progress: &Progress) -> io::Result<Stream> {
    if is_standard_input(path) {
        if output_file().is_some_and(|output| Handle::stdin().is_ok_and(|input| input == output)) {
            return Err(io::Error::other("not read, since it is also the output"));
        }
        return Ok(Box::new(progress.wrap(io::stdin())));
    }
    let file = File::open(path)?;
    let length = length_to_read(&file.metadata()?);
    Ok(Box::new(progress.wrap(file.take(length))))
}

/// Standard output, if it is a file.
pub(crate) fn output_file() -> Option<Handle> {
    Handle::stdout().ok().filter(|output| output.as_file().metadata().is_ok_and(|file| file.is_file()))
}

/// What a file holds now, since one to which `tee` adds our own output would never end.
pub(crate) fn length_to_read(facts: &Metadata) -> u64 {
    // The kernel's own files claim to be empty.
    if facts.is_file() && facts.len() > 0 { facts.len() } else { u64::MAX }
}

/// The text of `path`, whatever its compression and byte-order mark.
pub fn open_text(path: &Path, progress: &Progress) -> io::Result<Stream> {
    open_bytes(path, progress).map(as_text)
}

/// As [`open_text`], for a reader that may keep all that it reads: see `decompress_bounded`.
pub fn open_text_bounded(path: &Path, progress: &Progress) -> io::Result<Stream> {
    decompress_bounded(open_stored(path, progress)?).map(as_text)
}

/// All the text of a file of rules or settings.
pub fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    const LONGEST: usize = 1 << 30;
    let mut text = Vec::new();
    open_text_bounded(path, &Progress::default())?.take(LONGEST as u64 + 1).read_to_end(&mut text)?;
    if text.len() > LONGEST {
        return Err(io::Error::other("it is longer than the limit of 1 GiB"));
    }
    Ok(text)
}
