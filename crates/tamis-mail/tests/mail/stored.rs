//! Files that an earlier release wrote must keep their meaning.

#[path = "../../../tamis/tests/sketches/stored.rs"]
mod check;

use std::time::Duration;

use check::check_stored;
use tamis_mail::State;
use tamis_mail::search::Key;
use tamis_mail::spam::Trainer;

use crate::search::index_of;
use crate::support::{SEED, parse, plain};

const TEXT: &str = "Dear Ada,\n\nOur warehouse in Zürich is closing, and extraordinarily every garden bench must \
    go before the end of the month, so reply today with your address.\n-- \nThe shop";

#[test]
fn a_state_keeps_its_layout() {
    let (raw, mut state) = (plain(TEXT), State::with_seed(10, Some(Duration::from_secs(60)), SEED).unwrap());
    for time in [1000, 1060] {
        state.advance(time);
        state.count(&parse(&raw)).unwrap();
    }
    state.report(&parse(&raw)).unwrap();
    check_stored("mail", &state, |mut state| {
        let message = parse(&raw);
        let _ = (state.reported(&message), state.withdraw(&message), state.messages());
        state.advance(1061);
        let _ = (state.capacity() == 10).then(|| (state.count(&message), state.report(&message)));
    });
}

#[test]
fn a_model_keeps_its_layout() {
    let (raw, mut trainer) = (plain(TEXT), Trainer::new());
    for _ in 0..3 {
        trainer.add_spam(&parse(&raw));
        trainer.add_ham(&parse("Subject: Notes\n\nThe meeting moved"));
    }
    check_stored("mail", &trainer.model(0.001, SEED).unwrap(), |model| _ = model.score(&parse(&raw)));
}

#[test]
fn keys_and_indexes_keep_their_layout() {
    let key = Key::new(SEED);
    check_stored("mail", &key, drop);
    check_stored("mail", &key.public(), |public| drop(index_of((&public).into(), 4, 0.1, &["a"])));
    let index = index_of((&key.public()).into(), 8, 0.01, &["garden bench"]);
    let trapdoors = key.trapdoors("bench", index.scheme()).unwrap();
    check_stored("mail", &index, |index| drop(index.search(&trapdoors)));
}

#[test]
fn an_index_of_the_secret_key_keeps_its_codewords() {
    let key = Key::new(SEED);
    check_stored("mail/secret", &index_of((&key).into(), 8, 0.01, &["garden bench"]), drop);
}
