//! What the fuzz targets share.

use tamis::Seed;
use tamis_lists::{Builder, Matcher};

/// Fixed, so that a finding can be repeated.
pub const SEED: Seed = Seed::from_bytes(*b"seed for fuzzing");

/// Lookups for whatever was loaded.
pub const ITEMS: [&str; 5] = ["", "a", "bad.example", "203.0.113.7", "http://www.bad.example/a/b?c=d"];

/// A matcher of the list in `text`.
pub fn matcher(text: &str) -> Matcher {
    let (mut builder, mut matcher) = (Builder::with_seed(SEED), Matcher::new());
    builder.read("list", text.as_bytes()).unwrap();
    matcher.add(builder.build().unwrap());
    matcher
}

/// `file` with the length and checksum that a forger would give it.
pub fn resealed(file: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    if let Some(end) = file.len().checked_sub(4).filter(|&end| end >= 48) {
        file[16..24].copy_from_slice(&(end as u64 + 4).to_le_bytes());
        let checksum = crc32fast::hash(&file[..end]);
        file[end..].copy_from_slice(&checksum.to_le_bytes());
    }
    file
}

/// Makes a table that would rightly be large an error, so that other large allocations stand out.
pub fn limit_tables() {
    tamis::file::allocate_tables_globally(|bytes| bytes <= 16 << 20);
}
