use tamis_lists::{Builder, Certainty, CompactBuilder, Matcher, canonical_url};

#[test]
fn a_list_is_compiled_and_a_log_is_scanned() -> anyhow::Result<()> {
    let mut builder = Builder::new();
    builder.read("feed", b"0.0.0.0 bad.example\n")?;
    let list = builder.build()?;

    let mut compact = Matcher::new();
    compact.add_compact(CompactBuilder::new(1e-6).build(&list, |_| {})?.0);
    assert_eq!(compact.check(b"bad.example")[0].certainty, Certainty::Possible);

    let (mut matcher, log) = (Matcher::new(), b"fine\nGET www.bad.example\n");
    matcher.add(list);
    let hit = matcher.scanner().hits(log).next().unwrap();
    assert_eq!((&log[hit.start..hit.end], &*hit.indicator), (&b"www.bad.example"[..], "bad.example"));
    assert_eq!(canonical_url(b"HTTP://A.example/b/../c").as_deref(), Some("a.example/c"));
    Ok(())
}
