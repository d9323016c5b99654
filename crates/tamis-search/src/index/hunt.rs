//! Deciding, for each file of an index, how little of it must be read.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use tamis_input::time::Zone;
use tamis_input::{Error, name};
use tamis_lists::{Clues, MATCHING_RULES};

use super::entrances::Entrances;
use super::manifest::{Amount, Coverage, Log};
use super::replay::{Completed, PassedOver, Step, Visit};
use super::screening::{Choice, Screening};
use super::segment::{BlockEntry, Table};
use super::survey::{Present, Survey};
use super::{Index, gone};
use crate::report::Extent;
use crate::{Detail, Search, Sink, Totals};

/// Why some logs had to be read whole, or could not be looked at.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// A part of an index cannot be read.
    Damaged {
        /// That part.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// An index was made under other [rules of matching](MATCHING_RULES).
    OtherRules {
        /// Its folder.
        index: PathBuf,
    },
    /// A list is a filter, whose entries cannot be looked up.
    Filter,
    /// A file or folder that an index follows is not there, so what was added to it since is unknown.
    Missing {
        /// As the index was given it.
        logs: PathBuf,
    },
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged { file, cause } => write!(f, "{}: {cause}", file.display()),
            Self::OtherRules { index } => {
                write!(f, "{}: it was made under other rules of matching", index.display())
            }
            Self::Missing { logs } => write!(f, "{}: it is not there", name(logs)),
            Self::Filter => {
                f.write_str("the entries of a compact list or a filter cannot be looked up in an index")
            }
        }
    }
}

/// A search of the logs of some indexes, which reads only what may hold a hit.
pub struct Hunt<'a> {
    search: &'a Search,
    plans: Vec<Plan<'a>>,
    gone: Vec<Error>,
    warnings: Vec<Warning>,
}

tamis::brief_debug!(Hunt<'_>);

struct Plan<'a> {
    index: &'a Index,
    files: Vec<Result<Present, Error>>,
    /// One for each log of the index.
    choices: Vec<Choice>,
}

impl<'a> Hunt<'a> {
    /// Looks up the lists of `search` in `indexes`, and sees which of their files have changed.
    pub fn new(search: &'a Search, indexes: &'a [Index]) -> Self {
        let mut hunt = Self { search, plans: Vec::new(), gone: Vec::new(), warnings: Vec::new() };
        indexes.iter().for_each(|index| hunt.plan(index));
        hunt
    }

    /// Why some logs will be read whole, other than that they are new or have changed, and which are missing.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// How many files it covers.
    pub fn files(&self) -> usize {
        self.plans.iter().map(|plan| plan.files.len()).sum()
    }

    /// Leaves out the file at `path`, such as the report that is being replaced.
    #[must_use]
    #[doc(hidden)]
    pub fn except(mut self, path: &Path) -> Self {
        if let Ok(path) = path.canonicalize() {
            for Plan { files, .. } in &mut self.plans {
                files.retain(|file| !file.as_ref().is_ok_and(|file| file.path == path));
            }
        }
        self
    }

    fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn clues(&mut self, index: &Index) -> Option<Clues<'a>> {
        if index.manifest.rules != MATCHING_RULES {
            self.warn(Warning::OtherRules { index: index.folder.0.clone() });
            return None;
        }
        let search = Some(self.search).filter(|search| !search.is_inverted)?;
        search.matcher.clues(index.manifest.seed()).or_else(|| {
            self.warn(Warning::Filter);
            None
        })
    }

    fn plan(&mut self, index: &'a Index) {
        let (Survey { files, orphans }, logs) =
            (Survey::new(&index.folder, &index.manifest), &index.manifest.logs);
        for logs in index.logs().into_iter().filter(|logs| matches!(logs.try_exists(), Ok(false))) {
            self.warn(Warning::Missing { logs });
        }
        let clues = self.clues(index);
        let mut screening = Screening::default();
        if let Some(clues) = &clues {
            screening.run(index, clues, orphans.iter().flat_map(|&log| logs[log].runs.clone()).collect());
        }
        let bounds = &self.search.bounds;
        let choose = |log: &Log| {
            if !log.amount().times.may_be_within(bounds, log.stamp.written())
                && log.coverage != Coverage::Partial
                && !self.search.is_inverted
            {
                return Some(Vec::new());
            }
            let mut blocks = screening.blocks_of(index, log).filter(|_| clues.is_some())?;
            blocks.retain(|(_, block)| block.amount.times.may_be_within(bounds, log.stamp.written()));
            Some(blocks)
        };
        let choices: Vec<_> = logs.iter().map(choose).collect();
        for (place, cause) in screening.damaged {
            self.warn(Warning::Damaged {
                file: index.folder.segment(index.manifest.segments[place].number),
                cause,
            });
        }

        let heirs = gone::Heirs::new(files.iter().flatten(), index.manifest.hasher());
        for (log, choice) in orphans.iter().map(|&log| (&logs[log], &choices[log])) {
            let blocks: Option<Vec<_>> =
                choice.as_ref().map(|blocks| blocks.iter().map(|(_, block)| block.clone()).collect());
            if log.coverage != Coverage::Forgotten
                && !blocks.as_ref().is_some_and(Vec::is_empty)
                && !heirs.hold(log, blocks.as_deref())
            {
                let suspects =
                    choice.iter().flatten().filter_map(|(block, _)| screening.suspects.get(block)).flatten();
                let named = suspects.filter_map(|&clue| Some(clues.as_ref()?.indicator(clue))).collect();
                if !heirs.keep_hits(log, &named, self.search) {
                    self.gone.push(gone::fault(log, &named));
                }
            }
        }
        self.plans.push(Plan { index, files, choices });
    }

    /// Gives `sink` what a search of the logs would. A log that is gone and may have had a hit is a fault.
    ///
    /// # Errors
    /// As for [`Search::run`].
    pub fn run(self, sink: &mut impl Sink, on_fault: impl FnMut(Error)) -> io::Result<Totals> {
        let zone = (sink.detail() == Detail::Blocks).then(|| sink.zone());
        let needs_headings = zone.is_some() || self.search.needs_headings();
        let mut steps = Vec::new();
        for Plan { index, files, mut choices } in self.plans {
            for file in files {
                steps.push(file.map_or_else(Step::Fail, |file| {
                    let chosen =
                        file.log.and_then(|log| Some((&index.manifest.logs[log], choices[log].take()?)));
                    let visit = chosen.and_then(|(log, blocks)| {
                        visit(index, &file, log, blocks, zone.as_ref(), needs_headings)
                    });
                    visit.map_or(Step::Scan(file.shown), |visit| Step::Visit(visit.into()))
                }));
            }
        }
        steps.extend(self.gone.into_iter().map(Step::Fail));

        let (passed, options) = (PassedOver::default(), self.search.options.clone());
        let mut sink = Completed { sink, passed: passed.clone(), total: Extent::default() };
        let mut totals = self.search.run_reading(
            move |evidence, receiver| {
                let steps = steps.into_iter().take_while(|_| !evidence.is_stopped());
                steps.for_each(|step| step.take(evidence, &options, &passed, receiver));
            },
            false,
            &mut sink,
            on_fault,
        )?;
        totals.bytes_passed_over = sink.total.bytes;
        (totals.bytes, totals.records) =
            (totals.bytes + sink.total.bytes, totals.records + sink.total.records);
        Ok(totals)
    }
}

/// How to read only `blocks` of `file`, unless it must be scanned. `zone` is that of a sink that wants its times.
fn visit(
    index: &Index,
    file: &Present,
    log: &Log,
    mut blocks: Vec<(u64, BlockEntry)>,
    zone: Option<&Zone>,
    needs_headings: bool,
) -> Option<Visit> {
    if !blocks.is_empty() && !log.is_lines {
        return None;
    }
    if let Some(last) = blocks.last().map(|(_, block)| block.offset).filter(|_| needs_headings) {
        let mut table = Table::default();
        for &number in &log.headings {
            let block = table.entry(index.segments.iter().flatten(), number).ok()?;
            blocks.extend((block.offset < last).then_some((number, block)));
        }
        blocks.sort_by_key(|(_, block)| block.offset);
        blocks.dedup_by_key(|(number, _)| *number);
    }
    let mut read = Amount::default();
    blocks.iter().for_each(|(_, block)| read.add(&block.amount));
    let passed_over = |Amount { bytes, records, times }: Amount| {
        Some(Extent {
            bytes: bytes.checked_sub(read.bytes)?,
            records: records.checked_sub(read.records)?,
            records_found: 0,
            undated: times.undated.checked_sub(read.times.undated)?,
            period: zone.map_or(Some(Default::default()), |zone| times.period(zone, log.stamp.written()))?,
            is_zone_assumed: times.is_zone_assumed(),
            is_year_assumed: times.is_year_assumed,
        })
    };
    Some(Visit {
        path: file.shown.clone(),
        size: log.stamp.size,
        sources: log
            .sources
            .iter()
            .map(|source| Some((source.member.clone(), passed_over(source.amount)?)))
            .collect::<Option<_>>()?,
        entrances: log
            .entrances
            .filter(|_| !blocks.is_empty())
            .map(|number| Entrances::new(&index.folder, &index.manifest, number)),
        blocks: blocks.into_iter().map(|(_, block)| block).collect(),
        hasher: index.manifest.hasher(),
    })
}
