use bitcoin::Transaction;
use bitcoin::consensus::serialize;
use tamis::Seed;
use tamis_chain::btc::retrieval::{Directory, Server};

use super::support::*;

fn seed(number: usize) -> Seed {
    Seed::from_bytes((number as u128).to_le_bytes())
}

fn fetch(server: &Server, directory: &Directory, position: usize) -> Transaction {
    let request = directory.request(position, seed(position)).unwrap();
    let [first, second] = request.queries().map(|query| server.answer(query).unwrap());
    request.finish([&first, &second]).unwrap()
}

#[test]
fn every_transaction_is_found_and_fetched() {
    let real = real_block("blocks/mainnet-227835.raw");
    for block in [mine(&[]), mine(&payments(40, &mut seeded(1)))].into_iter().chain(real) {
        let server = Server::new(&block).unwrap();
        let directory = Directory::from_bytes(&server.directory().to_bytes()).unwrap();
        for (position, transaction) in block.txdata.iter().enumerate() {
            assert_eq!(directory.find(&serialize(&transaction.compute_txid())), [position]);
            assert_eq!(directory.find(&serialize(&transaction.input[0].previous_output)), [position]);
            assert!(directory.find(transaction.output[0].script_pubkey.as_bytes()).contains(&position));
            assert_eq!(fetch(&server, &directory, position).compute_txid(), transaction.compute_txid());
        }
        assert!(directory.request(block.txdata.len(), seed(0)).is_err());
    }
}

#[test]
fn each_bit_that_a_server_sees_is_a_fair_coin() {
    let server = Server::new(&mine(&payments(15, &mut seeded(2)))).unwrap();
    let requests: Vec<_> =
        (0..2000).map(|trial| server.directory().request(5, seed(trial)).unwrap()).collect();
    for (side, bit) in (0..16).flat_map(|bit| [(0, bit), (1, bit)]) {
        let ones = requests.iter().filter(|request| request.queries()[side][bit / 8] >> (bit % 8) & 1 == 1);
        assert!((900..1100).contains(&ones.count()), "server {side}, bit {bit}");
    }
}

#[test]
fn a_false_answer_never_gives_another_transaction() {
    let block = mine(&payments(7, &mut seeded(3)));
    let server = Server::new(&block).unwrap();
    let request = server.directory().request(0, seed(0)).unwrap();
    let [first, second] = request.queries().map(|query| server.answer(query).unwrap());
    let outcomes: Vec<_> = alterations(&first).map(|(_, lie)| request.finish([&lie, &second])).collect();
    assert!(
        outcomes.iter().flatten().all(|fetched| fetched.compute_txid() == block.txdata[0].compute_txid())
    );
    assert!(outcomes.iter().flatten().count() <= 4, "only the count of transactions is not committed to");
    assert!(request.finish([&first[1..], &second]).is_err() && server.answer(&[]).is_err());

    let directory = server.directory().to_bytes();
    assert!((0..directory.len()).all(|length| Directory::from_bytes(&directory[..length]).is_err()));
}
