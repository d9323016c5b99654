use tamis::prelude::*;
use tamis_lists::{Builder, Certainty, CompactBuilder, IndicatorType, List, Matcher, canonical_url};

#[test]
fn a_list_is_compiled_and_a_log_is_scanned() -> anyhow::Result<()> {
    let mut builder = Builder::new();
    assert_eq!(builder.read("feed", b"0.0.0.0 bad.example\n")?.source.entries.total(), 1);
    let list = List::from_bytes(&builder.build()?.to_bytes())?;
    let (compact, _) = CompactBuilder::new(1e-6).build(&list, |_| {})?;

    let mut matcher = Matcher::new();
    matcher.add_compact(compact);
    assert_eq!(matcher.check(b"bad.example")[0].certainty, Certainty::Possible);
    matcher.confirm_with(list);

    let log = b"fine\nGET www.bad.example\n";
    let hit = std::thread::scope(|scope| scope.spawn(|| matcher.scanner().hits(log).next()).join())
        .unwrap()
        .unwrap();
    assert_eq!((&log[hit.start..hit.end], &*hit.indicator), (&b"www.bad.example"[..], "bad.example"));
    assert_eq!((hit.indicator_type, hit.lists), (IndicatorType::Domain, vec!["feed"]));
    assert_eq!(matcher.scanner().lines(log).next(), Some(5..24));
    assert_eq!(canonical_url(b"HTTP://A.example/b/../c").as_deref(), Some("a.example/c"));
    Ok(())
}
