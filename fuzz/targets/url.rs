//! A canonical URL is its own canonical form.
#![no_main]

use tamis_lists::canonical_url;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    tamis_learn::site(data);
    if let Some(canonical) = canonical_url(data) {
        assert_eq!(canonical_url(canonical.as_bytes()).as_ref(), Some(&canonical));
    }
});
