//! A report as a file, and the words that its formats share.

mod csv;
mod html;
mod markdown;

use std::io::{self, Write};
use std::path::Path;

use chrono::{DateTime, SecondsFormat, Utc};
use tamis_lists::{Context, defang};

use super::findings::MOST_INDICATORS;
use super::{Finding, LeftOut, Report, Sample, Scanned, page};

const TITLE: &str = "Scan report";

/// A form in which a report is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One page that works offline, with indicators defanged.
    Html,
    /// For a ticket, with indicators defanged.
    Markdown,
    /// A row for each indicator, of which a spreadsheet runs no cell.
    Csv,
    /// One object.
    Json,
}

impl Format {
    /// The one that the ending of `path` names.
    pub fn of_name(path: &Path) -> Option<Self> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "html" | "htm" => Some(Self::Html),
            "md" | "markdown" => Some(Self::Markdown),
            "csv" => Some(Self::Csv),
            "json" => Some(Self::Json),
            _ => None,
        }
    }

    /// Whether `head`, the first kilobyte of a file, starts a report in this format.
    #[doc(hidden)]
    pub fn is_start_of_report(self, head: &[u8]) -> bool {
        let start = match self {
            Self::Html => page::start(TITLE),
            Self::Markdown => markdown::start(),
            Self::Csv => csv::COLUMNS.join(","),
            Self::Json => r#"{"report":"scan","#.into(),
        };
        // An editor may have changed the ends of lines, or added a byte-order mark.
        let is_plain = |byte: &u8| byte.is_ascii_graphic();
        let mut head = head.iter().copied().filter(is_plain);
        start.bytes().filter(is_plain).all(|byte| head.next() == Some(byte))
    }
}

impl Report {
    /// Writes it to `output`, which should have a buffer.
    ///
    /// # Errors
    /// If `output` fails.
    pub fn write(&self, format: Format, output: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Html => html::write(self, output),
            Format::Markdown => markdown::write(self, output),
            Format::Csv => csv::write(self, output),
            Format::Json => {
                serde_json::to_writer_pretty(&mut *output, self)?;
                writeln!(output)
            }
        }
    }

    /// One sentence on what was scanned.
    fn overview(&self) -> String {
        let scanned = &self.scanned;
        let logs = counted(self.sources.len() as u64 + self.left_out.sources, "log");
        let times = match scanned.period.first.zip(scanned.period.last) {
            Some((first, last)) => format!("from {} to {}", to_second(first), to_second(last)),
            None => "with no times".into(),
        };
        format!("Scanned {logs}: {} in {}, {times}.", counted(scanned.records, "record"), size(scanned.bytes))
    }

    /// Sentences on how times were read.
    fn remarks_on_times(&self) -> String {
        let scanned = &self.scanned;
        let remarks = [
            (true, "Times are shown in UTC.".into()),
            (scanned.is_zone_assumed, format!("Those that name no zone were read as {}.", self.timezone)),
            (scanned.is_year_assumed, "Those that name no year were given one by their file's date.".into()),
            (scanned.undated > 0, format!("No time was found on {}.", counted(scanned.undated, "record"))),
        ];
        remarks
            .into_iter()
            .filter_map(|(holds, remark)| holds.then_some(remark))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// What stands in the place of an empty table of indicators.
    fn without_findings(&self) -> &'static str {
        if self.unread.is_empty() {
            "No listed indicator was found."
        } else {
            "None was found in what could be read."
        }
    }
}

/// Sentences on what a report has no room for.
pub(super) fn cuts(left_out: LeftOut, findings: &[Finding]) -> Vec<String> {
    let those = |has_more: fn(&&Finding) -> bool| findings.iter().filter(has_more).count() as u64;
    let indicators = format!(
        "Only the {} indicators that matter most are named. The others had",
        grouped(MOST_INDICATORS as u64)
    );
    let cuts = [
        (&*indicators, left_out.hits, "hit"),
        ("Not all hosts are named for", those(|finding| finding.has_more_hosts), "indicator"),
        ("Not all files are named for", those(|finding| finding.has_more_files), "indicator"),
        ("Scanned and counted, but not named:", left_out.sources, "log"),
        ("Also unread, and not named:", left_out.unread, "item"),
    ];
    let made = cuts.into_iter().filter(|(_, count, _)| *count > 0);
    made.map(|(start, count, noun)| format!("{start} {}.", counted(count, noun))).collect()
}

impl Finding {
    /// Its type, and whether it may be a filter's mistake.
    fn kind(&self) -> String {
        format!("{}{}", self.indicator_type, if self.is_possible { ", possible" } else { "" })
    }

    /// What its lists call it, each once.
    fn threats(&self) -> Vec<&str> {
        let mut threats = Vec::new();
        for threat in self.context.iter().filter_map(|context| context.threat.as_deref()) {
            threats.extend(Some(threat).filter(|threat| !threats.contains(threat)));
        }
        threats
    }

    fn host_count(&self) -> String {
        format!("{}{}", grouped(self.hosts.len() as u64), if self.has_more_hosts { "+" } else { "" })
    }

    /// A record or a list's remark, in which nothing can be followed: neither this indicator nor any other.
    fn defanged(&self, text: &str) -> String {
        let is_of_name = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        let mut defanged = String::with_capacity(text.len());
        for piece in text.split_inclusive(|character| !is_of_name(character)) {
            let word = piece.trim_end_matches(|character| !is_of_name(character) || character == '.');
            let is_scheme =
                piece.ends_with(':') && ["http", "https"].iter().any(|it| it.eq_ignore_ascii_case(word));
            match word.rsplit_once('.') {
                Some((_, last)) if is_top_level(last) || word.matches('.').count() >= 3 => {
                    defanged.push_str(&word.replace('.', "[.]"));
                }
                _ if is_scheme => defanged.extend(["hxxp", &word[4..]]),
                _ => defanged.push_str(word),
            }
            defanged.push_str(&piece[word.len()..]);
        }
        defanged.replace(&self.indicator, &defang(&self.indicator))
    }
}

/// Whether a name could end in `label`, as a fraction or Zeek's `id.orig_h` could not.
fn is_top_level(label: &str) -> bool {
    label.len() >= 2 && label.starts_with(char::is_alphabetic) && !label.contains('_')
}

/// What one list says, without its name: `threat: Emotet; confidence: 90`.
fn remarks(context: &Context<'_>) -> String {
    let remarks = [
        ("threat", context.threat.as_deref().map(String::from)),
        ("confidence", context.confidence.map(|confidence| confidence.to_string())),
        ("first seen", context.first_seen.map(to_second)),
        ("last seen", context.last_seen.map(to_second)),
        ("expires", context.expires.map(to_second)),
        ("reference", context.reference.as_deref().map(String::from)),
        ("tags", (!context.tags.is_empty()).then(|| context.tags.join(", "))),
    ];
    let given = remarks.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}", value?)));
    given.collect::<Vec<_>>().join("; ")
}

impl Sample {
    fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

const SOURCE_COLUMNS: [&str; 8] =
    ["Log", "Size", "Records", "With hits", "With no time", "First", "Last", "Assumed"];

impl Scanned {
    /// Its cells after its name, which hold no text from outside.
    fn figures(&self) -> [String; SOURCE_COLUMNS.len() - 1] {
        let extent = &self.extent;
        let assumed = match (extent.is_zone_assumed, extent.is_year_assumed) {
            (true, true) => "zone, year",
            (true, false) => "zone",
            (false, true) => "year",
            (false, false) => "",
        };
        let [records, found, undated] = [extent.records, extent.records_found, extent.undated].map(grouped);
        let [first, last] = [extent.period.first, extent.period.last].map(to_second_if_any);
        [size(self.size.unwrap_or(extent.bytes)), records, found, undated, first, last, assumed.into()]
    }
}

fn to_second(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn to_second_if_any(time: Option<DateTime<Utc>>) -> String {
    time.map(to_second).unwrap_or_default()
}

/// `1,234,567`
fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|&(scale, _)| bytes as f64 >= scale);
    unit.map_or(format!("{bytes} B"), |(scale, unit)| format!("{:.1} {unit}", bytes as f64 / scale))
}

/// The lists of names that `finding` has, by their labels, with each name made `safe`.
fn hosts_and_files(
    finding: &Finding,
    safe: fn(&str) -> String,
) -> impl Iterator<Item = (&'static str, String)> {
    let hosts: Vec<_> = finding.hosts.iter().map(|host| safe(host)).collect();
    let files = finding.files.iter().map(|file| safe(file)).collect();
    let lists = [("Hosts", hosts, finding.has_more_hosts), ("Files", files, finding.has_more_files)];
    lists.into_iter().filter_map(|(label, mut names, has_more)| {
        names.extend(has_more.then(|| "and more".into()));
        (!names.is_empty()).then(|| (label, names.join(", ")))
    })
}
