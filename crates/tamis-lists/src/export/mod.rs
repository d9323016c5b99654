//! Writing entries in other tools' formats.

mod dns;
mod parts;
mod stix;
mod tables;

use std::io::{self, Write};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::indicator::key::Key;
use crate::matcher::Extent;
use crate::{Context, Counts, Entry, IndicatorType, Matcher};

/// The formats in which entries can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExportFormat {
    /// One indicator a line.
    Plain,
    /// A hosts file.
    Hosts,
    /// A response policy zone.
    Rpz,
    /// Unbound's local zones.
    Unbound,
    /// Two sets of nftables.
    Nft,
    /// A Zeek intelligence file.
    Zeek,
    /// A Suricata dataset, which has one type.
    Suricata,
    /// A STIX 2.1 bundle.
    Stix,
    /// A table with each entry's context.
    Csv,
}

/// What was written, and what the format could not say.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// The entries that were written.
    pub written: Counts,
    /// Those that were left out.
    pub left_out: Counts,
    /// The exceptions and allowed entries that lie inside a written entry, which covers them again.
    pub exceptions_lost: u64,
}

impl ExportFormat {
    /// Each format's name.
    #[doc(hidden)]
    pub const NAMES: [&str; 9] =
        ["plain", "hosts", "rpz", "unbound", "nft", "zeek", "suricata", "stix", "csv"];
    const ALL: [Self; 9] = [
        Self::Plain,
        Self::Hosts,
        Self::Rpz,
        Self::Unbound,
        Self::Nft,
        Self::Zeek,
        Self::Suricata,
        Self::Stix,
        Self::Csv,
    ];

    /// Writes the [entries](Matcher::entries) of `matcher` that have one of `types`, or with none all.
    ///
    /// ```
    /// use tamis_lists::{Builder, ExportFormat, Matcher};
    ///
    /// let (mut builder, mut matcher, mut hosts) = (Builder::new(), Matcher::new(), Vec::new());
    /// builder.read("feed", b"Bad.Example\nhttp://site.example/kit\n")?;
    /// matcher.add(builder.build()?);
    /// let exported = ExportFormat::Hosts.write(&matcher, &[], &mut hosts)?;
    /// assert_eq!((&hosts[..], exported.left_out.total()), (&b"0.0.0.0 bad.example\n"[..], 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write(
        self,
        matcher: &Matcher,
        types: &[IndicatorType],
        output: &mut dyn Write,
    ) -> io::Result<Exported> {
        let (mut entries, mut exported) = (matcher.entries(), Exported::default());
        entries.retain(|entry| types.is_empty() || types.contains(&entry.indicator_type));
        let dataset = entries.iter().filter_map(|entry| dataset(entry.indicator_type)).min();
        entries.retain(|entry| {
            let can_say = self.can_say(matcher, entry, dataset);
            if can_say { &mut exported.written } else { &mut exported.left_out }.add(entry.indicator_type);
            can_say
        });
        let holes = matcher.holes(&entries);
        let is_lost = |hole: &&Vec<u8>| match Key::parse(hole) {
            Key::Address(_) | Key::Range(_) => false,
            Key::Domain(_) => !matches!(self, Self::Hosts | Self::Rpz | Self::Unbound),
            _ => true,
        };
        exported.exceptions_lost = holes.iter().filter(is_lost).count() as u64;

        let entries = parts::without_holes(matcher, entries, !matches!(self, Self::Plain | Self::Csv));
        let mut each = |line: &dyn Fn(&Entry<'_>) -> String| {
            entries.iter().try_for_each(|entry| writeln!(output, "{}", line(entry)))
        };
        match self {
            Self::Plain => each(&|entry| entry.to_string())?,
            Self::Hosts => each(&|entry| format!("0.0.0.0 {entry}"))?,
            Self::Suricata => each(&|entry| match entry.indicator_type {
                IndicatorType::Domain | IndicatorType::Email => STANDARD.encode(&entry.indicator),
                _ => entry.indicator.clone(),
            })?,
            Self::Rpz => dns::write_zone(matcher, &entries, &holes, output)?,
            Self::Unbound => {
                exported.exceptions_lost += dns::write_unbound(matcher, &entries, &holes, output)?
            }
            Self::Nft => write_sets(&entries, output)?,
            Self::Zeek => tables::write_zeek(&entries, output)?,
            Self::Csv => tables::write_csv(&entries, output)?,
            Self::Stix => stix::write(&entries, output)?,
        }
        Ok(exported)
    }

    fn can_say(self, matcher: &Matcher, entry: &Entry<'_>, wanted_dataset: Option<u8>) -> bool {
        match (self, Key::parse(&entry.key)) {
            (Self::Rpz | Self::Unbound, Key::Domain(name)) => dns::can_name(name),
            // Other formats have neither a whole top-level domain, nor subdomains without their domain.
            (_, Key::Domain(name)) if !name.contains(&b'.') || !matcher.lists_name(name, Extent::Itself) => {
                false
            }
            (Self::Hosts, key) => matches!(key, Key::Domain(_)),
            (Self::Rpz | Self::Nft, key) => key.to_range().is_some(),
            (Self::Unbound, _) => false,
            (Self::Suricata, _) => {
                dataset(entry.indicator_type).is_some_and(|dataset| Some(dataset) == wanted_dataset)
            }
            _ => !entry.is_wildcard(),
        }
    }
}

impl FromStr for ExportFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let index = Self::NAMES.iter().position(|known| known.eq_ignore_ascii_case(name));
        index
            .map(|index| Self::ALL[index])
            .ok_or_else(|| format!("expected one of {}", Self::NAMES.join(", ")))
    }
}

/// A number for the type of dataset that holds such entries. The lowest that has any is written.
fn dataset(indicator_type: IndicatorType) -> Option<u8> {
    match indicator_type {
        IndicatorType::Domain => Some(0),
        IndicatorType::Ipv4 | IndicatorType::Ipv6 => Some(1),
        IndicatorType::Sha256 => Some(2),
        IndicatorType::Md5 => Some(3),
        IndicatorType::Email => Some(4),
        IndicatorType::Url | IndicatorType::Range | IndicatorType::Sha1 => None,
    }
}

/// Loading it again replaces the sets' elements, and leaves the rules that use them.
fn write_sets(entries: &[Entry<'_>], output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, "add table inet tamis")?;
    for (set, is_ipv4) in [("ipv4", true), ("ipv6", false)] {
        writeln!(
            output,
            "add set inet tamis listed_{set} {{ type {set}_addr; flags interval; auto-merge; }}"
        )?;
        writeln!(output, "flush set inet tamis listed_{set}")?;
        let is_of_family = |entry: &&Entry<'_>| {
            Key::parse(&entry.key).to_range().is_some_and(|range| range.first.is_ipv4() == is_ipv4)
        };
        let mut elements = entries.iter().filter(is_of_family).peekable();
        if elements.peek().is_some() {
            writeln!(output, "add element inet tamis listed_{set} {{")?;
            elements.try_for_each(|entry| writeln!(output, "\t{entry},"))?;
            writeln!(output, "}}")?;
        }
    }
    Ok(())
}

/// What all of an entry's lists say, as one, with their names in `list`.
fn merged<'a>(entry: &Entry<'a>) -> Context<'a> {
    let mut all = entry.context.first().cloned().unwrap_or_default();
    entry.context.iter().skip(1).for_each(|other| all.merge(other.clone()));
    all.list = entry.context.iter().map(|context| &*context.list).collect::<Vec<_>>().join(",").into();
    all
}
