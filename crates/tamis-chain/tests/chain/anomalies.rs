use rand::prelude::*;
use tamis_chain::anomalies::*;
use tamis_chain::ledger::Block;

use crate::made::{address, payment};

/// Blocks about 14 seconds apart, in which a thousand people pay at random. `change` may alter each.
fn found(count: u64, mut change: impl FnMut(&mut Block, i64)) -> Vec<Anomaly> {
    let (mut random, mut time, mut found) = (StdRng::seed_from_u64(1), 0, Vec::new());
    let mut detector = Detector::new(10, 3.0, 2000).unwrap();
    for number in 0..count {
        time += (-14_000.0 * random.random::<f64>().ln()) as i64;
        let mut block = Block::new(number, Vec::new());
        for _ in 0..random.random_range(0..20) {
            let mut paid = payment(random.random_range(0..1000), 0, random.random_range(1..1000));
            paid.first_seen = Some(time - random.random_range(0..40_000));
            block.transactions.push(paid);
        }
        change(&mut block, time);
        block.transactions.iter_mut().for_each(|paid| paid.time = Some(time));
        found.extend(detector.push(&block).unwrap());
    }
    found.extend(detector.finish());
    found
}

fn peaks(found: &[Anomaly]) -> Vec<(Measure, u64)> {
    let peak = |anomaly: &Anomaly| match anomaly {
        Anomaly::Peak { measure, blocks, .. } => (*measure, *blocks.start()),
        other => panic!("{other:?}"),
    };
    found.iter().map(peak).collect()
}

#[test]
fn people_at_random_raise_nothing() {
    assert_eq!(found(5000, |_, _| ()), []);
}

#[test]
fn a_bot_is_named_once_even_if_it_pays_in_batches() {
    for batch in [1, 3] {
        let (mut due, mut left) = (0, 0);
        let found = found(1500, |block, time| {
            if time >= due {
                (due, left) = (due + 900_000, batch);
            }
            if left > 0 {
                left -= 1;
                block.transactions.push(payment(5000, 0, 1));
            }
        });
        let [Anomaly::Bot { address: bot, gap_seconds, .. }] = &found[..] else { panic!("{found:?}") };
        assert!(*bot == address(5000) && (850.0..950.0).contains(gap_seconds));
    }
}

#[test]
fn peaks_and_jumps_are_found_at_the_start_the_middle_and_the_end() {
    for (count, start) in [(1000, 0), (1000, 500), (1000, 990), (100, 30)] {
        let changed = |change: fn(&mut Block)| {
            peaks(&found(count, |block, _| {
                if (start..start + 10).contains(&block.number) {
                    change(block)
                }
            }))
        };
        let flood = changed(|block| {
            block.transactions.extend((2000..2050).map(|from| payment(from + 50 * block.number as u32, 0, 0)))
        });
        assert_eq!(flood, [(Measure::Transactions, start)]);
        assert_eq!(
            changed(|block| block.transactions.iter_mut().for_each(|paid| paid.value <<= 70)),
            [(Measure::Value, start)]
        );
        let slow = changed(|block| {
            block
                .transactions
                .iter_mut()
                .for_each(|paid| paid.first_seen = paid.first_seen.map(|seen| seen - 300_000))
        });
        assert_eq!(slow, [(Measure::Confirmation, start)]);
    }
}
