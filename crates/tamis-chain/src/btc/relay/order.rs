//! The order of a block's transactions, as the swaps that bring the sorted list into it. Each swap is
//! a choice among those that remain, so the whole is within 0.09 bits a transaction of log2(n!).

use crate::btc::bits::{BitReader, BitWriter};
use crate::error::{Result, well_formed};

/// A truncated binary code for `choices`: its shorter width, and how many choices get that width.
fn code(choices: usize) -> (u32, u64) {
    let width = choices.ilog2();
    (width, (2 << width) - choices as u64)
}

/// The order of `items`, which are distinct.
pub(super) fn encode<T: Ord>(items: &[T]) -> Vec<u8> {
    // Which item is at each place as the receiver swaps, and the reverse.
    let mut item_at: Vec<usize> = (0..items.len()).collect();
    item_at.sort_unstable_by_key(|&item| &items[item]);
    let mut place_of = vec![0; items.len()];
    item_at.iter().enumerate().for_each(|(place, &item)| place_of[item] = place);

    let mut writer = BitWriter::default();
    for next in 0..items.len() {
        let (place, (width, short)) = (place_of[next], code(items.len() - next));
        match (place - next) as u64 {
            choice if choice < short => writer.put(choice, width),
            choice => writer.put(choice + short, width + 1),
        }
        item_at.swap(next, place);
        place_of[item_at[place]] = place;
    }
    writer.finish()
}

/// Puts `items` in the order that was encoded.
pub(super) fn restore<T: Ord>(items: &mut [T], order: &[u8]) -> Result<()> {
    items.sort_unstable();
    let mut reader = BitReader::new(order);
    for next in 0..items.len() {
        let (width, short) = code(items.len() - next);
        let choice = match reader.take(width) {
            choice if choice < short => choice,
            start => (start << 1 | reader.take(1)) - short,
        };
        items.swap(next, next + choice as usize);
    }
    well_formed(reader.is_at_end(), "the order is not that of this number of transactions")
}
