use tamis::Seed;
use tamis_chain::interests::Interests;
use tamis_chain::ledger::Address;

use crate::made::address;

#[test]
fn a_model_helps_with_vanity_addresses_and_not_with_random_ones() {
    let vanity =
        |number| format!("0x00000000{}", &address(number).to_string()[10..]).parse::<Address>().unwrap();
    let traffic: Vec<_> = (100_000..104_000).map(address).collect();
    for (make, helps) in [(&address as &dyn Fn(u32) -> Address, false), (&vanity, true)] {
        let wanted: Vec<_> = (0..10_000).map(make).collect();
        let (interests, gain) =
            Interests::learn_with_seed(&wanted, &traffic, 0.002, Seed::from_bytes([1; 16])).unwrap();
        assert_eq!((gain.has_model, gain.bytes < gain.plain_bytes), (helps, helps), "{gain:?}");
        assert!(wanted.iter().all(|address| interests.contains(address)));
        assert!((200_000..220_000).filter(|&number| interests.contains(&address(number))).count() < 70);
    }
}
