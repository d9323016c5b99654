//! Fetching a transaction of a block from two servers so that neither learns which (the private
//! information retrieval of Chor, Goldreich, Kushilevitz and Sudan).
//!
//! Each server keeps the block as equal rows, and gives every client the same [`Directory`]. The client
//! asks one for the XOR of a random set of rows, and the other for that set with one row changed. Each
//! query alone is random, and all have one size. The servers learn how many queries are made, and learn
//! everything if they compare them. A false answer is caught, since each transaction comes with its
//! proof; a directory that leaves something out is not, so compare the two servers' copies.
//!
//! ```
//! use tamis_chain::btc::bitcoin::{Network, constants::genesis_block};
//! use tamis_chain::btc::retrieval::{Directory, Server};
//!
//! let block = genesis_block(Network::Bitcoin);
//! let (first, second) = (Server::new(&block)?, Server::new(&block)?);
//! let directory = Directory::from_bytes(&first.directory().to_bytes())?;
//!
//! let positions = directory.find(block.txdata[0].output[0].script_pubkey.as_bytes());
//! let request = directory.request(positions[0], tamis::Seed::random())?;
//! let [to_first, to_second] = request.queries();
//! let fetched = request.finish([&first.answer(to_first)?, &second.answer(to_second)?])?;
//! assert_eq!(fetched, block.txdata[0]);
//! # Ok::<(), tamis_chain::Error>(())
//! ```

use std::ops::Range;

use bitcoin::block::Header;
use bitcoin::consensus::serialize;
use bitcoin::hashes::{Hash, siphash24};
use bitcoin::{Block, Transaction, VarInt};
use tamis::{Hasher, Seed};

use super::spv::MerkleBlock;
use super::verify;
use super::wire::{LARGEST_BLOCK, MOST_TRANSACTIONS, Supply, sip_key, take_list};
use crate::error::{Error, Result, valid, well_formed};

type Tag = [u8; 4];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    /// The bytes of the transaction and its proof.
    length: usize,
    tags: Vec<Tag>,
}

/// What is public of a block: its header, and for each transaction a size and four bytes of hash for
/// its id, each script that it pays and each outpoint that it spends.
#[derive(Clone, PartialEq, Eq)]
pub struct Directory {
    header: Header,
    entries: Vec<Entry>,
}

tamis::brief_debug!(Directory);

fn tag((low, high): (u64, u64), item: &[u8]) -> Tag {
    (siphash24::Hash::hash_to_u64_with_keys(low, high, item) as u32).to_le_bytes()
}

fn xor(sum: &mut [u8], row: &[u8]) {
    sum.iter_mut().zip(row).for_each(|(sum, byte)| *sum ^= byte);
}

impl Directory {
    /// Reads what a server sent.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let (header, count, mut entries) = (bytes.header()?, bytes.number()?, Vec::new());
        let is_possible = (1..=MOST_TRANSACTIONS as u64).contains(&count);
        well_formed(is_possible, "no block has that number of transactions")?;
        for _ in 0..count {
            let length = bytes.number()?;
            well_formed((1..=LARGEST_BLOCK as u64).contains(&length), "no transaction has that size")?;
            entries.push(Entry { length: length as usize, tags: take_list(&mut bytes, "tags")?.to_vec() });
        }
        well_formed(bytes.is_empty(), "the directory has bytes left over").map(|()| Self { header, entries })
    }

    /// The directory as a server sends it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serialize(&(self.header, VarInt::from(self.entries.len())));
        for Entry { length, tags } in &self.entries {
            bytes.extend(serialize(&(VarInt::from(*length), VarInt::from(tags.len()))));
            bytes.extend(tags.as_flattened());
        }
        bytes
    }

    /// The header that answers are checked against. Whether it is in the best chain is the caller's to know.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The positions of the transactions that may have `item` as their id, pay it as a script or spend
    /// it as an outpoint, all in the bytes of the wire.
    pub fn find(&self, item: &[u8]) -> Vec<usize> {
        let tag = tag(sip_key(self.header.block_hash().as_byte_array()), item);
        (0..self.entries.len()).filter(|&position| self.entries[position].tags.contains(&tag)).collect()
    }

    /// The queries for the transaction at `position`. `seed` must be secret, and new for each request.
    pub fn request(&self, position: usize, seed: Seed) -> Result<Request> {
        let Layout { width, rows, places } = self.layout();
        let absent = || Error::InvalidSetting(format!("the block has no transaction at position {position}"));
        let (row, columns) = places.get(position).ok_or_else(absent)?.clone();
        let hasher = Hasher::new(seed);
        let random: Vec<u8> = (0..rows.div_ceil(8)).map(|index| hasher.digest(index).low() as u8).collect();
        let mut changed = random.clone();
        changed[row / 8] ^= 1 << (row % 8);
        Ok(Request { header: self.header, position, width, columns, queries: [random, changed] })
    }

    /// A row holds the longest entry, so that one query fetches any of them and shows nothing of its size.
    fn layout(&self) -> Layout {
        let width = self.entries.iter().map(|entry| entry.length).max().unwrap_or(0);
        let (mut row, mut end, mut places) = (0, 0, Vec::new());
        for &Entry { length, .. } in &self.entries {
            if end + length > width {
                (row, end) = (row + 1, 0);
            }
            places.push((row, end..end + length));
            end += length;
        }
        Layout { width, rows: row + 1, places }
    }
}

struct Layout {
    width: usize,
    rows: usize,
    /// The row and the columns of each entry.
    places: Vec<(usize, Range<usize>)>,
}

/// One of the two servers.
#[derive(Clone)]
pub struct Server {
    directory: Directory,
    rows: Vec<Vec<u8>>,
}

tamis::brief_debug!(Server);

impl Server {
    /// Serves the transactions of `block`, without their witnesses, which a Merkle proof does not cover.
    pub fn new(block: &Block) -> Result<Self> {
        let (tree, key) = (verify::intact(block)?, sip_key(block.block_hash().as_byte_array()));
        let (mut entries, mut records) = (Vec::new(), Vec::new());
        for (position, mut transaction) in block.txdata.iter().cloned().enumerate() {
            transaction.input.iter_mut().for_each(|input| input.witness.clear());
            let paid = transaction.output.iter().map(|output| tag(key, output.script_pubkey.as_bytes()));
            let spent = transaction.input.iter().map(|input| tag(key, &serialize(&input.previous_output)));
            let tags = paid.chain(spent).chain([tag(key, &tree.leaves()[position])]).collect();
            let proof = MerkleBlock::from_tree(block.header, &tree, &[position]);
            let record = [proof.to_bytes(), serialize(&transaction)].concat();
            entries.push(Entry { length: record.len(), tags });
            records.push(record);
        }
        let directory = Directory { header: block.header, entries };
        let layout = directory.layout();
        let mut rows = vec![vec![0; layout.width]; layout.rows];
        for ((row, columns), record) in layout.places.into_iter().zip(records) {
            rows[row][columns].copy_from_slice(&record);
        }
        Ok(Self { directory, rows })
    }

    /// What every client is given first.
    pub fn directory(&self) -> &Directory {
        &self.directory
    }

    /// The XOR of the rows whose bits are set in `query`.
    pub fn answer(&self, query: &[u8]) -> Result<Vec<u8>> {
        well_formed(query.len() == self.rows.len().div_ceil(8), "the query is not of this block's size")?;
        let mut sum = vec![0; self.rows[0].len()];
        let chosen = self.rows.iter().enumerate().filter(|(row, _)| query[row / 8] >> (row % 8) & 1 == 1);
        chosen.for_each(|(_, row)| xor(&mut sum, row));
        Ok(sum)
    }
}

/// A client's secret while it waits for two answers.
#[derive(Clone)]
pub struct Request {
    header: Header,
    position: usize,
    width: usize,
    columns: Range<usize>,
    queries: [Vec<u8>; 2],
}

tamis::brief_debug!(Request);

impl Request {
    /// One for each server.
    pub fn queries(&self) -> [&[u8]; 2] {
        self.queries.each_ref().map(Vec::as_slice)
    }

    /// The transaction, once it is proved to be in the block. Do not let a server see whether this
    /// failed: by spoiling a part of its answer, it could learn whether that part was wanted.
    pub fn finish(&self, answers: [&[u8]; 2]) -> Result<Transaction> {
        valid(answers.iter().all(|answer| answer.len() == self.width), "an answer has the wrong size")?;
        let mut record = answers[0][self.columns.clone()].to_vec();
        xor(&mut record, &answers[1][self.columns.clone()]);
        self.proved(&record).ok_or(Error::Invalid("the answers do not give a transaction of the block"))
    }

    fn proved(&self, mut record: &[u8]) -> Option<Transaction> {
        let (proof, transaction) = (MerkleBlock::take(&mut record).ok()?, record.transaction().ok()?);
        let is_proved = proof.verify().ok()? == [(self.position, transaction.compute_txid())];
        let is_bare = transaction.base_size() == transaction.total_size();
        (is_proved && is_bare && *proof.header() == self.header).then_some(transaction)
    }
}
