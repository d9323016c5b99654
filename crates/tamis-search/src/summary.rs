//! Counting the hits of each indicator.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::ops::ControlFlow;

use serde::Serialize;
use tamis_input::evidence::Source;
use tamis_lists::{Certainty, Context, Hit, IndicatorType};

use crate::{Records, Sink};

/// One indicator and its hits. It serialises as a line of `tamis scan --summary --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// The entry in canonical form.
    pub indicator: String,
    /// The type of the entry.
    #[serde(rename = "type")]
    pub indicator_type: IndicatorType,
    /// How many hits it had.
    pub count: u64,
    /// The lists that hold it.
    pub lists: Vec<String>,
    /// Whether only a filter vouches for it.
    #[serde(rename = "possible")]
    pub is_possible: bool,
    /// What each list says of it.
    pub context: Vec<Context<'static>>,
}

/// A sink that counts hits by indicator.
#[derive(Default)]
pub struct Summary(HashMap<String, Tally>);

tamis::brief_debug!(Summary);

impl Summary {
    /// A summary of nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The indicators that had hits, most first.
    pub fn into_tallies(self) -> Vec<Tally> {
        let mut tallies: Vec<_> = self.0.into_values().collect();
        tallies
            .sort_unstable_by(|a, b| (Reverse(a.count), &a.indicator).cmp(&(Reverse(b.count), &b.indicator)));
        tallies
    }

    fn add(&mut self, hit: Hit<'_>) {
        let first = |indicator: &String| Tally {
            indicator: indicator.clone(),
            indicator_type: hit.indicator_type,
            count: 0,
            lists: hit.lists.iter().map(|&list| list.into()).collect(),
            is_possible: hit.certainty == Certainty::Possible,
            context: hit.context().into_iter().map(Context::into_owned).collect(),
        };
        self.0.entry(hit.indicator.clone()).or_insert_with_key(first).count += 1;
    }
}

impl Sink for Summary {
    type Page = Self;

    fn pager(&self) -> impl Fn(&mut Records<'_>) -> Self + Send + Sync + 'static {
        |records| {
            let mut page = Self::new();
            while let Some((_, hits)) = records.next_with_hits() {
                hits.for_each(|hit| page.add(hit));
            }
            page
        }
    }

    fn page(&mut self, _: &Source, page: Self) -> io::Result<ControlFlow<()>> {
        for (indicator, tally) in page.0 {
            let count = tally.count;
            self.0.entry(indicator).and_modify(|total| total.count += count).or_insert(tally);
        }
        Ok(ControlFlow::Continue(()))
    }
}
