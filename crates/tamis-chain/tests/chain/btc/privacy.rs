use tamis_chain::btc::privacy::{Exposure, Traffic};
use tamis_chain::btc::spv::{Update, WalletFilter, script_items};

use super::support::*;

fn known(count: u64) -> Vec<[u8; 8]> {
    (0..count).map(|number| number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes()).collect()
}

fn filter(wallet: &[impl AsRef<[u8]>], rate: f64, tweak: u32) -> WalletFilter {
    let mut filter = WalletFilter::new(wallet.len(), rate, tweak, Update::None).unwrap();
    wallet.iter().for_each(|address| filter.insert(address.as_ref()));
    filter
}

#[test]
fn the_chance_of_guessing_is_that_of_drawing_without_replacement() {
    let known = known(10);
    let everything = WalletFilter::from_bytes(&[1, 0xff, 1, 0, 0, 0, 0, 0, 0, 0, 0]).unwrap();
    let exposure = Exposure::measure(std::slice::from_ref(&everything), &known, &known[..4]).unwrap();
    assert_eq!((exposure.owned, exposure.false_positives), (4, 6));
    for (guesses, chance) in [(0, 1.0), (1, 0.4), (2, 2.0 / 15.0), (4, 1.0 / 210.0), (5, 0.0)] {
        assert!((exposure.chance_of_guessing(guesses) - chance).abs() < 1e-12);
    }
    assert!(Exposure::estimate(&[everything], &known, None).is_err());
}

#[test]
fn estimates_are_near_the_exact_figures() {
    let known = known(100_000);
    let wallet = &known[..500];
    for (rate, deniability) in [(0.05, 0.99..=1.0), (0.01, 0.4..=0.85), (0.001, 0.0..=0.01)] {
        let filters = [filter(wallet, rate, 1)];
        let exact = Exposure::measure(&filters, &known, wallet).unwrap();
        let estimate = Exposure::estimate(&filters, &known, None).unwrap();
        let expected = filters[0].false_positive_rate() * 99_500.0;
        assert!((exact.false_positives as f64 - expected).abs() < 4.0 * expected.sqrt(), "{exact:?}");
        assert!(deniability.contains(&exact.deniability), "{exact:?}");
        assert!(estimate.owned.abs_diff(500) < 20, "{estimate:?}");
        assert!((estimate.deniability - exact.deniability).abs() < 0.08, "{estimate:?} {exact:?}");
    }
}

#[test]
fn a_second_filter_gives_the_wallet_away_only_if_its_tweak_differs() {
    let known = known(100_000);
    let wallet = &known[..100];
    let chance = |tweaks: &[u32]| {
        let filters: Vec<_> = tweaks.iter().map(|&tweak| filter(wallet, 0.01, tweak)).collect();
        Exposure::measure(&filters, &known, wallet).unwrap().chance_of_guessing(1)
    };
    assert!(chance(&[1]) < 0.12 && chance(&[1, 2]) > 0.8);
    assert_eq!(chance(&[1, 1]), chance(&[1]));
}

#[test]
fn traffic_is_split_between_the_wallets_transactions_and_the_rest() {
    let block = mine(&payments(2000, &mut seeded(1)));
    let paid = block.txdata[1..=30].iter().flat_map(|payment| script_items(&payment.output[0].script_pubkey));
    let wallet: Vec<_> = paid.collect();
    let filter = filter(&wallet, 0.02, 1);
    let mut traffic = Traffic::new(filter.clone(), &wallet);
    traffic.add(&block);
    assert_eq!((traffic.wanted_transactions, traffic.wanted_bytes), (30, 30 * 85));
    // A payment is tried by its id, its address and its outpoint.
    let expected = 1970.0 * (1.0 - (1.0 - filter.false_positive_rate()).powi(3));
    assert!((traffic.extra_transactions as f64 - expected).abs() < 4.0 * expected.sqrt(), "{traffic:?}");
}
