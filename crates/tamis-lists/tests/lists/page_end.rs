//! Input that ends where a page and its allocation do. CI runs this under valgrind, which reports
//! any read past the end.

use tamis::{Digest, Hasher};

use crate::support::{SEED, WINDOW, matcher};

const BYTES: usize = 5 << 12;

#[repr(align(4096))]
struct Pages([u8; BYTES]);

#[test]
fn nothing_is_read_past_the_end() {
    let tokens =
        ["bad.example", "203.0.113.7", "2001:db8::1", "0123456789abcdef0123456789abcdef", "b%61d.example"];
    let (matcher, hasher) = (matcher(tokens[..4].join("\n")), Hasher::new(SEED));
    let mut scanner = matcher.scanner();
    for token in tokens {
        let mut pages = Box::new(Pages([b' '; BYTES]));
        pages.0[BYTES - token.len()..].copy_from_slice(token.as_bytes());
        let lengths = (0..300).chain(WINDOW - 74..WINDOW + 66);
        let tails: Vec<_> = lengths.map(|length| &pages.0[BYTES - length..]).collect();
        for tail in &tails {
            let has_hit = scanner.hits(tail).any(|hit| hit.end == tail.len());
            assert!(has_hit || tail.len() < token.len(), "{token} in {} bytes", tail.len());
        }
        let mut digests = vec![Digest::default(); tails.len()];
        hasher.digest_batch(&tails, &mut digests);
        assert!(tails.iter().map(|tail| hasher.digest(tail)).eq(digests));
    }
}
