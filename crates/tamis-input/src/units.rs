//! Counts, sizes, rates and durations as people write them, in flags, settings and rules.
//!
//! ```
//! use std::time::Duration;
//! use tamis_input::units;
//!
//! assert_eq!(units::count("1.5M"), Ok(1_500_000u64));
//! assert_eq!(units::size("64M"), Ok(64u64 << 20));
//! assert_eq!(units::rate("1%"), Ok(0.01));
//! assert_eq!(units::duration("1m 30s"), Ok(Duration::from_secs(90)));
//! ```

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use parse_size::Config;

/// What was expected in place of the text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnitError(String);

type Result<T> = std::result::Result<T, UnitError>;

/// So many records, or so long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Extent {
    /// A number of records.
    Records(u64),
    /// A length of time.
    Time(Duration),
}

/// `5000`, `20k`, `1.5M` or `1e6`. Units are powers of 1,000.
pub fn count<T: TryFrom<u64>>(text: &str) -> Result<T> {
    // `1.5k` is whole, and `1.5` is a slip.
    let is_fraction = text.trim().parse::<f64>().is_ok_and(|number| number.fract() != 0.0);
    let count = scaled(text, Config::new()).filter(|_| !is_fraction);
    narrow(count.ok_or_else(|| error("expected a whole number such as 5000, 20k or 1.5M"))?)
}

/// A [`count`] of at least 1.
#[doc(hidden)]
pub fn positive_count<T: TryFrom<u64>>(text: &str) -> Result<T> {
    match count(text) {
        Ok(count @ 1..) => narrow(count),
        _ => Err(error("expected a whole number of at least 1, such as 5000, 20k or 1.5M")),
    }
}

/// Bytes: `4096`, `512KiB`, `16M` or `1.5g`. As in GNU's tools, `M` and `MiB` are 2^20, and `MB` is 10^6.
pub fn size<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let units = if text.trim().ends_with(['b', 'B']) { Config::new() } else { Config::new().with_binary() };
    narrow(scaled(text, units).ok_or_else(|| error("expected a size such as 512K, 64M or 2G"))?)
}

/// From 0 to 1: `0.02`, `2e-2` or `2%`.
pub fn share(text: &str) -> Result<f64> {
    let (number, scale) = text.trim().strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / scale);
    // `abs` is for `-0`.
    let share = share.filter(|share| (0.0..=1.0).contains(share)).map(f64::abs);
    share.ok_or_else(|| error("a share is from 0 to 1, such as 0.02 or 2%"))
}

/// A [`share`] that is neither 0 nor 1.
pub fn rate(text: &str) -> Result<f64> {
    let rate = share(text).ok().filter(|&rate| rate > 0.0 && rate < 1.0);
    rate.ok_or_else(|| error("a rate is above 0 and below 1, such as 0.001, 1e-6 or 1%"))
}

/// `500ms`, `30s`, `1h 30m`, `7d`, or plain seconds such as `2.5`.
pub fn duration(text: &str) -> Result<Duration> {
    let text = text.trim();
    // `humantime` panics on a sum of just 2^64 seconds, which so few digits cannot reach.
    let is_short =
        text.len() <= 256 && text.split(char::is_alphabetic).all(|number| number.trim().len() <= 10);
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => is_short.then(|| humantime::parse_duration(text).ok()).flatten(),
    };
    duration.ok_or_else(|| error("expected seconds, or a time such as 500ms, 30s, 10m or 2h"))
}

/// A [`count`] of records, or a [`duration`] with its unit. `10m` is minutes, and `10M` is millions.
#[doc(hidden)]
pub fn extent(text: &str) -> Result<Extent> {
    let text = text.trim();
    let extent = match count(text) {
        Ok(records) if !text.ends_with('m') => Some(Extent::Records(records)),
        _ => duration(text).ok().filter(|_| text.ends_with(char::is_alphabetic)).map(Extent::Time),
    };
    extent
        .ok_or_else(|| error("expected a number such as 5000 or 1M, or a time such as 500ms, 30s, 10m or 2h"))
}

/// `parse`, refusing what is out of `range`. The refusal says that it expected `what`.
#[doc(hidden)]
pub fn within<T: PartialOrd + Clone>(
    parse: fn(&str) -> Result<T>,
    range: RangeInclusive<T>,
    what: impl Display,
) -> impl Fn(&str) -> Result<T> + Clone {
    let refusal = UnitError(format!("expected {what}"));
    move |text| Some(parse(text)?).filter(|value| range.contains(value)).ok_or_else(|| refusal.clone())
}

fn scaled(text: &str, units: Config) -> Option<u64> {
    /// Those of the largest count. With more, the crate's rounding can overflow.
    const MOST_DIGITS: usize = 20;
    let text = text.trim();
    let text = text.strip_prefix('+').unwrap_or(text);
    let zero = if text.starts_with('.') { "0" } else { "" };
    let is_short = text.bytes().filter(u8::is_ascii_digit).count() <= MOST_DIGITS;
    is_short.then(|| units.parse_size(format!("{zero}{text}")).ok())?
}

fn narrow<T: TryFrom<u64>>(number: u64) -> Result<T> {
    number.try_into().map_err(|_| error("the number is too large"))
}

fn error(message: &str) -> UnitError {
    UnitError(message.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_decimal_and_whole() {
        for text in
            ["1500000", "+1500000", "1_500_000", "1.5M", "1.5m", " 1500 k ", "1.5e6", ".0015G", "1500000.0"]
        {
            assert_eq!(count(text), Ok(1_500_000u64), "{text}");
        }
        assert_eq!(count("18446744073709551615"), Ok(u64::MAX));
        for text in ["", "k", "-1", "1.5", "1e-3", "1%", "30s", "nan", "inf", "1,000", "1e30"] {
            assert!(count::<u64>(text).is_err(), "{text}");
        }
        assert!(count::<u64>("184467440737095516159").is_err());
        assert!(count::<u16>("66k").is_err());
        assert!(positive_count::<u64>("0").is_err());
    }

    #[test]
    fn sizes_are_binary_unless_they_end_in_b() {
        for (text, bytes) in
            [("4096", 4096u64), ("2k", 2048), ("2KiB", 2048), ("2kB ", 2000), ("1.5G", 3 << 29)]
        {
            assert_eq!(size(text), Ok(bytes), "{text}");
        }
    }

    #[test]
    fn only_a_share_may_be_none_or_all() {
        for text in ["0.01", "1e-2", "1%", "1 %"] {
            assert_eq!((rate(text), share(text)), (Ok(0.01), Ok(0.01)), "{text}");
        }
        for (text, value) in [("0", 0.0), ("0%", 0.0), ("1", 1.0), ("100%", 1.0)] {
            assert_eq!((rate(text).ok(), share(text)), (None, Ok(value)), "{text}");
        }
        for text in ["", "%", "2", "101%", "-1%", "nan", "1%%"] {
            assert!(share(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_have_units_or_are_seconds() {
        for text in ["90", " 90.0 ", "9e1", "90s", "90000ms", "1m 30s", "1m30s", "1.5min"] {
            assert_eq!(duration(text), Ok(Duration::from_secs(90)), "{text}");
        }
        for text in ["", "-1", "nan", "inf", "1e99", "soon", "5k"] {
            assert!(duration(text).is_err(), "{text}");
        }
        assert!(duration("18446744073709551615s 1000000000ns").is_err());
    }

    #[test]
    fn the_case_of_m_tells_minutes_from_millions() {
        assert_eq!(extent("10m"), Ok(Extent::Time(Duration::from_secs(600))));
        assert_eq!(extent("10M"), Ok(Extent::Records(10_000_000)));
        assert_eq!(extent("10"), Ok(Extent::Records(10)));
        assert!(extent("0.5").is_err());
    }
}
