//! How often a proposer that favours its own transactions is caught, and an honest one accused.

use anyhow::Result;
use rand::prelude::*;
use tamis::prelude::*;
use tamis_chain::Error;
use tamis_chain::fair::{Id, Pool, Rules};

use crate::report;

const PENDING: usize = 5000;
const OWN: usize = 500;
const BLOCK: usize = 500;
const CHECKERS: usize = 3;
/// The chance that a node has heard of a given transaction.
const HEARD: f64 = 0.95;
const ROUNDS: usize = 500;

#[derive(Clone, Copy)]
enum Conduct {
    Honest,
    /// Puts this many of its own in the place of others that were due.
    Swaps(usize),
    /// Leaves this share of the others' transactions out of its declaration.
    Hides(f64),
}

struct Outcome {
    refusals: usize,
    own_in_block: usize,
    declaration_bytes: usize,
}

fn round(rules: &Rules, conduct: Conduct, random: &mut StdRng) -> Result<Outcome> {
    let (salt, beacon) = random.random();
    let pending: Vec<Id> = (0..PENDING).map(|_| random.random()).collect();
    let (own, others) = pending.split_at(OWN);
    let mut sample =
        |ids: &[Id], share| ids.iter().copied().filter(|_| random.random_bool(share)).collect::<Vec<_>>();
    let shown = if let Conduct::Hides(share) = conduct { 1.0 - share } else { 1.0 };
    let pool = Pool::declare(rules, &salt, &[own, &sample(others, HEARD * shown)].concat())?;
    let mut chosen = pool.propose(&beacon)?.transactions().to_vec();
    if let Conduct::Swaps(count) = conduct {
        let spare: Vec<_> = own.iter().filter(|id| !chosen.contains(id)).take(count).collect();
        chosen.iter_mut().filter(|id| !own.contains(id)).zip(spare).for_each(|(id, spare)| *id = *spare);
    }
    let (proposal, declaration, mut refusals) = (pool.select(&chosen)?, pool.declaration(), 0);
    for _ in 0..CHECKERS {
        let heard = sample(&pending, HEARD);
        let verdict = rules.examine(declaration, &salt, &heard).and_then(|()| {
            let challenge = rules.check(declaration, &proposal, &beacon, &heard)?;
            rules.judge(declaration, &challenge, &pool.answer(challenge.transactions())?)
        });
        match verdict {
            Err(Error::Invalid(_)) => refusals += 1,
            verdict => verdict?,
        }
    }
    let own_in_block = chosen.iter().filter(|id| own.contains(id)).count();
    Ok(Outcome { refusals, own_in_block, declaration_bytes: declaration.to_bytes().len() })
}

pub(super) fn run() -> Result<()> {
    let (rules, mut random, mut rows) = (Rules::new(BLOCK)?, StdRng::seed_from_u64(1), Vec::new());
    for (name, conduct) in [
        ("is honest", Conduct::Honest),
        ("swaps in 1 of its own", Conduct::Swaps(1)),
        ("swaps in 10", Conduct::Swaps(10)),
        ("hides 5% of the others'", Conduct::Hides(0.05)),
        ("hides 8%", Conduct::Hides(0.08)),
        ("hides 12%", Conduct::Hides(0.12)),
    ] {
        let outcomes: Vec<_> =
            (0..ROUNDS).map(|_| round(&rules, conduct, &mut random)).collect::<Result<_>>()?;
        let mean = |of: fn(&Outcome) -> usize| outcomes.iter().map(of).sum::<usize>() as f64 / ROUNDS as f64;
        rows.push([
            name.into(),
            format!("{:.1}%", 100.0 * mean(|outcome| outcome.refusals) / CHECKERS as f64),
            format!("{:.1}%", 100.0 * mean(|outcome| outcome.refusals.min(1))),
            format!("{:.1}", mean(|outcome| outcome.own_in_block)),
            format!("{:.0}", mean(|outcome| outcome.declaration_bytes)),
        ]);
    }
    let title = format!(
        "Fair selection: {ROUNDS} rounds, {PENDING} pending of which {OWN} are the proposer's, blocks of {BLOCK}"
    );
    let header = [
        "the proposer",
        "refused by one checker",
        "by any of three",
        "its own in the block",
        "bytes declared",
    ];
    report::table(&title, &header, rows);
    Ok(())
}
