//! The classifier in filters, beside the same one on an exact table.

use anyhow::Result;
use tamis::Seed;
use tamis_mail::Message;
use tamis_mail::spam::{Model, Trainer};

use super::corpus::{Corpus, parse};
use super::percent;
use crate::{measure, report};

const THRESHOLD: f64 = 0.9;

/// Trains on every other real message, and tests on the rest.
pub(super) fn compare(corpus: &Corpus, seed: Seed) -> Result<Model> {
    let mut trainer = Trainer::new();
    corpus.ham.iter().step_by(2).for_each(|raw| trainer.add_ham(&parse(raw)));
    corpus.spam.iter().step_by(2).for_each(|raw| trainer.add_spam(&parse(raw)));
    let (model, exact) = (trainer.model(0.001, seed)?, trainer.exact_model()?);
    let [ham, spam] = [&corpus.ham, &corpus.spam]
        .map(|class| class.iter().skip(1).step_by(2).map(|raw| parse(raw)).collect::<Vec<_>>());

    let verdicts = |score: &dyn Fn(&Message<'_>) -> f64| -> Vec<bool> {
        ham.iter().chain(&spam).map(|message| score(message) >= THRESHOLD).collect()
    };
    let truth = verdicts(&|message| exact.score(message));
    let row = |name: &str, bytes: usize, score: &dyn Fn(&Message<'_>) -> f64| {
        let given = verdicts(score);
        let share = |class: &[bool]| percent(class.iter().filter(|&&is_spam| is_spam).count(), class.len());
        [
            name.into(),
            format!("{:.1}%", share(&given[ham.len()..])),
            format!("{:.2}%", share(&given[..ham.len()])),
            given.iter().zip(&truth).filter(|(ours, exact)| ours != exact).count().to_string(),
            bytes.to_string(),
            format!("{:.1}", measure::seconds(|| verdicts(score)) * 1e6 / given.len() as f64),
        ]
    };
    report::table(
        &format!(
            "Spam: {} tokens, tested on {} real spam and {} real ham",
            model.tokens(),
            spam.len(),
            ham.len()
        ),
        &["weights in", "spam flagged", "ham flagged", "verdicts that differ", "bytes", "µs to score"],
        [
            row("filters", model.size_in_bytes(), &|message| model.score(message)),
            row("exact table", exact.size_in_bytes(), &|message| exact.score(message)),
        ],
    );
    Ok(model)
}
