//! The file of `--alarms`.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use tamis_audit::Alarm;

/// Keeps an earlier run's alarms until this run has judged something, so that a mistyped command
/// destroys no evidence.
pub(super) struct Alarms {
    file: File,
    is_earlier_runs: bool,
}

impl Alarms {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = OpenOptions::new().append(true).create(true).open(path)?;
        Ok(Self { is_earlier_runs: file.metadata()?.is_file(), file })
    }

    pub(super) fn begin(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.is_earlier_runs) { self.file.set_len(0) } else { Ok(()) }
    }

    pub(super) fn write(&mut self, alarm: &Alarm) -> io::Result<()> {
        self.begin()?;
        self.file.write_all(format!("{}\n", serde_json::json!(alarm)).as_bytes())
    }
}
