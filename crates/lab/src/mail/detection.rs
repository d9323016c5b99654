//! What `bulk` and `reported` catch, and what else they flag.

use anyhow::Result;
use rand::prelude::*;
use tamis::Seed;
use tamis_mail::State;

use super::campaigns::Campaigns;
use super::corpus::{Corpus, body_words, likeness, parse};
use super::{CAPACITY, percent};
use crate::report;

const BULK: u64 = 10;
const COPIES: usize = 30;

/// Mixes campaigns into the real ham. Returns, with 5% of words changed, the percentages flagged
/// of copies from the threshold on, and of the ham.
pub(super) fn bulk(corpus: &Corpus, campaigns: &Campaigns, random: &mut StdRng) -> Result<[f64; 2]> {
    let (mut rows, mut headline, mut flagged_ham) = (Vec::new(), [0.0; 2], Vec::new());
    for changed in [0, 3, 5, 8, 12] {
        let copies = (0..campaigns.texts.len()).flat_map(|campaign| [Some(campaign); COPIES]);
        let mut order: Vec<_> = copies.chain(corpus.ham.iter().map(|_| None)).collect();
        order.shuffle(random);
        let mut state = State::with_seed(CAPACITY, None, Seed::from_bytes(random.random()))?;
        let (mut sent, mut ham) = (vec![0; campaigns.texts.len()], corpus.ham.iter().enumerate());
        let (mut early, mut caught, mut others) = (0, 0, Vec::new());
        for campaign in order {
            if let Some(campaign) = campaign {
                let copy = campaigns.copy(&campaigns.texts[campaign], f64::from(changed) / 100.0, random);
                sent[campaign] += 1;
                let tally = if sent[campaign] < BULK { &mut early } else { &mut caught };
                *tally += usize::from(state.count(&parse(&copy))? >= BULK);
            } else if let Some((number, raw)) = ham.next()
                && state.count(&parse(raw))? >= BULK
            {
                others.push(number);
            }
        }
        let due = campaigns.texts.len() * (COPIES + 1 - BULK as usize);
        let shares = [percent(caught, due), percent(others.len(), corpus.ham.len())];
        let others_text = format!("{} ({:.2}%)", others.len(), shares[1]);
        rows.push([format!("{changed}%"), format!("{:.1}%", shares[0]), early.to_string(), others_text]);
        if changed == 5 {
            (headline, flagged_ham) = (shares, others);
        }
    }
    let title = format!(
        "--bulk {BULK}: {} generated campaigns of {COPIES} copies among {} real ham",
        campaigns.texts.len(),
        corpus.ham.len()
    );
    report::table(
        &title,
        &["words changed", "copies flagged from the threshold on", "flagged early", "ham flagged"],
        rows,
    );
    explain(corpus, &flagged_ham);
    Ok(headline)
}

/// Ham holds real bulk, such as automatic notices. An exact comparison tells that from a mistake.
fn explain(corpus: &Corpus, flagged: &[usize]) {
    let texts: Vec<_> = corpus.ham.iter().map(|raw| body_words(raw)).collect();
    let rows = flagged.iter().take(20).map(|&number| {
        let alike = texts[..number].iter().filter(|text| likeness(text, &texts[number]) >= 0.5).count();
        [
            parse(&corpus.ham[number]).subject().unwrap_or_default().escape_debug().to_string(),
            alike.to_string(),
        ]
    });
    report::table("The ham that was flagged, at 5%", &["subject", "earlier ham at least half alike"], rows);
}

/// Reports one copy of each campaign, then the first half of the real spam.
pub(super) fn reported(corpus: &Corpus, campaigns: &Campaigns, random: &mut StdRng) -> Result<()> {
    let mut state = State::with_seed(CAPACITY, None, Seed::from_bytes(random.random()))?;
    let flagged = |state: &State, mail: &[Vec<u8>]| {
        let count = mail.iter().filter(|raw| state.reported(&parse(raw)).is_some()).count();
        format!("{count} of {} ({:.2}%)", mail.len(), percent(count, mail.len()))
    };
    let mut copies = |each: usize| -> Vec<_> {
        let texts = campaigns.texts.iter().flat_map(|text| vec![text; each]);
        texts.map(|text| campaigns.copy(text, 0.05, random)).collect()
    };
    let (reports, variants) = (copies(1), copies(COPIES));
    for raw in &reports {
        state.report(&parse(raw))?;
    }
    let mut rows =
        vec![["generated, 5% changed".into(), flagged(&state, &variants), flagged(&state, &corpus.ham)]];
    reports.iter().for_each(|raw| _ = state.withdraw(&parse(raw)));
    rows.push(["the same, withdrawn".into(), flagged(&state, &variants), flagged(&state, &corpus.ham)]);

    let (earlier, later) = corpus.spam.split_at(corpus.spam.len() / 2);
    let reported = earlier.iter().filter(|raw| state.report(&parse(raw)).is_ok()).count();
    rows.push([
        format!("the first {reported} real spam"),
        flagged(&state, later),
        flagged(&state, &corpus.ham),
    ]);
    report::table("Reports", &["reported", "other spam flagged", "real ham flagged"], rows);
    Ok(())
}
