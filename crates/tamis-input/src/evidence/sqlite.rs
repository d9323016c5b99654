//! SQLite databases: each row of each table as one line of JSON.
//!
//! A database is opened as immutable, so SQLite takes no lock and makes no file. One with a `-wal`
//! file is first copied, and the log is replayed into the copy.

use std::fmt::Write;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::reader::{OnDisk, damaged};
use super::scratch::Scratch;
use super::stored::Stored;
use super::values::{write_all, write_bytes, write_key, write_text};
use super::{Obstacle, Reader, text};
use crate::Progress;
use crate::format::Format;

const LOG_HEADER: u64 = 32;
const FRAME_HEADER: u64 = 24;

pub(super) fn is_log(head: &[u8]) -> bool {
    matches!(head, [0x37, 0x7f, 0x06, 0x82 | 0x83, ..])
}

/// Whether `head` starts a database that writes ahead to a log.
pub(super) fn may_have_log(head: &[u8]) -> bool {
    Format::of(head) == Some(Format::Sqlite) && head.get(18) == Some(&2)
}

pub(super) fn read_file(reader: &mut Reader<'_>, OnDisk { mut stored, path }: OnDisk<'_>) -> io::Result<()> {
    // SQLite keeps the log beside the file that a link leads to.
    let logs = [path.to_owned(), path.canonicalize()?].map(|path| {
        let mut log = path.into_os_string();
        log.push("-wal");
        log
    });
    let open = |log| stored_at(log, reader.options().progress.clone());
    match logs.iter().map(Path::new).find(|log| log.is_file()).map(open) {
        Some(Ok(log)) if log.len() > 0 => return read_copy(reader, &mut stored, Some(log)),
        Some(Err(cause)) => reader.fault(damaged("its -wal file cannot be read", cause)),
        _ => {}
    }
    read_tables(reader, open_immutable(path), stored)
}

fn stored_at(path: &Path, progress: Progress) -> io::Result<Stored> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    Ok(Stored::file(file, length, progress))
}

pub(super) fn read_copy(
    reader: &mut Reader<'_>,
    database: &mut dyn Read,
    log: Option<Stored>,
) -> io::Result<()> {
    let scratch = Scratch::new()?;
    let path = scratch.copy(reader, database, "copy")?;
    if let Some(log) = log {
        scratch.copy(reader, &mut log.at(0), "copy-wal")?;
        let frames = replay(&path).unwrap_or(0);
        if let Some(mut rest) = unreplayed(&log, frames) {
            let name = format!("{}-wal", reader.place.source.name());
            let source = super::Source::new(name, true);
            let place = super::reader::Place { source, ..reader.place.clone() };
            Reader::at(place, reader.receiver).read_whole(|log| text::read_plain(log, &mut rest));
        }
    }
    let (connection, bytes) = (open_immutable(&path), stored_at(&path, Progress::default())?);
    scratch.unlink();
    read_tables(reader, connection, bytes)
}

/// Gives how many frames of the log were committed and sound.
fn replay(copy: &Path) -> rusqlite::Result<u64> {
    let connection = Connection::open(copy)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    connection.pragma_update(None, "synchronous", "OFF")?;
    let frames: i64 = connection.query_row("PRAGMA wal_checkpoint(FULL)", [], |row| row.get(2))?;
    Ok(frames.max(0) as u64)
}

/// The log from the first frame that SQLite passes over in silence, as damaged or not committed.
/// Frames with another salt are left from before the log was last emptied.
fn unreplayed(log: &Stored, frames: u64) -> Option<Stored> {
    if frames == 0 {
        return (log.len() > LOG_HEADER).then(|| log.at(0));
    }
    let (mut header, mut frame) = ([0; LOG_HEADER as usize], [0; FRAME_HEADER as usize]);
    log.at(0).read_exact(&mut header).ok()?;
    let page = u64::from(u32::from_be_bytes(*header[8..].first_chunk()?));
    let rest = log.at(LOG_HEADER + frames * (FRAME_HEADER + page));
    rest.clone().read_exact(&mut frame).ok()?;
    (frame[8..16] == header[16..24]).then_some(rest)
}

fn open_immutable(path: &Path) -> io::Result<Connection> {
    let mut uri = String::from("file:");
    for byte in std::path::absolute(path)?.as_os_str().as_encoded_bytes() {
        write!(uri, "%{byte:02X}").expect("a string takes any text");
    }
    let open = || {
        let flags =
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri + "?immutable=1", flags)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        // Reading a table in its stored order compares nothing, but SQLite wants the collations named.
        connection.collation_needed(|connection, name| connection.create_collation(name, |a, b| a.cmp(b)))?;
        // This reads the tables before a cut or a broken definition, where the default refuses all.
        connection.execute_batch("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")?;
        rusqlite::Result::Ok(connection)
    };
    open().map_err(unreadable)
}

fn unreadable(error: rusqlite::Error) -> io::Error {
    damaged("the database is cut or damaged", error)
}

fn read_tables(reader: &mut Reader<'_>, connection: io::Result<Connection>, bytes: Stored) -> io::Result<()> {
    let outcome = connection.and_then(|connection| {
        // Views and virtual tables store nothing, and would run the file's own code.
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0";
        let mut failure = None;
        for table in names(&connection, tables, []).map_err(unreadable)? {
            reader.check_wanted()?;
            match read_table(reader, &connection, &table) {
                Err(cause) if Obstacle::of(&cause).is_some() => return Err(cause),
                Err(cause) => failure.replace(cause).into_iter().for_each(|earlier| reader.fault(earlier)),
                Ok(()) => {}
            }
        }
        // A table whose definition is broken has been passed over.
        let strictly = "PRAGMA writable_schema = RESET; SELECT count(*) FROM sqlite_schema";
        failure.map_or_else(|| connection.execute_batch(strictly).map_err(unreadable), Err)
    });
    outcome.or_else(|cause| reader.read_spoilt(cause, bytes))
}

fn names(
    connection: &Connection,
    query: &str,
    parameters: impl rusqlite::Params,
) -> rusqlite::Result<Vec<String>> {
    connection.prepare(query)?.query_map(parameters, |row| row.get(0))?.collect()
}

fn read_table(reader: &mut Reader<'_>, connection: &Connection, table: &str) -> io::Result<()> {
    let damaged = |error| damaged(format_args!("table {table} is damaged"), error);
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    // Columns that are computed when read store nothing either.
    let columns = names(connection, "SELECT name FROM pragma_table_xinfo(?1) WHERE hidden != 2", [table]);
    let columns = columns.map_err(damaged)?;
    let list: Vec<_> = columns.iter().map(|column| quoted(column)).collect();
    let query = format!("SELECT {} FROM {} NOT INDEXED", list.join(","), quoted(table));
    let mut statement = connection.prepare(&query).map_err(damaged)?;
    let mut rows = statement.query([]).map_err(damaged)?;
    while let Some(row) = rows.next().map_err(damaged)? {
        reader.add_made(|json| {
            json.extend(b"{\"table\":");
            write_text(json, table.as_bytes())?;
            json.extend(b",\"row\":");
            write_all(json, b"{}", columns.iter().enumerate(), |json, (index, column)| {
                write_key(json, column)?;
                match row.get_ref(index).map_err(damaged)? {
                    ValueRef::Null => Ok(serde_json::to_writer(json, &())?),
                    ValueRef::Integer(value) => Ok(serde_json::to_writer(json, &value)?),
                    ValueRef::Real(value) => Ok(serde_json::to_writer(json, &value)?),
                    ValueRef::Text(text) => write_text(json, text),
                    ValueRef::Blob(bytes) => write_bytes(json, bytes),
                }
            })?;
            json.push(b'}');
            Ok(())
        })?;
    }
    Ok(())
}
