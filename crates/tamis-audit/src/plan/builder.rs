//! Makes a plan from settings and a sample of the stream.

use std::collections::BTreeSet;
use std::time::Duration;

use tamis::{Hasher, Seed};

use super::{Field, GREATEST_SHARE, MOST_FIELDS, MOST_QUERIES, Plan};
use crate::envelope::Secret;
use crate::error::require;
use crate::query::Query;
use crate::records::{Records, as_sealed, cell_as_json, cell_type};
use crate::sample::{self, Sample};
use crate::value::{Type, Value};
use crate::{Error, Result, SEALED, object};

const DEFAULT_SHARE: f64 = 0.02;
const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(10);
/// A longer sample is thinned at random to this many records.
const MOST_ROWS: usize = 100_000;
/// The keys that are gathered for a message, and the records that they are gathered from.
const MOST_KEYS: usize = 200;
const RECORDS_FOR_KEYS: usize = 1000;

/// The settings of a [`Plan`], and its sample.
pub struct PlanBuilder {
    records: Records,
    /// Each with its place in the sample.
    rows: Vec<(usize, Vec<String>)>,
    seen: usize,
    keys: BTreeSet<String>,
    header: Option<String>,
    thinner: Hasher,
    ordered: Vec<usize>,
    queries: Vec<String>,
    share: f64,
    heartbeat: Duration,
}

tamis::brief_debug!(PlanBuilder: seen, share, heartbeat);

impl PlanBuilder {
    /// A plan in which the engine sees these fields: keys of JSON objects, or columns of a table.
    pub fn new(clear: &[impl AsRef<str>]) -> Result<Self> {
        let mut names: Vec<String> = Vec::new();
        for name in clear.iter().map(AsRef::as_ref) {
            require(!name.eq_ignore_ascii_case(SEALED), || {
                format!("`{SEALED}` is the opaque field's name, so it cannot be a clear field")
            })?;
            if object::position(&names, name).is_none() {
                names.push(name.into());
            }
        }
        require((1..=MOST_FIELDS).contains(&names.len()), || {
            format!("name from 1 to {MOST_FIELDS} clear fields")
        })?;
        Ok(Self {
            records: Records::new(names),
            rows: Vec::new(),
            seen: 0,
            keys: BTreeSet::new(),
            header: None,
            thinner: Hasher::new(Seed::random()),
            ordered: Vec::new(),
            queries: Vec::new(),
            share: DEFAULT_SHARE,
            heartbeat: DEFAULT_HEARTBEAT,
        })
    }

    /// The share of sealed records that are canaries: 0.02 by default, and a half at most.
    pub fn with_share(self, share: f64) -> Result<Self> {
        require((0.0..=GREATEST_SHARE).contains(&share), || {
            format!("the share of canaries must be from 0 to {GREATEST_SHARE}, not {share}")
        })?;
        Ok(Self { share, ..self })
    }

    /// The time between heartbeats, in whole milliseconds: 10 s by default, and zero for none.
    #[must_use]
    pub fn with_heartbeat(mut self, interval: Duration) -> Self {
        self.heartbeat = Duration::from_millis(interval.as_millis().try_into().unwrap_or(u64::MAX));
        self
    }

    /// Takes a clear field as [ordered](Field::is_ordered), even if the sample does not show it.
    pub fn add_ordered(&mut self, field: &str) -> Result<()> {
        let position = object::position(&self.records.names, field);
        self.ordered
            .push(position.ok_or_else(|| Error::InvalidSetting(format!("`{field}` is not a clear field")))?);
        Ok(())
    }

    /// Names a query, so that the loss of even one of its results is certain to be caught.
    pub fn add_query(&mut self, sql: &str) {
        self.queries.push(sql.into());
    }

    /// Takes the next line of the sample, without its ending: JSON Lines, or CSV with a header.
    pub fn add_sample(&mut self, line: &[u8]) -> Result<()> {
        let Some(record) = self.records.push(line)? else { return Ok(()) };
        if self.seen < RECORDS_FOR_KEYS {
            self.header = record.header.map(String::from);
            // A row has no keys, and this then finds none.
            let _ = object::for_each_member(&as_sealed(record.bytes), |key, _| {
                if self.keys.len() < MOST_KEYS {
                    self.keys.insert(key.into());
                }
            });
        }
        let row = (self.seen, record.values.into_iter().map(String::from).collect());
        self.seen += 1;
        if self.rows.len() < MOST_ROWS {
            self.rows.push(row);
        } else if let Some(kept) = self.rows.get_mut(self.thinner.digest(self.seen as u64).index(self.seen)) {
            *kept = row;
        }
        Ok(())
    }

    /// Makes the plan, with a new secret.
    pub fn build(mut self) -> Result<Plan> {
        self.records.finish()?;
        if self.rows.is_empty() {
            return Err(Error::Input(
                "the sample has no record; give some thousands that are like the stream's".into(),
            ));
        }
        require(self.queries.len() <= MOST_QUERIES, || {
            format!("a plan names at most {MOST_QUERIES} queries")
        })?;
        self.rows.sort_unstable();
        let (mut fields, columns): (Vec<_>, Vec<_>) =
            (0..self.records.names.len()).map(|field| self.column(field)).collect::<Result<_>>()?;

        let mut queries = Vec::new();
        for sql in self.queries {
            let query = Query::parse(&sql, &fields)?;
            // A canary with an old time would fall in a window that the engine has closed.
            if let Some(windows) = &query.windows {
                fields[windows.field].is_ordered = true;
            }
            queries.push((sql, query));
        }
        let secret = Secret([Seed::random(), Seed::random()]);
        let sample = Sample::new(columns, &fields);
        let beacons = sample::choose_beacons(&sample, &fields, queries.iter().map(|(_, query)| query));
        let (header, share, heartbeat) = (self.header.unwrap_or_default(), self.share, self.heartbeat);
        Ok(Plan { secret, fields, sample, beacons, header, queries, share, heartbeat })
    }

    /// A field, and its values in JSON.
    fn column(&self, field: usize) -> Result<(Field, Vec<String>)> {
        let written = self.rows.iter().map(|(_, row)| row[field].as_str());
        let values: Vec<String> = if self.header.is_some() {
            let column = only_type(written.clone().filter_map(cell_type)).unwrap_or(Type::Text);
            written.map(|cell| cell_as_json(cell.into(), Some(column)).into()).collect()
        } else {
            written.map(String::from).collect()
        };
        let parsed: Vec<_> = values.iter().map(|json| Value::parse(json)).collect();

        let (asked, keys) = (&self.records.names[field], Vec::from_iter(self.keys.iter().cloned()));
        let name = object::position(&keys, asked).map(|position| keys[position].clone());
        if name.is_none() && self.header.is_none() && parsed.iter().all(|value| *value == Value::Null) {
            return Err(Error::Input(format!(
                "the sample has no field `{asked}`; it has {}",
                keys.join(", ")
            )));
        }
        let field = Field {
            name: name.unwrap_or_else(|| asked.clone()),
            sql_type: only_type(parsed.iter().filter_map(Value::sql_type)),
            is_ordered: self.ordered.contains(&field) || sample::is_ordered(&parsed),
        };
        Ok((field, values))
    }
}

fn only_type(mut types: impl Iterator<Item = Type>) -> Option<Type> {
    types.next().filter(|&first| types.all(|other| other == first))
}
