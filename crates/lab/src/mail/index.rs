//! The searchable index: its size, rate and speed with each key.

use std::time::Instant;

use anyhow::Result;
use rand::prelude::*;
use tamis::Seed;
use tamis::file::Stored;
use tamis_mail::search::{Index, IndexKey, Key};

use super::corpus::{Corpus, parse};
use super::percent;
use crate::report;

const WORDS: u64 = 2048;
const RATE: f64 = 0.001;

pub(super) fn measure(corpus: &Corpus, random: &mut StdRng) -> Result<()> {
    let key = Key::new(Seed::from_bytes(random.random()));
    let public = key.public();
    let mut rows = Vec::new();
    // Pairings are slow, so the public key is given a sample.
    for (name, writer, step, searches) in
        [("secret", IndexKey::from(&key), 1, 200), ("public", (&public).into(), 100, 100)]
    {
        let (mut index, start) = (Index::new(writer, WORDS, RATE)?, Instant::now());
        for raw in corpus.all().step_by(step) {
            index.add(writer, &parse(raw), "corpus", 1, Seed::from_bytes(random.random()))?;
        }
        let (messages, adding, start) = (index.entries().len(), start.elapsed(), Instant::now());
        let mut wrong = 0;
        for search in 0..searches {
            wrong += index.search(&key.trapdoors(&format!("absent{search}word"), index.scheme())?)?.len();
        }
        let longer = index.entries().iter().filter(|entry| entry.words() > WORDS).count();
        rows.push([
            name.into(),
            messages.to_string(),
            (index.to_bytes().len() / messages).to_string(),
            format!("{:.2}%", percent(longer, messages)),
            format!("{wrong} of {} ({:.3}%)", messages * searches, percent(wrong, messages * searches)),
            format!("{:.2}", adding.as_secs_f64() * 1e3 / messages as f64),
            format!("{:.1}", start.elapsed().as_secs_f64() * 1e6 / (messages * searches) as f64),
        ]);
    }
    let header =
        ["key", "messages", "bytes each", "past the padding", "false matches", "ms to add", "µs to test"];
    report::table(
        &format!("Index of real mail, padded to {WORDS} words, at a rate of {RATE}"),
        &header,
        rows,
    );
    Ok(())
}
