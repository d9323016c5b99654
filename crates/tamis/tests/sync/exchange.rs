use std::collections::BTreeSet;
use std::ops::Range;

use rand::prelude::*;
use tamis::sync::*;

use crate::seed;

fn items(numbers: Range<u32>, length: usize) -> Vec<String> {
    numbers.map(|number| format!("{number:0length$}")).collect()
}

#[derive(Debug)]
struct Outcome {
    method: Method,
    /// Bytes in both directions beyond the items that the client lacked, each with one more.
    overhead: usize,
    round_trips: usize,
}

/// Runs an exchange, with `tamper` on each message and its number, and checks the result exactly.
fn tampered(
    mut client: Client<'_, String>,
    (ours, theirs): (&[String], &[String]),
    mut tamper: impl FnMut(usize, &mut Vec<u8>),
) -> Result<Outcome, ProtocolError> {
    let (mut server, mut bytes, mut round_trips) = (Server::new(theirs), 0, 0);
    while !client.is_done() {
        let mut request = client.transmit();
        if request.is_empty() {
            break;
        }
        if round_trips % 2 == 0 {
            client.prepare();
        }
        tamper(2 * round_trips, &mut request);
        request.chunks(7).try_for_each(|piece| server.receive(piece))?;
        let mut answer = server.transmit();
        tamper(2 * round_trips + 1, &mut answer);
        answer.chunks(1 + 1000 * round_trips).try_for_each(|piece| client.receive(piece))?;
        (bytes, round_trips) = (bytes + request.len() + answer.len(), round_trips + 1);
    }
    let Difference { only_here, mut only_there, method, .. } = client.finish()?;
    let [our_set, their_set] =
        [ours, theirs].map(|items| items.iter().map(String::as_bytes).collect::<BTreeSet<_>>());
    let mut only_here: Vec<_> = only_here.into_iter().map(|index| ours[index].as_bytes()).collect();
    only_here.sort_unstable();
    only_there.sort_unstable();
    assert!(only_here.iter().eq(our_set.difference(&their_set)));
    assert!(only_there.iter().eq(their_set.difference(&our_set)));
    let needed: usize = only_there.iter().map(|item| item.len() + 1).sum();
    Ok(Outcome { method, overhead: bytes - needed, round_trips })
}

fn rateless(ours: &[String], theirs: &[String], trial: u64) -> Outcome {
    tampered(Client::with_seed(ours, seed(trial)), (ours, theirs), |_, _| {}).unwrap()
}

fn graphene(pool: &[String], block: &[String], trial: u64) -> Outcome {
    tampered(Client::with_seed(pool, seed(trial)).with_graphene(), (pool, block), |_, _| {}).unwrap()
}

#[test]
fn any_two_sets_are_reconciled_exactly_by_either_method() {
    let mut random = StdRng::seed_from_u64(1);
    let mut methods = Vec::new();
    for trial in 0..400 {
        let mut size = || [0, 0, 1, 3, 30, 300][random.random_range(0..6)];
        let (here, common, there, length) = (size(), size(), size(), size() as usize);
        let mut ours = items(0..here + common, length);
        let mut theirs = items(here..here + common + there, length);
        theirs.extend_from_within(..theirs.len() / 2 * (trial as usize % 2));
        ours.extend_from_within(..ours.len().min(trial as usize % 3));
        ours.shuffle(&mut random);
        methods.extend([rateless(&ours, &theirs, trial).method, graphene(&ours, &theirs, trial).method]);
    }
    use Method::*;
    assert!(
        [Equal, Rateless, GrapheneFirst, GrapheneSecond, Ids, Whole]
            .iter()
            .all(|method| methods.contains(method))
    );
}

#[test]
fn the_cost_follows_the_difference_and_not_the_sets() {
    let ours = items(0..30_000, 30);
    let equal = rateless(&ours, &ours, 0);
    assert!(equal.overhead < 80 && equal.round_trips == 1, "{equal:?}");
    for (trial, theirs) in (0..).zip([500..30_500, 0..31_000, 0..29_000]) {
        let outcome = rateless(&ours, &items(theirs, 30), trial);
        assert!(outcome.overhead <= 33 * 1000 && outcome.round_trips <= 8, "{outcome:?}");
    }
}

#[test]
fn sets_that_mostly_differ_cost_little_more_than_their_items() {
    for (length, common, most) in [(30, 0, 0.05), (6, 0, 0.05), (30, 2000, 0.15), (200, 8000, 0.08)] {
        let theirs = items(20_000 - common..40_000 - common, length);
        let outcome = rateless(&items(0..20_000, length), &theirs, 1);
        let needed = (20_000 - common) as f64 * (length + 1) as f64;
        assert!(outcome.overhead as f64 <= most * needed, "{length} {common}: {outcome:?}");
    }
    assert!(rateless(&[], &items(0..20_000, 30), 1).overhead < 100);
}

#[test]
fn graphene_sends_a_block_in_under_two_bytes_an_item() {
    let (pool, block) = (items(0..4000, 40), items(0..2000, 40));
    let outcomes: Vec<_> = (0..60).map(|trial| graphene(&pool, &block, trial)).collect();
    let is_cheap = |outcome: &&Outcome| {
        (outcome.method, outcome.round_trips) == (Method::GrapheneFirst, 1) && outcome.overhead < 4000
    };
    assert!(outcomes.iter().filter(is_cheap).count() >= 58, "{outcomes:?}");
}

#[test]
fn graphenes_second_protocol_recovers_what_the_pool_lacks() {
    // The last two pools are no larger than the block, so the first filter is left out.
    for pool in [200..6000, 1000..4000, 300..2300, 500..2000] {
        let (pool, block) = (items(pool, 40), items(0..2000, 40));
        let outcomes: Vec<_> = (0..20).map(|trial| graphene(&pool, &block, trial)).collect();
        let is_cheap =
            |outcome: &&Outcome| outcome.method == Method::GrapheneSecond && outcome.overhead < 5 * 2000;
        assert!(outcomes.iter().filter(is_cheap).count() >= 19, "{outcomes:?}");
    }
}

#[test]
fn graphene_stays_cheap_when_the_pool_lacks_only_a_few() {
    for lacking in [15, 25, 40] {
        let (pool, block) = (items(lacking..4000, 40), items(0..2000, 40));
        let outcomes: Vec<_> = (0..20).map(|trial| graphene(&pool, &block, trial)).collect();
        assert!(outcomes.iter().filter(|outcome| outcome.overhead < 4 * 2000).count() >= 19, "{outcomes:?}");
    }
}

#[test]
fn damaged_messages_give_an_error_or_the_right_answer() {
    let mut random = StdRng::seed_from_u64(2);
    let (ours, mut errors, mut successes) = (items(0..300, 20), 0, 0);
    for trial in 0..2000 {
        let theirs = items([5..305, 150..450, 0..100][trial % 3].clone(), 20);
        let client = Client::with_seed(&ours, seed(trial as u64));
        let target = random.random_range(0..6);
        let damage = |number: usize, message: &mut Vec<u8>| {
            if number == target && !message.is_empty() {
                let reach =
                    [message.len(), message.len().min(50), message.len().min(4)][random.random_range(0..3)];
                let place = random.random_range(0..reach);
                match random.random_range(0..4) {
                    0 => message.truncate(place),
                    1 => message[place..].iter_mut().take(9).for_each(|byte| *byte = 0xff),
                    _ => message[place] ^= 1 << random.random_range(0..8),
                }
            }
        };
        match tampered(if trial % 2 == 0 { client } else { client.with_graphene() }, (&ours, &theirs), damage)
        {
            Ok(_) => successes += 1,
            Err(_) => errors += 1,
        }
    }
    assert!(errors > 500 && successes > 200, "{errors} {successes}");
}

#[test]
fn strangers_echoes_and_giants_are_refused_from_their_first_bytes() {
    let ours = items(0..100, 20);
    let answer_to = |bytes: &[u8]| Client::new(&ours).receive(bytes).unwrap_err();
    assert_eq!(answer_to(b"Welcome\x1b"), ProtocolError::Foreign("Welcome\\x1b".into()));
    assert!(matches!(answer_to(&Client::new(&ours).transmit()), ProtocolError::Foreign(_)));
    assert_eq!(answer_to(b"\x89tamis!\x02"), ProtocolError::Version(2));
    assert!(matches!(answer_to(b"\x89tamis!\x01\x01\xff\xff\x7f"), ProtocolError::Broken(_)));
    let refusal = tampered(Client::new(&ours).with_limit(2000), (&ours, &ours), |_, _| {}).unwrap_err();
    assert_eq!(refusal, ProtocolError::TooLarge { bytes: 2100, limit: 2000 });
}

#[test]
fn a_client_cannot_keep_a_server_working_for_ever() {
    let theirs = items(0..100, 20);
    for (request, most) in [(&[2, 1, 0][..], 256), (&[2, 2, 0xff, 0x0f], 2), (&[6, 0], 1)] {
        let mut server = Server::new(&theirs);
        server.receive(&Client::new(&theirs).transmit()).unwrap();
        assert_eq!((0..1000).take_while(|_| server.receive(request).is_ok()).count(), most);
    }
}

/// Releases must go on understanding each other.
#[test]
fn the_bytes_of_an_exchange_are_frozen() {
    let (ours, theirs) = (items(0..500, 20), items(40..510, 20));
    let mut transcript = blake3::Hasher::new();
    for client in [Client::with_seed(&ours, seed(1)), Client::with_seed(&ours, seed(1)).with_graphene()] {
        tampered(client, (&ours, &theirs), |_, message| _ = transcript.update(message)).unwrap();
    }
    assert_eq!(&transcript.finalize().to_hex()[..16], "4cbcb30d8633a89d");
}
