//! Counting on two threads. One reads, hashes and feeds the sketches that need only digests; the
//! other keeps the leaders, which is about as much work.

use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use super::Tally;
use crate::Digest;
use crate::prelude::*;

/// One is filled while another is counted, and the rest even out their pace.
const BLOCKS: usize = 4;
const GROUP: usize = 256;

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    items: Vec<Range<u32>>,
    digests: Vec<Digest>,
}

impl Block {
    /// Gives `visit` the items and their digests, a few at a time.
    fn for_each_group(&mut self, mut visit: impl FnMut(&[&[u8]], &mut [Digest])) {
        let mut group: [&[u8]; GROUP] = [&[]; GROUP];
        for (items, digests) in self.items.chunks(GROUP).zip(self.digests.chunks_mut(GROUP)) {
            for (slot, item) in group.iter_mut().zip(items) {
                *slot = &self.bytes[item.start as usize..item.end as usize];
            }
            visit(&group[..items.len()], digests);
        }
    }
}

impl Tally {
    /// Counts a stream of items that have no weight or partner, on two threads.
    ///
    /// `fill` is lent a buffer, and an empty list in which to say where the buffer's items lie. It
    /// returns `false` when the stream has ended. What came before an error stays counted.
    ///
    /// # Panics
    ///
    /// If an item lies outside the buffer.
    #[doc(hidden)]
    pub fn insert_blocks<E>(
        &mut self,
        mut fill: impl FnMut(&mut Vec<u8>, &mut Vec<Range<u32>>) -> Result<bool, E>,
    ) -> Result<(), E> {
        let Self { rows, distinct, members, top, .. } = self;
        let (to_count, filled) = mpsc::channel::<Block>();
        let (to_fill, counted) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || {
                for mut block in filled {
                    block.for_each_group(|items, digests| top.insert_digests(digests, items));
                    to_fill.send(block).ok();
                }
            });
            // Dropped on leaving, which ends the other thread.
            let to_count = to_count;
            for mut block in std::iter::repeat_with(Block::default).take(BLOCKS).chain(counted) {
                block.items.clear();
                if !fill(&mut block.bytes, &mut block.items)? {
                    break;
                }
                block.digests.resize(block.items.len(), Digest::default());
                block.for_each_group(|items, digests| {
                    distinct.hasher().digest_batch(items, digests);
                    distinct.insert_digests(digests);
                    members.insert_digests(digests);
                });
                *rows = rows.saturating_add(block.items.len() as u64);
                to_count.send(block).ok();
            }
            Ok(())
        })
    }
}
