use std::fs::File;
use std::path::Path;

use tamis::file::{Lock, Replacement};

use super::filters::zone_filter;
use super::settings::KINDS;
use super::store::{Link, Store, encode};
use super::tree::{Branch, Leaf, Linking, Manifest, Node, Span, level};
use super::{Index, Kind, Settings};
use crate::error::possible;
use crate::ledger::{Address, Block, Transaction};
use crate::{Error, Result};

/// A span with this many transactions has every summary whatever the periods, which bounds the
/// reading at a query's ends when blocks are large.
const MOST_UNSUMMARISED: u64 = 1 << 16;

/// Adds blocks to a new index or to an old one. Nothing counts until [`Self::finish`].
pub struct Builder {
    index: Index,
    universe: Vec<Address>,
    target: Target,
    has_changed: bool,
}

tamis::brief_debug!(Builder: has_changed);

#[derive(Debug)]
enum Target {
    New { replacement: Replacement, _lock: Lock },
    Existing(Tail),
}

/// Cuts off what an append wrote, unless it has begun to commit.
#[derive(Debug)]
struct Tail {
    file: File,
    from: Option<u64>,
    _lock: Lock,
}

impl Drop for Tail {
    fn drop(&mut self) {
        // If this fails, readers ignore the tail and the next append writes over it.
        let _ = self.from.map(|from| self.file.set_len(from));
    }
}

pub(super) fn totals(transactions: &[Transaction]) -> (u64, u128) {
    let value = transactions.iter().fold(0u128, |sum, transaction| sum.saturating_add(transaction.value));
    (transactions.len() as u64, value)
}

impl Builder {
    /// Starts an index that will replace the file at `path`, once no other builder has that. A new file
    /// is readable by its owner alone.
    pub fn create(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        possible(
            !path.as_ref().exists() || path.as_ref().is_file(),
            "not a regular file, so it cannot be replaced",
        )?;
        Self::replacing(path.as_ref(), settings, Lock::reserve(&path)?)
    }

    /// [Appends](Self::append) to the index at `path`, or [creates](Self::create) it if there is none.
    /// Of builders that find none, one goes first and the others add to its index.
    pub fn append_or_create(path: impl AsRef<Path>, settings: Settings) -> Result<Self> {
        let (path, lock) = (path.as_ref(), Lock::reserve(&path)?);
        match path.metadata().is_ok_and(|file| file.len() > 0) {
            true => Self::adding_to(path, lock),
            false => Self::replacing(path, settings, lock),
        }
    }

    fn replacing(path: &Path, settings: Settings, lock: Lock) -> Result<Self> {
        let replacement = Replacement::begin(path, 0o600)?;
        let file = replacement.file().try_clone()?;
        let (mut store, Settings { shape, universe }) = (Store::create(file), settings);
        let link = (!universe.is_empty()).then(|| store.put(&encode(&universe))).transpose()?;
        let index = Index { store, manifest: Manifest { shape, universe: link, peaks: Vec::new() } };
        Ok(Self { index, universe, target: Target::New { replacement, _lock: lock }, has_changed: true })
    }

    /// Opens the index at `path` to add to it, once no other builder has it.
    pub fn append(path: impl AsRef<Path>) -> Result<Self> {
        Self::adding_to(path.as_ref(), Lock::acquire(&path)?)
    }

    fn adding_to(path: &Path, lock: Lock) -> Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let index = Index::of(file.try_clone()?)?;
        let tail = Tail { file, from: Some(index.store.len()), _lock: lock };
        Ok(Self { universe: index.universe()?, index, target: Target::Existing(tail), has_changed: false })
    }

    /// The index as it stands so far.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Adds `block`, and returns how many of its transactions were new.
    ///
    /// Blocks come in order of height, with any gaps. One that is already there is skipped, and a
    /// table may bring more rows for the last. Any other change to the past is an error.
    pub fn push(&mut self, mut block: Block) -> Result<usize> {
        block
            .transactions
            .iter_mut()
            .for_each(|transaction| (transaction.time, transaction.first_seen) = (None, None));
        block.transactions.sort_unstable();
        let last = self.index.manifest.peaks.last().copied();
        if let Some(last) = last.filter(|last| block.number <= last.last) {
            return self.revisit(block, last.last);
        }
        if let (Some(last), Some((_, parent))) = (last, block.hashes)
            && last.last + 1 == block.number
            && let Node::Leaf(leaf) = self.index.node(&last)?
            && leaf.block_hash.is_some_and(|hash| hash != parent)
        {
            let (number, last) = (block.number, last.last);
            return Err(Error::InvalidSetting(format!(
                "block {number} is not the child of the index's block {last}; if the chain has changed, build it again"
            )));
        }
        while let [.., left, right] = self.index.manifest.peaks[..]
            && level(left.last, right.first) < level(right.last, block.number)
        {
            let joined = self.join([left, right])?;
            let peaks = &mut self.index.manifest.peaks;
            peaks.splice(peaks.len() - 2.., [joined]);
        }
        let leaf = self.write_leaf(&block, last.map_or([0; 32], |last| last.node.hash))?;
        self.index.manifest.peaks.push(leaf);
        Ok(block.transactions.len())
    }

    fn revisit(&mut self, mut block: Block, last: u64) -> Result<usize> {
        let (number, mut found) = (block.number, None);
        self.index.walk(&self.index.manifest.peaks, &(number..=number), &mut |_, node| {
            if let Node::Leaf(leaf) = node {
                found = Some(leaf.clone());
            }
            Ok(true)
        })?;
        let refusal =
            |why| Error::InvalidSetting(format!("block {number} comes after block {last}, and {why}"));
        let leaf = found.ok_or_else(|| refusal("an index only grows at its end; put the blocks in order"))?;
        let stored = self.index.transactions_of(&leaf)?;
        let mut rest = stored.iter().peekable();
        block.transactions.retain(|transaction| {
            while rest.next_if(|&other| other < transaction).is_some() {}
            rest.next_if_eq(&transaction).is_none()
        });
        let is_rival = leaf.block_hash.zip(block.hashes).is_some_and(|(stored, (hash, _))| stored != hash);
        let added = block.transactions.len();
        if is_rival || (added > 0 && (number < last || leaf.block_hash.is_some())) {
            return Err(refusal(
                "differs from the one in the index; put the rows in order, or build it again",
            ));
        }
        if added > 0 {
            block.transactions.extend(stored);
            block.transactions.sort_unstable();
            let leaf = self.write_leaf(&block, leaf.previous)?;
            self.index.manifest.peaks.pop();
            self.index.manifest.peaks.push(leaf);
        }
        Ok(added)
    }

    fn write_leaf(&mut self, block: &Block, previous: [u8; 32]) -> Result<Span> {
        self.has_changed = true;
        let Block { number, ref transactions, .. } = *block;
        let filter = self.index.block_filter(number, transactions)?;
        let zone = zone_filter(&self.universe, self.index.manifest.shape.zone, transactions)?;
        let store = &mut self.index.store;
        let leaf = Leaf {
            number,
            previous,
            block_hash: block.hashes.map(|(hash, _)| hash),
            transactions: store.put(&encode(transactions))?,
            filter: store.put(&filter)?,
            zone: zone.map(|zone| store.put(&zone)).transpose()?,
        };
        let ((transactions, value), node) = (totals(transactions), Node::Leaf(leaf.into()).write(store)?);
        Ok(Span { first: number, last: number, blocks: 1, transactions, value, node })
    }

    fn join(&mut self, halves: [Span; 2]) -> Result<Span> {
        let (index, mut summaries) = (&mut self.index, [None; KINDS]);
        let span = Span::joining(&halves[0], &halves[1], Link::default());
        for &kind in Kind::ALL {
            // A span with under one transaction a height is quicker to read than to summarise.
            let period = index.manifest.shape.periods[kind as usize];
            let is_due = 1u128 << span.level() >= period.into() && span.transactions >= period;
            if is_due || span.transactions >= MOST_UNSUMMARISED {
                let summary = index.summarise(kind, &halves)?;
                summaries[kind as usize] = Some(index.store.put_deflated(&summary)?);
            }
        }
        let filter = index.span_filter(&span, &halves)?.map(|filter| index.store.put(&filter)).transpose()?;
        let node = Node::Branch(Branch { halves, summaries, filter }.into()).write(&mut index.store)?;
        Ok(Span { node, ..span })
    }

    /// Makes what was added a part of the file, all at once.
    pub fn finish(mut self) -> Result<Index> {
        if self.has_changed {
            let root = self.index.manifest.write(&mut self.index.store)?;
            self.index.store.sync()?;
            if let Target::Existing(tail) = &mut self.target {
                tail.from = None;
            }
            self.index.store.commit(&root)?;
        }
        if let Target::New { replacement, _lock } = self.target {
            replacement.commit()?;
        }
        Ok(self.index)
    }
}
