//! `filter shelter`, on a learned filter and on a compact list.

use crate::support::Folder;

#[test]
fn false_positives_are_cleared_and_the_listed_stay() {
    let lines =
        |name: &str, count| String::from_iter((0..count).map(|number| format!("{name}{number}.example/a\n")));
    for (build, check) in [
        ("filter create f --kind learned --model logistic --benign sample --fpr 0.2 bad", "filter check f"),
        ("build --compact --fpr 0.5 bad -o f", "scan -f f"),
    ] {
        let folder = Folder::new();
        folder.write("bad", lines("bad", 1000)).write("half", lines("bad", 500));
        folder.write("good", lines("good", 2000)).write("sample", lines("shop", 600));
        let hits = |file: &str| folder.run(&format!("{check} {file}")).text().lines().count();
        assert!(folder.run(build).status == 0 && hits("good") > 10, "{build}");

        folder.run("filter shelter f --list half good").assert_fails_with("built from");
        folder.run("filter shelter f --list bad good").assert_prints(0, "");
        let run = folder.run_with_input("filter shelter f --list bad", "bad7.example/a\n");
        assert!(run.status == 1 && run.stderr.contains("bad7.example/a is listed"), "{run:?}");
        assert_eq!((hits("good"), hits("bad")), (0, 1000), "{build}");
        folder.run("filter shelter bad --list bad good").assert_fails_with("left alone");
    }
}

#[test]
fn additions_do_not_stand_in_for_a_missing_part_of_the_list() {
    let lines =
        |name: &str, count| String::from_iter((0..count).map(|number| format!("{name}{number}.example/a\n")));
    let folder = Folder::new();
    folder.write("bad", lines("bad", 1000)).write("most", lines("bad", 960));
    folder.write("new", lines("new", 50)).write("sample", lines("shop", 600));
    folder.write("last", "bad999.example/a\n");
    assert_eq!(folder.run("filter create f --kind learned --model logistic --benign sample bad").status, 0);
    assert_eq!(folder.run("filter add f new").status, 0);

    folder.run("filter shelter f --list most --list new last").assert_fails_with("built from");
    assert_eq!(folder.run("filter shelter f --list bad --list new last").status, 1);
    assert_eq!(folder.run("filter check f last").status, 0);
}

#[test]
fn an_addition_that_was_already_flagged_stays_though_the_list_omits_it() {
    let lines =
        |name: &str, count| String::from_iter((0..count).map(|number| format!("{name}{number}.example/a\n")));
    let folder = Folder::new();
    folder
        .write("bad", lines("bad", 1000))
        .write("good", lines("good", 2000))
        .write("sample", lines("shop", 600));
    assert_eq!(
        folder.run("filter create f --kind learned --model logistic --benign sample --fpr 0.2 bad").status,
        0
    );
    let flagged = folder.run("filter check f good");
    let added = format!("{}\n", flagged.text().lines().next().unwrap());
    assert_eq!(folder.write("added", &added).run("filter add f added").status, 0);

    assert_eq!(folder.run("filter shelter f --list bad good").status, 1);
    folder.run("filter check f good").assert_prints(0, &added);
}
