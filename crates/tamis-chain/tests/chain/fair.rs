use rand::prelude::*;
use tamis::prelude::*;
use tamis_chain::Result;
use tamis_chain::fair::*;

const SALT: [u8; 32] = [1; 32];
const BEACON: [u8; 32] = [2; 32];

pub(crate) fn ids(count: usize, seed: u64) -> Vec<Id> {
    StdRng::seed_from_u64(seed).random_iter().take(count).collect()
}

fn round(
    rules: &Rules,
    pool: &Pool,
    proposal: &Selection,
    beacon: &[u8; 32],
    pending: &[Id],
) -> Result<usize> {
    let declaration = Declaration::from_bytes(&pool.declaration().to_bytes())?;
    rules.examine(&declaration, &SALT, pending)?;
    let challenge =
        rules.check(&declaration, &Selection::from_bytes(&proposal.to_bytes())?, beacon, pending)?;
    let witnesses = Selection::from_bytes(&pool.answer(challenge.transactions())?.to_bytes())?;
    rules.judge(&declaration, &challenge, &witnesses).map(|()| challenge.transactions().len())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn an_honest_node_explains_its_false_positives() {
    let (rules, pending) = (Rules::new(1000).unwrap().with_rate(0.05).unwrap(), ids(6000, 1));
    let pool = Pool::declare(&rules, &SALT, &pending[..5600]).unwrap();
    let explained =
        |beacon: &Id| round(&rules, &pool, &pool.propose(beacon).unwrap(), beacon, &pending).unwrap();
    assert!(ids(10, 2).iter().map(explained).sum::<usize>() > 10);
}

#[test]
fn small_and_empty_pools_are_proposed_whole() {
    let rules = Rules::new(10).unwrap();
    for pending in [ids(0, 1), ids(3, 1), ids(10, 1)] {
        let pool = Pool::declare(&rules, &SALT, &pending).unwrap();
        let proposal = pool.propose(&BEACON).unwrap();
        assert_eq!(proposal.transactions().len(), pending.len());
        round(&rules, &pool, &proposal, &BEACON, &pending).unwrap();
    }
}

#[test]
fn every_way_to_favour_ones_own_is_refused() {
    let (rules, others, own) = (Rules::new(200).unwrap(), ids(5000, 1), ids(200, 2));
    let pool = Pool::declare(&rules, &SALT, &[&others[..], &own].concat()).unwrap();
    let fair = pool.propose(&BEACON).unwrap().transactions().to_vec();
    let judged = |proposal: Selection| round(&rules, &pool, &proposal, &BEACON, &others);
    judged(pool.select(&fair).unwrap()).unwrap();

    let extra = *own.iter().find(|id| !fair.contains(id)).unwrap();
    assert_refused(judged(pool.select(&[&fair[1..], &[extra]].concat()).unwrap()), "omits");
    assert_refused(judged(pool.select(&fair[1..]).unwrap()), "are due");
    let later = Pool::declare(&rules, &SALT, &[&others[..], &ids(200, 3)].concat()).unwrap();
    assert_refused(judged(later.propose(&BEACON).unwrap()), "not declared");

    let narrow = Pool::declare(&rules, &SALT, &[&others[..4000], &own].concat()).unwrap();
    assert_refused(rules.examine(narrow.declaration(), &SALT, &others), "leaves out");
    assert_refused(rules.examine(pool.declaration(), &[9; 32], &others), "another round");
    assert_refused(
        rules.with_most_declared(5100).unwrap().examine(pool.declaration(), &SALT, &others),
        "too many",
    );
}

#[test]
fn one_omission_needs_witnesses_that_are_declared_and_are_not_itself() {
    let (rules, pending) = (Rules::new(5).unwrap(), ids(6, 1));
    let pool = Pool::declare(&rules, &SALT, &pending).unwrap();
    let mut chosen = pool.propose(&BEACON).unwrap().transactions().to_vec();
    let last = *pending.iter().find(|id| !chosen.contains(id)).unwrap();
    let omitted = std::mem::replace(&mut chosen[0], last);
    let challenge =
        rules.check(pool.declaration(), &pool.select(&chosen).unwrap(), &BEACON, &pending).unwrap();
    assert_eq!(challenge.transactions(), [omitted]);
    assert_refused(
        rules.judge(pool.declaration(), &challenge, &pool.select(&pending).unwrap()),
        "omits a declared",
    );
    let invented = Pool::declare(&rules, &SALT, &ids(6, 2)).unwrap().propose(&BEACON).unwrap();
    assert_refused(rules.judge(pool.declaration(), &challenge, &invented), "witness was not declared");
}

#[test]
fn a_saturated_declaration_passes_everything_and_is_refused() {
    let (rules, pending) = (Rules::new(10).unwrap(), ids(100, 1));
    let mut bytes = Pool::declare(&rules, &SALT, &[]).unwrap().declaration().to_bytes();
    let end = bytes.len() - 4;
    bytes[end - 4096..end].fill(0xff);
    let checksum = crc32fast::hash(&bytes[..end]);
    bytes[end..].copy_from_slice(&checksum.to_le_bytes());
    let saturated = Declaration::from_bytes(&bytes).unwrap();
    assert!(pending.iter().all(|id| saturated.contains(id)));
    assert_refused(rules.examine(&saturated, &SALT, &pending), "saturated");
}
