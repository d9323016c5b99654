//! The Public Suffix List. This crate is internal to Tamis.
//!
//! `psl` is half a megabyte of inlined code, which every crate that called it would compile again.

/// Whether a name in lower case ends in a suffix that is on the list.
///
/// ```
/// assert!(tamis_suffixes::has_known_suffix(b"example.co.uk"));
/// assert!(!tamis_suffixes::has_known_suffix(b"index.html"));
/// ```
#[inline(never)]
pub fn has_known_suffix(name: &[u8]) -> bool {
    psl::suffix(name).is_some_and(|suffix| suffix.is_known())
}

/// The part of a name in lower case that can be registered, unless it is itself a suffix.
///
/// ```
/// assert_eq!(tamis_suffixes::registered(b"www.example.co.uk").unwrap(), b"example.co.uk");
/// ```
#[inline(never)]
pub fn registered(name: &[u8]) -> Option<Vec<u8>> {
    psl::domain(name).map(|domain| domain.as_bytes().to_vec())
}
