//! What a proposing node sends.

use tamis::file::{Array, Reader, Stored, Writer};
use tamis::sync::MerkleProof;

use super::Id;

pub(super) const MOST_PROBES: usize = 20;

/// A node's pool, in a few bits for each transaction.
#[derive(Clone, PartialEq, Eq)]
pub struct Declaration {
    pub(super) salt: [u8; 32],
    pub(super) root: [u8; 32],
    pub(super) transactions: u64,
    pub(super) probes: usize,
    pub(super) words: Vec<u64>,
}

tamis::brief_debug!(Declaration: transactions, probes);

impl Declaration {
    /// The number of transactions that it declares.
    pub fn transactions(&self) -> u64 {
        self.transactions
    }

    /// Whether `id` may be among them.
    pub fn contains(&self, id: &Id) -> bool {
        self.bits(id).all(|bit| self.words[bit / 64] >> (bit % 64) & 1 == 1)
    }

    /// The chance that it passes a transaction that was not declared.
    pub fn false_positive_rate(&self) -> f64 {
        let set: u64 = self.words.iter().map(|word| u64::from(word.count_ones())).sum();
        (set as f64 / (64 * self.words.len()) as f64).powi(self.probes as i32)
    }

    pub(super) fn bits(&self, id: &Id) -> impl Iterator<Item = usize> + use<> {
        let (mut draws, bits) = ([0u64; MOST_PROBES], 64 * self.words.len() as u128);
        let mut stream = blake3::Hasher::new_keyed(&self.salt).update(b"bits").update(id).finalize_xof();
        stream.fill(bytemuck::cast_slice_mut(&mut draws[..self.probes]));
        draws.into_iter().take(self.probes).map(move |draw| ((u128::from(draw) * bits) >> 64) as usize)
    }
}

impl Stored for Declaration {
    const KIND: &'static str = "chain-declaration";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.array(&[self.salt, self.root]);
        writer.u64(self.transactions);
        writer.usize(self.probes);
        writer.array(&self.words);
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        const FAULT: &str = "the declaration's shape is impossible";
        let [salt, root] = reader.array::<[u8; 32]>()?[..] else { return Err(tamis::Error::Damaged(FAULT)) };
        let (transactions, probes, words) = (reader.u64()?, reader.usize()?, reader.array::<u64>()?.to_vec());
        reader.check((1..=MOST_PROBES).contains(&probes) && !words.is_empty(), FAULT)?;
        Ok(Self { salt, root, transactions, probes, words })
    }
}

/// Transactions with the proof that they were declared: a proposed block, or witnesses.
#[derive(Clone, Debug)]
pub struct Selection {
    pub(super) transactions: Vec<Id>,
    /// Nothing needs no proof.
    pub(super) proof: Option<MerkleProof>,
}

impl Selection {
    /// The transactions, in the order of their hashes.
    pub fn transactions(&self) -> &[Id] {
        &self.transactions
    }

    pub(super) fn is_declared_by(&self, declaration: &Declaration) -> bool {
        let is_proved = |proof: &MerkleProof| {
            proof.items() == declaration.transactions && proof.verify(&declaration.root, &self.transactions)
        };
        self.transactions.is_sorted_by(|a, b| a < b)
            && self.proof.as_ref().map_or(self.transactions.is_empty(), is_proved)
    }
}

impl Stored for Selection {
    const KIND: &'static str = "chain-selection";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.array(&self.transactions);
        self.proof.iter().for_each(|proof| proof.write_fields(writer));
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let transactions: Array<Id> = reader.array()?;
        let proof = (!transactions.is_empty()).then(|| MerkleProof::read_fields(reader)).transpose()?;
        Ok(Self { transactions: transactions.to_vec(), proof })
    }
}
