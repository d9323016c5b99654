//! Compiled lists in files.

use tamis::filter::foreign::Dcso;
use tamis::prelude::*;
use tamis_lists::{Builder, List, Matcher, Selection};

use crate::support::{SEED, compile};

/// Without gates, and with them.
const SAMPLES: [&[u8]; 2] = [include_bytes!("list-v1.tamis"), include_bytes!("gated-list-v1.tamis")];
const ONE: &str = "bad.example\n192.0.2.1\n2001:db8::1\n198.51.100.0/24\n2001:db8:1::/48\nme@mail.example\n";
const TWO: &str =
    "||bad.example^\n||site.example/any-case^\nhttp://site.example/a?b\n0123456789abcdef0123456789abcdef\n";
const LOG: &[u8] = b"bad.example 192.0.2.1 2001:db8::1 198.51.100.9 2001:db8:1::9 me@mail.example \
                     site.example/ANY-CASE site.example/a?b 0123456789abcdef0123456789abcdef";

fn sample() -> List {
    let mut builder = Builder::with_seed(SEED);
    builder.read("one", ONE.as_bytes()).unwrap();
    builder.read("two", TWO.as_bytes()).unwrap();
    builder.build().unwrap()
}

fn lists_of_hits(list: List) -> Vec<String> {
    let mut matcher = Matcher::new();
    matcher.add(list);
    matcher.scanner().hits(LOG).map(|hit| hit.lists.join("+")).collect()
}

#[test]
fn the_stored_samples_still_open_whole() {
    for bytes in SAMPLES {
        let list = List::from_bytes(bytes).unwrap();
        assert_eq!(list.to_bytes(), bytes);
        assert_eq!((list.sources(), list.indicators()), (sample().sources(), sample().indicators()));
        assert_eq!(lists_of_hits(list), ["one+two", "one", "one", "one", "one", "one", "two", "two", "two"]);
    }
}

#[test]
fn a_compiled_list_can_be_compiled_again() {
    let mut builder = Builder::with_seed(SEED);
    builder.add_list(&sample()).unwrap();
    assert_eq!(builder.build().unwrap().to_bytes(), sample().to_bytes());
}

#[test]
fn hostile_fields_under_a_valid_checksum_do_not_panic() {
    let mut opened = 0;
    let places = SAMPLES.into_iter().flat_map(|sample| (48..sample.len() - 4).map(move |at| (sample, at)));
    for ((sample, at), value) in places.flat_map(|place| [0, 5, 0x80, 0xff].map(|value| (place, value))) {
        let mut bytes = sample[..sample.len() - 4].to_vec();
        bytes[at] = value;
        let mut checksum = flate2::Crc::new();
        checksum.update(&bytes);
        bytes.extend(checksum.sum().to_le_bytes());
        if let Ok(list) = List::from_bytes(&bytes) {
            let mut builder = Builder::new();
            builder.add_list(&list).unwrap();
            builder.build().unwrap();
            lists_of_hits(list);
            opened += 1;
        }
    }
    assert!(opened > 100, "the changes must get past the checksum");
}

/// A matcher with a part of every sort.
fn matcher_of_all_parts() -> Matcher {
    let (mut matcher, mut dcso) = (Matcher::new(), Dcso::new(10, 1e-6).unwrap());
    matcher.select(Selection::default().as_of("2020-01-01T00:00:00Z".parse().ok()).min_confidence(50));
    matcher
        .add(compile("domain,expires,confidence\nold.example,2020-06-01,90\ndoubt.example,2020-06-01,9\n").1);
    matcher.add(List::from_bytes(include_bytes!("allowing-list-v1.tamis")).unwrap());
    matcher.add_compact(crate::compact::compact(&sample(), 1e-6));
    dcso.insert(b"foreign.example");
    matcher.add_dcso("foreign", dcso);
    matcher.allow(compile("192.0.2.1\n").1);
    matcher.confirm_with(sample());
    matcher
}

#[test]
fn a_stored_matcher_finds_what_it_did() {
    let log = [LOG, b" old.example doubt.example foreign.example"].concat();
    let matcher = matcher_of_all_parts();
    let hits = Vec::from_iter(matcher.scanner().hits(&log));
    let is_found = |indicator| hits.iter().any(|hit| hit.indicator == indicator);
    assert_eq!(
        ["old.example", "foreign.example", "doubt.example", "192.0.2.1"].map(is_found),
        [true, true, false, false]
    );
    for bytes in [&matcher.to_bytes()[..], include_bytes!("matcher-v1.tamis")] {
        let again = Matcher::from_bytes(bytes).unwrap();
        assert_eq!(Vec::from_iter(again.scanner().hits(&log)), hits);
    }
}
