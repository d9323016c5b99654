use tamis_chain::btc::spv::MerkleBlock;
use tamis_chain::btc::{read, relay, verify};
use tamis_chain::eth::{Document, Documents};
use tamis_chain::index::{Builder, Index, Settings};
use tamis_chain::ledger::{Sorter, Table};

#[test]
fn blocks_are_checked_proved_and_relayed() -> anyhow::Result<()> {
    let block =
        read::Blocks::new(&include_bytes!("../../../examples/chain/btc/block.hex")[..]).next().unwrap()?;
    assert!(verify::block(&block).faults.is_empty());
    assert_eq!(MerkleBlock::new(&block, &[3])?.verify()?, [(3, block.txdata[3].compute_txid())]);
    assert_eq!(relay::compact(&block, &block.txdata[5..], 0)?.block, block);

    let mut documents = Documents::new(&include_bytes!("../../../examples/chain/eth/block.json")[..]);
    let Some(Ok(Document::Block(block))) = documents.next() else { panic!("it holds a block") };
    assert!(block.verify(None).faults.is_empty());
    Ok(())
}

#[test]
fn a_table_is_indexed_and_queried() -> anyhow::Result<()> {
    let (folder, mut sorter) = (tempfile::tempdir()?, Sorter::default());
    Table::new(&b"block,from,to,value\n8,ann,bo,5\n7,ann,cy,2\n"[..])?
        .try_for_each(|row| row.map(|row| sorter.push(row)))?;
    let mut builder = Builder::create(folder.path().join("index"), Settings::default())?;
    while let Some(block) = sorter.pop() {
        builder.push(block)?;
    }
    builder.finish()?;
    let summary = Index::open(folder.path().join("index"))?.query(7..=8, 1)?;
    assert_eq!((summary.value, summary.senders_by_count[0].0.to_string()), (7, "ann".into()));
    Ok(())
}
