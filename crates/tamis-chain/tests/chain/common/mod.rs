//! What the tests of both chains share: the real data, and a folder in which the command runs.

#[cfg(feature = "command")]
pub(crate) mod folder;

use std::io::{Read, Write};
use std::path::PathBuf;

/// A path in the real data, or `None` with a notice if `TAMIS_TEST_DATA` is unset.
pub(crate) fn real_path(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("TAMIS_TEST_DATA").map(|data| PathBuf::from(data).join(name));
    if path.is_none() {
        // The harness hides `eprintln!` of a test that passes.
        let _ = writeln!(std::io::stderr(), "skipped: TAMIS_TEST_DATA is unset, so {name} is not tested");
    }
    path
}

pub(crate) fn real_bytes(name: &str) -> Option<Vec<u8>> {
    let (stored, mut unpacked) = (std::fs::read(real_path(name)?).unwrap(), Vec::new());
    if !name.ends_with(".gz") {
        return Some(stored);
    }
    flate2::read::GzDecoder::new(&stored[..]).read_to_end(&mut unpacked).unwrap();
    Some(unpacked)
}

/// `bytes` with one bit changed, for each byte in turn.
pub(crate) fn alterations(bytes: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
    (0..bytes.len()).map(|index| {
        let mut altered = bytes.to_vec();
        altered[index] ^= 1 << (index % 8);
        (index, altered)
    })
}
