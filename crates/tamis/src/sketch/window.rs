use std::collections::BTreeMap;
use std::time::Duration;

use super::Sketch;
use super::parts::check_count;
use crate::file::{Reader, Stored, Writer};
use crate::{Error, Merge, Result};

const MOST_PANES: usize = 1 << 16;

/// Any mergeable structure, over only the recent part of a stream.
///
/// Time is cut into panes, each with its own sketch, and an answer merges the recent ones. It
/// covers the whole span and at most one pane before it. Memory is at most that of `panes + 2`
/// sketches. Times are the caller's, from any origin, and may come out of order.
///
/// ```
/// use std::time::Duration;
/// use tamis::prelude::*;
/// use tamis::sketch::{HyperLogLog, Window};
///
/// let second = Duration::from_secs(1);
/// let mut sources = Window::new(HyperLogLog::new(0.01)?, 60 * second, 6)?;
/// for (time, source) in [(0, "early"), (50, "late")] {
///     if let Some(pane) = sources.at(time * second) {
///         pane.insert(source);
///     }
/// }
/// assert_eq!(sources.summary(59 * second)?.estimate().value, 2.0);
/// assert_eq!(sources.summary(70 * second)?.estimate().value, 1.0);
/// # Ok::<(), tamis::Error>(())
/// ```
#[derive(Clone)]
pub struct Window<S> {
    empty: S,
    pane_nanoseconds: u64,
    /// The whole panes that make up the span.
    panes: u64,
    /// By the number of panes since the origin.
    live: BTreeMap<u64, S>,
}

crate::brief_debug!([S] Window<S>: pane_nanoseconds, panes);

impl<S: Merge + Clone> Window<S> {
    /// A window over `span`, in `panes` copies of `empty`, at most 65,536.
    pub fn new(empty: S, span: Duration, panes: usize) -> Result<Self> {
        check_count("the number of panes", panes, 1..=MOST_PANES)?;
        match u64::try_from(span.as_nanos().div_ceil(panes as u128)) {
            Ok(pane_nanoseconds @ 1..) => {
                Ok(Self { empty, pane_nanoseconds, panes: panes as u64, live: BTreeMap::new() })
            }
            _ => Err(Error::InvalidSetting(
                "a pane must be longer than zero and shorter than 584 years".into(),
            )),
        }
    }

    /// The time that an answer covers at least.
    pub fn span(&self) -> Duration {
        Duration::from_nanos(self.pane_nanoseconds) * self.panes as u32
    }

    /// The number of panes in the span.
    pub fn panes(&self) -> usize {
        self.panes as usize
    }

    /// The sketch for what happens at `time`, or `None` if the window has moved past it.
    pub fn at(&mut self, time: Duration) -> Option<&mut S> {
        let pane = self.pane_of(time);
        self.expire(pane);
        (pane >= self.oldest_live()).then(|| self.live.entry(pane).or_insert_with(|| self.empty.clone()))
    }

    /// One sketch of the span that ends at `now`. It fails only if a pane was replaced by a sketch
    /// of another seed or shape.
    pub fn summary(&self, now: Duration) -> Result<S> {
        let last = self.pane_of(now);
        let mut summary = self.empty.clone();
        self.live
            .range(last.saturating_sub(self.panes)..=last)
            .try_for_each(|(_, pane)| summary.merge(pane))?;
        Ok(summary)
    }

    fn pane_of(&self, time: Duration) -> u64 {
        (time.as_nanos() / u128::from(self.pane_nanoseconds)).try_into().unwrap_or(u64::MAX)
    }

    fn oldest_live(&self) -> u64 {
        self.live.last_key_value().map_or(0, |(newest, _)| newest.saturating_sub(self.panes))
    }

    fn expire(&mut self, newest: u64) {
        while let Some(oldest) =
            self.live.first_entry().filter(|old| *old.key() < newest.saturating_sub(self.panes))
        {
            oldest.remove();
        }
    }
}

impl<S: Sketch> Sketch for Window<S> {
    fn clear(&mut self) {
        self.live.clear();
    }

    fn size_in_bytes(&self) -> usize {
        self.live.values().chain([&self.empty]).map(S::size_in_bytes).sum()
    }
}

impl<S: Merge + Clone> Merge for Window<S> {
    fn merge(&mut self, other: &Self) -> Result<()> {
        // On a copy, so that a refusal of any pane changes nothing.
        let mut merged = self.clone();
        merged.empty.merge(&other.empty)?;
        if (self.pane_nanoseconds, self.panes) != (other.pane_nanoseconds, other.panes) {
            return Err(Error::ShapeMismatch);
        }
        for (&number, pane) in &other.live {
            merged.expire(number);
            if number >= merged.oldest_live() {
                merged.live.entry(number).or_insert_with(|| self.empty.clone()).merge(pane)?;
            }
        }
        *self = merged;
        Ok(())
    }
}

impl<S: Stored> Stored for Window<S> {
    const KIND: &'static str = "sketch-window";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.text(S::KIND);
        writer.u64(self.pane_nanoseconds);
        writer.u64(self.panes);
        self.empty.write_fields(writer);
        writer.usize(self.live.len());
        for (&number, pane) in &self.live {
            writer.u64(number);
            pane.write_fields(writer);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> Result<Self> {
        let kind = reader.text()?;
        if kind != S::KIND {
            let found = kind.chars().take(24).flat_map(char::escape_default).collect();
            return Err(Error::WrongKind { expected: S::KIND, found });
        }
        let (pane_nanoseconds, panes, empty) = (reader.u64()?, reader.u64()?, S::read_fields(reader)?);
        let count = reader.u64()?;
        let is_sound = pane_nanoseconds > 0 && (1..=MOST_PANES as u64).contains(&panes) && count <= panes + 1;
        reader.check(is_sound, "the window's shape is impossible")?;
        let live = (0..count).map(|_| Ok((reader.u64()?, S::read_fields(reader)?))).collect::<Result<_>>()?;
        Ok(Self { empty, pane_nanoseconds, panes, live })
    }
}
