//! The time of a record.

use std::cell::OnceCell;

use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, TimeDelta, Utc};

use super::spelling::{Date, Order, Spelling};
use super::{Heading, Zone};
use crate::lines;

/// How much later than its file a record may seem to be, through a wrong zone or clock.
const SLACK: TimeDelta = TimeDelta::days(2);

const FIRST: DateTime<Utc> = DateTime::from_timestamp_nanos(1_000_000_000);

/// Finds the times of records, and supplies the zone and the year that they leave out.
///
/// A line's time is the first that it spells out, or a count since 1970 that starts it or is named as
/// a time. In JSON and tables, the names of the fields say which time is the record's own.
///
/// ```
/// use tamis_input::time::{self, Calendar};
///
/// let calendar = Calendar::new("-05:00".parse()?, time::parse("2024-01-02T12:00:00Z")?);
/// let found = calendar.time_of(b"Dec 31 18:30:00 gate sshd[7]: Connection closed").unwrap();
/// assert_eq!(found.time, time::parse("2023-12-31T23:30:00Z")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Calendar {
    zone: Zone,
    /// The last moment that a record with no year can be of.
    latest: DateTime<Utc>,
}

/// When a record says that it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordTime {
    /// The moment.
    pub time: DateTime<Utc>,
    /// Whether the record names no zone, so that the calendar's was used.
    pub is_zone_assumed: bool,
    /// Whether it names no year.
    pub is_year_assumed: bool,
    /// The offset after the time, if that stands in free text and not in a field.
    pub end: Option<usize>,
}

impl Calendar {
    /// Times that name no zone are in `zone`. Those that name no year are in the last one that does not
    /// put them after `written`, which is when their file was last changed.
    pub fn new(zone: Zone, written: DateTime<Utc>) -> Self {
        Self { zone, latest: written.checked_add_signed(SLACK).unwrap_or(written) }
    }

    /// The time of one record, from nothing but its own text.
    pub fn time_of(&self, record: &[u8]) -> Option<RecordTime> {
        self.records(record, Heading::default()).next()?.time
    }

    /// Each record of `block` with its time. A line of mail has that of its message, and a date such as
    /// `03/06/2017` is read in the order that other lines prove.
    #[doc(hidden)]
    pub fn records<'a>(&self, block: &'a [u8], heading: Heading) -> DatedRecords<'a> {
        DatedRecords { calendar: self.clone(), block, heading, start: 0, order: OnceCell::new() }
    }

    fn settle(&self, spelling: Spelling, order: impl FnOnce() -> Option<Order>) -> Option<RecordTime> {
        let (date, time, seconds_east) = match spelling {
            Spelling::Clock { date, time, seconds_east } => (date, time, seconds_east),
            Spelling::Count(time) => {
                return Some(RecordTime { time, is_zone_assumed: false, is_year_assumed: false, end: None });
            }
        };
        let on = |year: u32, month, day| {
            let local = NaiveDate::from_ymd_opt(year as i32, month, day)?.and_time(time);
            let seconds_east = seconds_east.or_else(|| self.zone.seconds_east(local))?;
            // Programs write the first day of their epoch, or the last of 9999, where they have no time.
            let is_real = |time: &DateTime<Utc>| *time >= FIRST && time.year() < 9999;
            Some(local.checked_sub_offset(FixedOffset::east_opt(seconds_east)?)?.and_utc()).filter(is_real)
        };
        let time = match date {
            Date::Whole { year, month, day } => on(year, month, day)?,
            Date::WithoutYear { month, day } => {
                let latest = self.latest;
                // Eight years may pass between two 29ths of February.
                let years = (0..=8).filter_map(|back| u32::try_from(latest.year() - back).ok());
                years.filter_map(|year| on(year, month, day)).find(|time| *time <= latest)?
            }
            Date::YearLast { numbers: [first, second], year, .. } if first == second => {
                on(year, first, second)?
            }
            Date::YearLast { numbers: [first, second], year, habit } => {
                match spelling.proven_order().or_else(order).or(habit)? {
                    Order::DayFirst => on(year, second, first)?,
                    Order::MonthFirst => on(year, first, second)?,
                }
            }
        };
        let is_year_assumed = matches!(date, Date::WithoutYear { .. });
        Some(RecordTime { time, is_zone_assumed: seconds_east.is_none(), is_year_assumed, end: None })
    }
}

/// A line of a block, and its time.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DatedRecord<'a> {
    /// Its offset in the block.
    pub start: usize,
    /// Its bytes without the newline.
    pub text: &'a [u8],
    /// `None` if it has no time, or one that could be read in two ways.
    pub time: Option<RecordTime>,
}

/// The records of one block, from [`Calendar::records`].
pub struct DatedRecords<'a> {
    calendar: Calendar,
    block: &'a [u8],
    heading: Heading,
    start: usize,
    /// That of day and month, which is looked for only if a record needs it.
    order: OnceCell<Option<Order>>,
}

impl std::fmt::Debug for DatedRecords<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DatedRecords").field("start", &self.start).finish_non_exhaustive()
    }
}

impl DatedRecords<'_> {
    /// The heading of the record that was given last.
    pub fn heading(&self) -> &Heading {
        &self.heading
    }
}

impl<'a> Iterator for DatedRecords<'a> {
    type Item = DatedRecord<'a>;

    fn next(&mut self) -> Option<DatedRecord<'a>> {
        let (start, rest) = (self.start, self.block.get(self.start..).filter(|rest| !rest.is_empty())?);
        let first_end = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let text = &rest[..memchr::memchr(b'\n', &rest[first_end..]).map_or(rest.len(), |at| first_end + at)];
        // What follows a bare carriage return may be further records, of other times.
        let is_one = text[first_end..].trim_ascii().is_empty();
        self.start += text.len() + 1;
        self.heading.arrive_at(self.block, start);

        let find_order = || lines(self.block).find_map(|line| self.heading.time_of(line)?.0.proven_order());
        let time = self.heading.time_of(text).filter(|_| is_one).and_then(|(spelling, end)| {
            Some(RecordTime {
                end,
                ..self.calendar.settle(spelling, || *self.order.get_or_init(find_order))?
            })
        });
        Some(DatedRecord { start, text, time })
    }
}
