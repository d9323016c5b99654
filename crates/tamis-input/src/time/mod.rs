//! Moments in time, as logs, exports and people write them.
//!
//! [`parse`] reads a text that must be one moment. A [`Calendar`] finds the time in a record.
//!
//! ```
//! use tamis_input::time;
//!
//! assert_eq!(time::parse("2017-03-06T04:00:00+01:00")?, time::parse("1488769200000")?);
//! assert_eq!(time::parse("03/06/2017 03:00"), Err(time::Error::DayOrMonth));
//! # Ok::<(), time::Error>(())
//! ```

mod calendar;
mod heading;
mod json;
pub mod moments;
mod spelling;
mod zone;

pub use calendar::{Calendar, RecordTime};
#[doc(hidden)]
pub use calendar::{DatedRecord, DatedRecords};
pub use heading::Heading;
pub use zone::{UnknownZone, Zone};

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};

const BILLION: u128 = 1_000_000_000;
/// In seconds the year 5138, and in milliseconds 1973.
const MOST_SECONDS: u128 = 100_000_000_000;
const ADVICE: &str = "write times as 2024-05-01T12:00:00Z, or as seconds since 1970";

/// Why a text is not one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The year does not come first, as in `03/06/2017`.
    #[error("either the day or the month could come first; {ADVICE}")]
    DayOrMonth,
    /// The year lacks its century, as in `6-Mar-17`.
    #[error("its year does not have four digits; {ADVICE}")]
    ShortYear,
    /// It is only a date.
    #[error("it has no time of day; {ADVICE}")]
    NoTimeOfDay,
    /// Its zone is a name such as `IST`, which several zones have.
    #[error("its zone is not UTC or an offset such as +01:00; {ADVICE}")]
    Zone,
    /// It is digits such as `20170306`.
    #[error("it could be a date or a count since 1970; {ADVICE}")]
    DateOrCount,
    /// It is a number such as `1,500`.
    #[error("its comma could mark thousands or a fraction; {ADVICE}")]
    ThousandsOrFraction,
    /// It is no time in any spelling.
    #[error("it is not a time; {ADVICE}")]
    NotATime,
}

/// The moment that `text` gives as a [date and time](parse_date), or as a count since 1970. A
/// count's size tells whether it is of seconds, milliseconds, microseconds or nanoseconds.
pub fn parse(text: &str) -> Result<DateTime<Utc>, Error> {
    let text = text.trim();
    let Some(mut billionths) = count_in_billionths(text)? else { return parse_date(text) };
    if is_date_without_punctuation(text) {
        return Err(Error::DateOrCount);
    }
    for _ in 0..3 {
        billionths /= if billionths >= MOST_SECONDS * BILLION { 1000 } else { 1 };
    }
    let (seconds, nanoseconds) = (billionths / BILLION, (billionths % BILLION) as u32);
    let moment = (seconds < MOST_SECONDS).then(|| DateTime::from_timestamp(seconds as i64, nanoseconds));
    moment.flatten().ok_or(Error::NotATime)
}

/// The moment that `text` gives as a date and a time of day. Without a zone it is in UTC.
pub fn parse_date(text: &str) -> Result<DateTime<Utc>, Error> {
    let (local, zone) = split(text.trim())?;
    let offset = offset(zone.trim_start()).ok_or(Error::Zone)?;
    Ok(local.checked_sub_offset(offset).ok_or(Error::NotATime)?.and_utc())
}

/// The date and time of day that `text` starts with, and the zone or whatever else follows.
#[doc(hidden)]
pub fn split(text: &str) -> Result<(NaiveDateTime, &str), Error> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let form = match (digits, text.as_bytes().get(digits)) {
        (4, Some(b'-')) => "%Y-%m-%d",
        (4, Some(b'/')) => "%Y/%m/%d",
        (4, Some(b'.')) => "%Y.%m.%d",
        (1 | 2, Some(b'-' | b'/' | b'.')) if text[digits + 1..].starts_with(char::is_numeric) => {
            return Err(Error::DayOrMonth);
        }
        (1 | 2, Some(b'-')) => "%d-%B-%Y",
        (1 | 2, _) => "%d %B %Y",
        (0, _) => "%B %d, %Y",
        _ => return Err(Error::NotATime),
    };
    let (date, rest) = NaiveDate::parse_and_remainder(text, form).map_err(|_| Error::NotATime)?;
    if digits != 4 && date.year() < 1000 {
        return Err(Error::ShortYear);
    }
    let rest = rest.strip_prefix(['T', 't', ' ']).ok_or(Error::NoTimeOfDay)?;
    let forms = ["%I:%M:%S%.f %p", "%I:%M %p", "%T%.f", "%R"];
    let forms = if rest.contains(['M', 'm']) { &forms[..] } else { &forms[2..] };
    let time = forms.iter().find_map(|form| NaiveTime::parse_and_remainder(rest, form).ok());
    let time = time.filter(|(_, rest)| !rest.starts_with(':'));
    time.map(|(time, rest)| (date.and_time(time), rest)).ok_or(Error::NotATime)
}

fn offset(zone: &str) -> Option<FixedOffset> {
    if ["", "Z", "UTC", "GMT"].iter().any(|name| zone.eq_ignore_ascii_case(name)) {
        return FixedOffset::east_opt(0);
    }
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, zone, StrftimeItems::new("%#z")).ok()?;
    parsed.to_fixed_offset().ok()
}

/// `None` if `text` is not a number of 0 or more.
fn count_in_billionths(text: &str) -> Result<Option<u128>, Error> {
    if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        return Ok(u64::from_str_radix(digits, 16).ok().map(|count| u128::from(count) * BILLION));
    }
    // A point or comma that comes once is the decimal one. Any other mark sets thousands apart.
    let point = text.rfind(['.', ',']).filter(|&at| !text[..at].contains(&text[at..=at]));
    let (whole, fraction) = point.map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
    let groups = || whole.split(['.', ',', ' ', '_', '\'', '\u{a0}', '\u{202f}']);
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_plain = groups().skip(1).all(|group| group.len() == 3) && is_digits(fraction);
    let Some(count) = groups().collect::<String>().parse::<u64>().ok().filter(|_| is_plain) else {
        let real = text.replace(',', ".").parse().ok().filter(|real: &f64| (0.0..1e20).contains(real));
        let billionths = |real: f64| real as u128 * BILLION + (real.fract() * 1e9).round() as u128;
        return Ok(real.map(billionths));
    };
    if text[whole.len()..].starts_with(',') && fraction.len() == 3 && (1..1000).contains(&count) {
        return Err(Error::ThousandsOrFraction);
    }
    let digits = fraction.bytes().map(|digit| digit - b'0').chain(std::iter::repeat(0)).take(9);
    Ok(Some(digits.fold(count.into(), |sum: u128, digit| 10 * sum + u128::from(digit))))
}

fn is_date_without_punctuation(text: &str) -> bool {
    (text.starts_with("19") || text.starts_with("20"))
        && match text.len() {
            8 => NaiveDate::parse_from_str(text, "%Y%m%d").is_ok(),
            14 => NaiveDateTime::parse_from_str(text, "%Y%m%d%H%M%S").is_ok(),
            _ => false,
        }
}
