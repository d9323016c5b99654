//! Results as JSON Lines, or as the same fields in text.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::Value;
use tamis_terminal::output::{Output, printable};

/// Names and values, in the order to print them.
pub(super) struct Record(pub(super) Vec<(&'static str, Value)>);

macro_rules! record {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::btc::report::Record(vec![$((stringify!($name), serde_json::json!($value))),*])
    };
}
pub(super) use record;

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

pub(super) struct Report {
    pub(super) output: Output,
    json: bool,
    has_printed: bool,
}

impl Report {
    pub(super) fn new(json: bool) -> Self {
        Self { output: Output::patient(), json, has_printed: false }
    }

    /// In text, a field on each line, and a line for each member of a list.
    pub(super) fn fields(&mut self, record: &Record) -> io::Result<()> {
        if self.json {
            return self.output.json(record);
        }
        if std::mem::replace(&mut self.has_printed, true) {
            writeln!(self.output)?;
        }
        let width = record.0.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
        for (name, value) in record.0.iter().filter(|(_, value)| !value.is_null()) {
            for member in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                writeln!(self.output, "{name:width$}  {}", text(member))?;
            }
        }
        Ok(())
    }

    /// In text, only `line`, for another command to read.
    pub(super) fn line(&mut self, record: &Record, line: &str) -> io::Result<()> {
        if self.json { self.output.json(record) } else { writeln!(self.output, "{line}") }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(string) => printable(string),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("{name}={}", text(value))).collect::<Vec<_>>().join(" ")
        }
        _ => match value.as_f64().filter(|_| value.is_f64()) {
            Some(small) if small > 0.0 && small < 0.001 => format!("{small:.2e}"),
            Some(fraction) => format!("{fraction:.4}"),
            None => value.to_string(),
        },
    }
}
