use tamis::file::{Container, Reader, Writer};
use tamis::filter::{Bloom, Cuckoo, Fuse};
use tamis::prelude::*;
use tamis::sketch::{CountMin, Estimate, HyperLogLog, SpaceSaving, TDigest};
use tamis::sync::{Client, Protocol, Server};
use tamis::{Encoding, Error, Item, Seed};

struct Account(u64);

impl Item for Account {
    fn encoding(&self) -> Encoding<'_> {
        Encoding::Unsigned(self.0)
    }
}

struct Named(String, Bloom);

impl Stored for Named {
    const KIND: &'static str = "a-users-own";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.text(&self.0);
        self.1.write_fields(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        Ok(Self(reader.text()?, Bloom::read_fields(reader)?))
    }
}

#[test]
fn filters_are_filled_merged_and_stored() -> anyhow::Result<()> {
    let mut ours = Bloom::with_seed(100, 1e-9, Seed::from_bytes([1; 16]))?;
    let mut theirs = ours.empty_like()?;
    theirs.insert_batch(&[Account(1), Account(2)])?;
    ours.merge(&theirs)?;
    assert!(matches!(ours.merge(&Bloom::new(100, 1e-9)?), Err(Error::SeedMismatch)));

    let folder = tempfile::tempdir()?;
    Named("seen".into(), ours).save(folder.path().join("file"))?;
    let Named(name, loaded) = Container::open(folder.path().join("file"))?.read()?;
    let mut answers = [false; 2];
    loaded.contains_batch(&[2, 3], &mut answers);
    assert_eq!((&*name, answers), ("seen", [true, false]));

    let mut cuckoo = Cuckoo::new(10, 1e-6)?;
    cuckoo.insert("a")?;
    assert!(cuckoo.remove("a") && cuckoo.is_empty() && Fuse::build(&["a"], 0.01)?.contains("a"));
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
    let (mut client, mut server) = (Client::new(&["a", "b"]).with_limit(1 << 20), Server::new(&["b", "c"]));
    while !client.is_done() {
        server.receive(&client.transmit())?;
        client.receive(&server.transmit())?;
    }
    let difference = client.finish()?;
    assert_eq!((difference.only_here, difference.only_there), (vec![0], vec![b"c".to_vec()]));
    Ok(())
}
