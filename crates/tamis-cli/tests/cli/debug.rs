//! What `Debug` shows of the libraries' types that hold a secret or a whole list.

use tamis::Seed;
use tamis_lists::{Builder, CompactBuilder, Label, Matcher};
use tamis_search::index::Indexer;
use tamis_search::{Options, Search};

#[test]
fn debug_shows_no_secret_and_no_list() {
    let (mut options, mut label) = (Options::default(), Label::new("feed"));
    (options.password, label.secrets) = (Some("hunter2".into()), vec!["hunter2".into()]);
    let mut builder = Builder::with_seed(Seed::from_bytes([171; 16]));
    builder
        .read("feed", String::from_iter((0..5000).map(|number| format!("d{number}.example\n"))).as_bytes())
        .unwrap();
    let mut printed = vec![format!("{builder:?}"), format!("{options:?}"), format!("{label:?}")];

    let (list, mut matcher) = (builder.build().unwrap(), Matcher::new());
    printed.push(format!("{list:?}"));
    printed.push(format!("{:?}", CompactBuilder::new(0.01).build(&list, |_| {}).unwrap().0));
    matcher.add(list);
    printed.push(format!("{matcher:?} {:?}", matcher.scanner()));
    printed.push(format!("{:?}", Search::new(matcher).with_options(options.clone())));
    printed.push(format!("{:?}", Indexer::new("index").with_options(options)));
    for text in printed {
        assert!(text.len() < 400 && !text.contains("hunter2") && !text.contains("171, 171"), "{text:.400}");
    }
}
