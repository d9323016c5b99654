use bitcoin::block::Header;
use bitcoin::consensus::serialize;
use bitcoin::hashes::Hash;
use bitcoin::{Block, Txid, VarInt};

use crate::btc::merkle::{self, Node, Tree};
use crate::btc::verify;
use crate::btc::wire::{MOST_TRANSACTIONS, Supply, take_list};
use crate::error::{Error, Result, valid, well_formed};

/// A header and the part of its Merkle tree that leads to some transactions: BIP37's `merkleblock`,
/// which is also what `gettxoutproof` gives.
#[derive(Clone, PartialEq, Eq)]
pub struct MerkleBlock {
    header: Header,
    transactions: u32,
    hashes: Vec<Node>,
    /// For each node visited, depth first, whether it leads to a match. The lowest bit comes first.
    flags: Vec<u8>,
}

tamis::brief_debug!(MerkleBlock: transactions);

impl MerkleBlock {
    /// A proof of the transactions at `positions`, in a block whose transactions match its header.
    pub fn new(block: &Block, positions: &[usize]) -> Result<Self> {
        let mut positions = positions.to_vec();
        positions.sort_unstable();
        if let Some(last) = positions.last().filter(|&&last| last >= block.txdata.len()) {
            return Err(Error::InvalidSetting(format!("the block has no transaction at position {last}")));
        }
        Ok(Self::from_tree(block.header, &verify::intact(block)?, &positions))
    }

    /// `positions` are in rising order.
    pub(in crate::btc) fn from_tree(header: Header, tree: &Tree, positions: &[usize]) -> Self {
        let (mut hashes, mut flags) = (Vec::new(), Vec::new());
        let mut to_visit = vec![(tree.levels.len() - 1, 0)];
        while let Some((height, index)) = to_visit.pop() {
            let Some(&node) = tree.levels[height].get(index) else { continue };
            let leads_to_match =
                positions.binary_search_by_key(&index, |position| position >> height).is_ok();
            flags.push(leads_to_match);
            if leads_to_match && height > 0 {
                to_visit.extend([(height - 1, 2 * index + 1), (height - 1, 2 * index)]);
            } else {
                hashes.push(node);
            }
        }
        let pack = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
        let flags = flags.chunks(8).map(pack).collect();
        Self { header, transactions: tree.leaves().len() as u32, hashes, flags }
    }

    /// Reads a proof, without checking it.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let proof = Self::take(&mut bytes)?;
        well_formed(bytes.is_empty(), "the proof has bytes left over").map(|()| proof)
    }

    pub(in crate::btc) fn take(bytes: &mut &[u8]) -> Result<Self> {
        Ok(Self {
            header: bytes.header()?,
            transactions: u32::from_le_bytes(bytes.array()?),
            hashes: take_list(bytes, "hashes")?.to_vec(),
            flags: take_list::<1>(bytes, "bytes of flags")?.as_flattened().to_vec(),
        })
    }

    /// The payload of a `merkleblock` message.
    pub fn to_bytes(&self) -> Vec<u8> {
        let start = serialize(&(self.header, self.transactions, VarInt::from(self.hashes.len())));
        [&start, self.hashes.as_flattened(), &serialize(&self.flags)].concat()
    }

    /// The header that the proof leads to. Whether it is in the best chain is the caller's to know.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The number of transactions that the proof says the block has. No header commits to it.
    pub fn transactions(&self) -> usize {
        self.transactions as usize
    }

    /// The positions and ids that are proved, if the tree gives the header's root and the header has
    /// its work.
    pub fn verify(&self) -> Result<Vec<(usize, Txid)>> {
        let count = self.transactions();
        valid((1..=MOST_TRANSACTIONS).contains(&count), "no block has that number of transactions")?;
        let mut climb = Climb { proof: self, hashes: &self.hashes, flags_read: 0, proved: Vec::new() };
        let root = climb.node(count.next_power_of_two().ilog2(), 0)?;
        valid(climb.hashes.is_empty(), "the proof has hashes that it does not use")?;
        let mut spare = (climb.flags_read..).map_while(|index| self.flag(index));
        let is_tight = climb.flags_read.div_ceil(8) == self.flags.len() && !spare.any(|flag| flag);
        valid(is_tight, "the proof has flags that it does not use")?;
        valid(root == self.header.merkle_root.to_byte_array(), "the proof does not give the Merkle root")?;
        valid(verify::has_work(&self.header), "the header's hash does not meet the target in its bits")?;
        Ok(climb.proved)
    }

    fn flag(&self, index: usize) -> Option<bool> {
        self.flags.get(index / 8).map(|byte| byte >> (index % 8) & 1 == 1)
    }
}

struct Climb<'a> {
    proof: &'a MerkleBlock,
    hashes: &'a [Node],
    flags_read: usize,
    proved: Vec<(usize, Txid)>,
}

impl Climb<'_> {
    fn node(&mut self, height: u32, index: usize) -> Result<Node> {
        let leads_to_match =
            self.proof.flag(self.flags_read).ok_or(Error::Invalid("the proof lacks flags"))?;
        self.flags_read += 1;
        if height == 0 || !leads_to_match {
            let &node = self.hashes.split_off_first().ok_or(Error::Invalid("the proof lacks hashes"))?;
            self.proved.extend(leads_to_match.then(|| (index, Txid::from_byte_array(node))));
            return Ok(node);
        }
        let left = self.node(height - 1, 2 * index)?;
        if (2 * index + 1) << (height - 1) >= self.proof.transactions() {
            return Ok(merkle::parent(&left, &left));
        }
        let right = self.node(height - 1, 2 * index + 1)?;
        valid(left != right, "the proof duplicates a transaction")?;
        Ok(merkle::parent(&left, &right))
    }
}
