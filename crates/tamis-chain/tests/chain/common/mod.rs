//! What the tests of both chains share: the real data, and a folder in which the command runs.

#[cfg(feature = "command")]
pub(crate) mod folder;
#[path = "../../../../tamis/tests/shared/real_data.rs"]
mod real_data;

pub(crate) use real_data::real_data;

use std::io::Read;

pub(crate) fn real_bytes(name: &str) -> Option<Vec<u8>> {
    let (stored, mut unpacked) = (std::fs::read(real_data(name)?).unwrap(), Vec::new());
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
