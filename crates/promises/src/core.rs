use tamis::Seed;
use tamis::filter::{Bloom, Cuckoo, Fuse};
use tamis::prelude::*;
use tamis::sketch::{CountMin, Estimate, HyperLogLog, SpaceSaving, TDigest};
use tamis::sync::{Client, Protocol, Server};

#[test]
fn filters_are_filled_merged_and_stored() -> anyhow::Result<()> {
    let mut ours = Bloom::with_seed(100, 1e-9, Seed::from_bytes([1; 16]))?;
    let mut theirs = ours.clone();
    theirs.insert_batch(&[1u8, 2])?;
    ours.merge(&theirs)?;
    assert!(ours.merge(&Bloom::new(100, 1e-9)?).is_err());

    let folder = tempfile::tempdir()?;
    ours.save(folder.path().join("file"))?;
    let loaded = Bloom::load(folder.path().join("file"))?;
    let mut answers = [false; 2];
    loaded.contains_batch(&[2, 3], &mut answers);
    assert_eq!(answers, [true, false]);

    let mut cuckoo = Cuckoo::new(10, 1e-6)?;
    cuckoo.insert("a")?;
    assert!(cuckoo.remove("a") && !cuckoo.contains("a") && Fuse::build(&["a"], 0.01)?.contains("a"));
    std::thread::spawn(move || (loaded, cuckoo)).join().unwrap();
    Ok(())
}

#[test]
fn sketches_give_bounds() -> anyhow::Result<()> {
    let words = ["a", "b", "a"];
    let (mut counts, mut distinct, mut top) =
        (CountMin::new(0.01, 0.01)?, HyperLogLog::new(0.01)?, SpaceSaving::new(10)?);
    counts.insert_batch(&words);
    distinct.insert_batch(&words);
    top.insert_batch(&words);
    let Estimate { lower, upper, .. } = counts.estimate("a");
    assert!(lower <= 2 && 2 <= upper && distinct.estimate().value < 2.5);
    assert_eq!(top.top(1)[0].item, b"a");

    let mut digest = TDigest::new(100)?;
    digest.insert_batch(&[1.0, 2.0, 3.0])?;
    assert_eq!(digest.quantile(1.0).map(|estimate| estimate.value), Some(3.0));
    Ok(())
}

#[test]
fn sets_are_reconciled() -> anyhow::Result<()> {
    let (mut client, mut server) = (Client::new(&["a", "b"]), Server::new(&["b", "c"]));
    while !client.is_done() {
        server.receive(&client.transmit())?;
        client.receive(&server.transmit())?;
    }
    let difference = client.finish()?;
    assert_eq!((difference.only_here, difference.only_there), (vec![0], vec![b"c".to_vec()]));
    Ok(())
}
