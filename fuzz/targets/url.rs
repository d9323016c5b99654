//! A canonical URL is its own canonical form.
#![no_main]

use tamis_lists::canonical_url;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    tamis_learn::site(data);
    // No browser takes a host with other punctuation, such as `a:80.`, so it has no one form.
    let has_host = |url: &String| {
        url.split('/')
            .next()
            .unwrap()
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
    };
    // Resolving `[//]` leaves what would then be read as a defanged slash.
    let has_no_fang = |url: &String| !["[/]", "(/)", "{/}"].iter().any(|fang| url.contains(fang));
    if let Some(canonical) = canonical_url(data).filter(has_host).filter(has_no_fang) {
        assert_eq!(canonical_url(format!("http://{canonical}").as_bytes()).as_ref(), Some(&canonical));
    }
});
