//! The user's side: opens the engine's results, and finds what was done to them.

mod alarm;
mod freshness;
mod ledger;
mod loss;
mod queue;
mod row;
mod run;
mod settings;
mod summary;

pub use alarm::{Alarm, AlarmKind, Event, Place};
pub use freshness::Window;
pub use settings::{Expected, Settings};
pub use summary::{Doubt, Summary, Verdict};

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::envelope::{Header, PlanId, RunKeys};
use crate::payload::Payload;
use crate::{Error, Plan, Result, RunId, time};
use alarm::{Sink, excerpt};
use row::Row;
use run::{Opened, Run};
use settings::{Numbering, Terms};

/// So many lines of one other plan, before any of ours, show that the plan is wrong.
const LINES_OF_WRONG_PLAN: usize = 16;

/// Checks the lines that an engine gives, in memory that does not grow with the stream.
pub struct Verifier<'a> {
    terms: Terms<'a>,
    state: State,
    alarms: u64,
    buffer: Vec<u8>,
}

tamis::brief_debug!(Verifier<'_>: alarms);

struct State {
    plan: PlanId,
    line: u64,
    /// The latest run is the last. One before it is kept while its results may still be on their way.
    runs: Vec<Run>,
    restarted_at: u64,
    /// The last run to be refused. Its other records raise no alarm of their own.
    refused: Option<RunId>,
    /// Lines that name another plan, while that may still be the user's mistake.
    strangers: Vec<(PlanId, u64)>,
    /// `None` once a stall has been reported.
    silence: Option<Duration>,
    is_too_old: bool,
    summary: Summary,
}

impl<'a> Verifier<'a> {
    /// Fails if the query cannot be audited or a setting is impossible.
    pub fn new(plan: &'a Plan, settings: &Settings) -> Result<Self> {
        let terms = Terms::new(plan, settings)?;
        let is_exact = terms.numbering != Numbering::None;
        let state = State {
            plan: plan.secret.plan_id(),
            line: 0,
            runs: Vec::new(),
            restarted_at: 0,
            refused: None,
            strangers: Vec::new(),
            silence: None,
            is_too_old: false,
            summary: Summary {
                is_exact,
                is_closed: true,
                share: plan.share(),
                tolerated: settings.tolerate_loss,
                ..Summary::default()
            },
        };
        Ok(Self { terms, state, alarms: 0, buffer: Vec::new() })
    }

    /// Takes the next line, without its ending. The only error is [`Error::WrongPlan`].
    pub fn receive(&mut self, line: &[u8], now: SystemTime, take: &mut dyn FnMut(Event<'_>)) -> Result<()> {
        let Self { terms, state, alarms, buffer } = self;
        let (line, sink) = (line.trim_ascii(), &mut Sink { take, alarms });
        state.line += 1;
        if line.is_empty() {
            return Ok(());
        }
        let row = Row::parse(line, &terms.query);
        let header = row.as_ref().and_then(|row| Header::decode(&row.sealed(&terms.query)?, buffer));
        match row.zip(header) {
            Some((_, header)) if header.plan != state.plan && state.is_plan_in_doubt() => {
                state.strangers.push((header.plan, state.line));
                if state.strangers.len() >= LINES_OF_WRONG_PLAN {
                    state.judge_strangers(sink)?;
                }
            }
            Some((row, header)) => state.open(row, header, buffer, now, terms, sink),
            None => {
                let evidence = format!("not a sealed record: {}", excerpt(&tamis_input::to_text(line)));
                sink.alarm(AlarmKind::Forged, Place::at_line(state.line), evidence);
            }
        }
        Ok(())
    }

    /// Says that `time` was spent waiting for the engine. On a live stream, call it a few times a
    /// second: it shows a stall, gives up on missing results, and lets held records go.
    pub fn wait(&mut self, time: Duration, take: &mut dyn FnMut(Event<'_>)) {
        let Self { terms, state, alarms, .. } = self;
        let sink = &mut Sink { take, alarms };
        state.runs.iter_mut().for_each(|run| run.wait(time, terms, sink));
        state.silence = state.silence.map(|silence| silence.saturating_add(time));
        let is_open = state.runs.last().is_some_and(|run| !run.is_closed());
        if let Some(longest) = terms.longest_silence()
            && state.silence.take_if(|silence| is_open && *silence > longest).is_some()
        {
            let evidence = format!("not even a heartbeat has come for {longest:?}");
            sink.alarm(AlarmKind::Stalled, Place::at_line(state.line), evidence);
        }
    }

    /// The alarms so far.
    pub fn alarms(&self) -> u64 {
        self.alarms
    }

    /// The latest run of which a result has been accepted.
    pub fn run(&self) -> Option<RunId> {
        self.state.summary.run
    }

    /// Takes the end of the engine's output.
    pub fn finish(self, take: &mut dyn FnMut(Event<'_>)) -> Result<Summary> {
        let Self { terms, mut state, mut alarms, .. } = self;
        let sink = &mut Sink { take, alarms: &mut alarms };
        state.judge_strangers(sink)?;
        state.summary.is_closed &= !state.runs.is_empty();
        match (state.summary.run, terms.settings.run) {
            (None, _) if state.refused.is_none() => ledger::report_cut(false, state.line, &terms, sink),
            (Some(last), Expected::Latest(latest)) if last < latest.run => {
                sink.alarm(AlarmKind::Replayed, Place::at_line(state.line), superseded(last, latest.run));
            }
            _ => {}
        }
        for run in state.runs {
            run.finish(state.line, &terms, &mut state.summary, sink);
        }
        Ok(Summary { alarms, ..state.summary })
    }
}

impl State {
    fn is_plan_in_doubt(&self) -> bool {
        self.runs.is_empty() && self.refused.is_none()
    }

    fn judge_strangers(&mut self, sink: &mut Sink<'_>) -> Result<()> {
        if let [(first, _), rest @ ..] = &self.strangers[..]
            && self.is_plan_in_doubt()
            && rest.iter().all(|(plan, _)| plan == first)
        {
            return Err(Error::WrongPlan);
        }
        self.report_strangers(sink);
        Ok(())
    }

    fn report_strangers(&mut self, sink: &mut Sink<'_>) {
        for (_, line) in self.strangers.drain(..) {
            sink.alarm(AlarmKind::Forged, Place::at_line(line), "it was not sealed with this plan");
        }
    }

    /// Why the results of `run`, which has not come before, are not accepted.
    fn objection_to(&self, run: RunId, settings: &Settings) -> Option<String> {
        let is_other = match (self.summary.run, settings.run) {
            (Some(last), _) => !settings.allow_restarts || run < last,
            (None, Expected::Named(named)) => run != named,
            (None, Expected::Latest(latest)) if run < latest.run && !settings.allow_restarts => {
                return Some(superseded(run, latest.run));
            }
            (None, _) => false,
        };
        is_other.then(|| format!("it is from another run of the sealer, {}", described(run)))
    }

    fn begin(&mut self, keys: RunKeys, now: SystemTime, terms: &Terms<'_>) {
        let (run, summary) = (keys.run, &mut self.summary);
        self.runs.push(Run::new(keys, terms));
        self.restarted_at = self.line;
        (summary.run, summary.started) = (Some(run), Some(UNIX_EPOCH + Duration::from_millis(run.started())));
        (summary.is_current, summary.passed_before) = match terms.settings.run {
            Expected::Named(_) => (true, None),
            Expected::Latest(latest) if latest.run == run => {
                (latest.is_sealed_here, latest.passed_long_before(now))
            }
            _ => (false, None),
        };
        summary.is_current |= terms.settings.max_age.is_some();
    }

    fn open(
        &mut self,
        row: Row<'_>,
        header: Header,
        buffer: &mut [u8],
        now: SystemTime,
        terms: &Terms<'_>,
        sink: &mut Sink<'_>,
    ) {
        let (line, sequence) = (self.line, header.sequence);
        let known = self.runs.iter().rposition(|run| run.keys.run == header.run);
        let new_keys = known.is_none().then(|| terms.plan.secret.keys(header.run));
        let keys = new_keys.as_ref().or(known.map(|index| &self.runs[index].keys));
        let payload = keys.and_then(|keys| postcard::from_bytes::<Payload<'_>>(keys.open(buffer)?).ok());
        let Some(payload) = payload.filter(|payload| payload.fits(terms.plan, sequence)) else {
            return sink.alarm(AlarmKind::Forged, Place::at_line(line), "its opaque field is not authentic");
        };
        self.report_strangers(sink);

        let (place, started) =
            (Place { sequence: Some(sequence), ..Place::at_line(line) }, header.run.started());
        if let Some(keys) = new_keys {
            if let Some(evidence) = self.objection_to(header.run, &terms.settings) {
                if self.refused.replace(header.run) != Some(header.run) {
                    sink.alarm(AlarmKind::Replayed, place, evidence);
                }
                return;
            }
            self.begin(keys, now, terms);
        }
        if let Some(max_age) = terms.settings.max_age {
            let age = Duration::from_millis(
                time::since_1970(now).saturating_sub(started.saturating_add(payload.age)),
            );
            let was_too_old = std::mem::replace(&mut self.is_too_old, age > max_age);
            if self.is_too_old && !was_too_old {
                sink.alarm(
                    AlarmKind::Freshness,
                    place,
                    format!("it was sealed {age:?} ago, and {max_age:?} is allowed"),
                );
            }
        }

        let index = known.unwrap_or(self.runs.len() - 1);
        if self.runs[index].receive(&Opened { line, sequence, row, payload }, terms, &mut self.summary, sink)
        {
            self.silence = Some(Duration::ZERO);
        }
        let has_had_its_time = line - self.restarted_at > terms.settings.reorder as u64;
        if self.runs.len() > if has_had_its_time { 1 } else { 2 } {
            self.runs.remove(0).finish(line, terms, &mut self.summary, sink);
        }
    }
}

fn described(run: RunId) -> String {
    format!("{run}, started at {}", time::show(run.started() as i64))
}

fn superseded(run: RunId, latest: RunId) -> String {
    format!("it is from the run {}, but there is a later one, {}", described(run), described(latest))
}
