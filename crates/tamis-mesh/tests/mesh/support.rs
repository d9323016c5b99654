use proptest::test_runner::{Config, RngSeed};
use tamis_mesh::{Identity, Key, Shape};

pub(crate) fn key(number: u64) -> Key {
    Key::from_bytes([7; 32]).derive("test", number)
}

pub(crate) fn keys(numbers: std::ops::Range<u64>) -> Vec<Key> {
    numbers.map(key).collect()
}

pub(crate) fn identity(number: u64) -> Identity {
    Identity::new(&key(number))
}

pub(crate) fn shape(items: usize, rate: f64) -> Shape {
    Shape::new(items, rate).unwrap()
}

/// A filter of the same size with no limit on its fill, as in the schemes that have none.
pub(crate) fn unlimited(shape: Shape) -> Shape {
    Shape::with_size(65_535, shape.bytes(), 4).unwrap()
}

/// `packet` with `bytes` written at `offset`.
pub(crate) fn patched(packet: &[u8], offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut packet = packet.to_vec();
    packet[offset..offset + bytes.len()].copy_from_slice(bytes);
    packet
}

/// `packet` with the bits of the byte at `offset` inverted.
pub(crate) fn spoilt(packet: &[u8], offset: usize) -> Vec<u8> {
    patched(packet, offset, &[!packet[offset]])
}

pub(crate) fn ones(bytes: &[u8]) -> u32 {
    bytes.iter().map(|byte| byte.count_ones()).sum()
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
