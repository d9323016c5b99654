use tamis::prelude::*;
use tamis_learn::{Builder, Corpus, Goal, Learned, Visited};

#[test]
fn a_learned_filter_holds_its_list_and_clears_what_is_popular() -> anyhow::Result<()> {
    let listed: Vec<_> = (0..1000).map(|number| format!("login-{number}.example/verify")).collect();
    let benign: Vec<_> = (0..2000).map(|number| format!("shop{number}.example/")).collect();
    let benign: Vec<_> = benign.iter().map(Visited::once).collect();
    let corpus = Corpus::new(&listed, &benign, &[Visited::new("login.example/", 1e6)])?;
    let (filter, report) = Builder::new(Goal::Rate(0.001)).with_cap(0.05).build(&corpus, |_| {})?;

    let mut filter = Learned::from_bytes(&filter.to_bytes())?;
    assert!(report.bytes > 0 && !filter.contains("login.example/"));
    filter.insert("new.example/");
    assert!(filter.contains("new.example/") && listed.iter().all(|url| filter.contains(url)));
    Ok(())
}
