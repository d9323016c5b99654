//! Each detector's throughput, beside parsing alone.

use anyhow::Result;
use tamis::Seed;
use tamis_lists::{Builder, Matcher};
use tamis_mail::spam::Model;
use tamis_mail::{Message, State};

use super::CAPACITY;
use super::corpus::{Corpus, parse};
use crate::{measure, report};

const LISTED_DOMAINS: usize = 100_000;

/// Returns the throughput of `--bulk` on the real mail as a share of parsing alone.
pub(super) fn compare(corpus: &Corpus, generated: &[Vec<u8>], model: &Model, seed: Seed) -> Result<f64> {
    let mut builder = Builder::new();
    let domains: String = (0..LISTED_DOMAINS).map(|number| format!("host{number}.example\n")).collect();
    builder.read("generated", domains.as_bytes())?;
    let mut matcher = Matcher::new();
    matcher.add(builder.build()?);
    let mut reports = State::with_seed(CAPACITY, None, seed)?;
    corpus.spam.iter().step_by(2).for_each(|raw| _ = reports.report(&parse(raw)));

    let mut ratios = Vec::new();
    let generated = generated.iter().map(Vec::as_slice).collect();
    for (name, mail) in [("real", corpus.all().collect::<Vec<_>>()), ("generated", generated)] {
        let parser = mail_parser::MessageParser::new();
        let alone = measure::seconds(|| mail.iter().filter_map(|&raw| parser.parse(raw)).count());
        let time =
            |start: &State,
             check: &dyn Fn(&mut State, &mut tamis_lists::Scanner<'_>, &Message<'_>) -> bool| {
                measure::seconds(|| {
                    let (mut state, mut scanner) = (start.clone(), matcher.scanner());
                    mail.iter().filter(|raw| check(&mut state, &mut scanner, &parse(raw))).count()
                })
            };
        let is_bulk =
            |state: &mut State, message: &Message<'_>| state.count(message).is_ok_and(|count| count >= 10);
        let empty = reports.empty_like();
        let times = [
            ("mail-parser alone", alone),
            ("bulk", time(&empty, &|state, _, message| is_bulk(state, message))),
            ("reported", time(&reports, &|state, _, message| state.reported(message).is_some())),
            ("listed", time(&empty, &|_, scanner, message| tamis_mail::listed(message, scanner).is_empty())),
            ("spam", time(&empty, &|_, _, message| model.score(message) >= 0.9)),
            (
                "all four",
                time(&reports, &|state, scanner, message| {
                    is_bulk(state, message)
                        | state.reported(message).is_some()
                        | tamis_mail::listed(message, scanner).is_empty()
                        | (model.score(message) >= 0.9)
                }),
            ),
        ];
        let megabytes = mail.iter().map(|raw| raw.len()).sum::<usize>() as f64 / 1e6;
        let rows = times.map(|(work, seconds)| {
            [work.into(), format!("{:.0}", megabytes / seconds), format!("{:.2}", alone / seconds)]
        });
        let title =
            format!("Throughput on {} {name} messages, {megabytes:.0} MB, parsing included", mail.len());
        report::table(&title, &["work", "MB/s", "share of parsing alone"], rows);
        ratios.push(alone / times[1].1);
    }
    Ok(ratios[0])
}
