//! The secret that the owner and the user share, with all that both derive from.

mod builder;

pub use builder::PlanBuilder;

use std::fmt;
use std::time::Duration;

use tamis::file::{Reader, Stored, Writer};

use crate::Result;
use crate::envelope::Secret;
use crate::error::require;
use crate::query::Query;
use crate::sample::Sample;
use crate::value::{Type, Value};

const MOST_FIELDS: usize = 64;
const MOST_QUERIES: usize = 64;
const GREATEST_SHARE: f64 = 0.5;

/// The secret, the clear fields, a sample of their values, and the named queries.
///
/// A [`PlanBuilder`] makes one, and [`Stored`] saves and opens it. Keep it from the engine: whoever
/// holds it can read and forge records.
#[derive(Clone)]
pub struct Plan {
    pub(crate) secret: Secret,
    pub(crate) fields: Vec<Field>,
    pub(crate) sample: Sample,
    /// The rows of the sample whose values heartbeats and closing records have.
    pub(crate) beacons: Vec<usize>,
    /// The sample's header, if it was a table.
    pub(crate) header: String,
    pub(crate) queries: Vec<(String, Query)>,
    share: f64,
    heartbeat: Duration,
}

/// A field that the engine sees.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: String,
    /// The type of all its values in the sample, if they have one.
    pub(crate) sql_type: Option<Type>,
    pub(crate) is_ordered: bool,
}

impl Field {
    /// Its name, as the sample spells it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `number`, `text` or `boolean` if all its values in the sample are that, and else `mixed`.
    #[doc(hidden)]
    pub fn type_name(&self) -> &'static str {
        self.sql_type.map_or("mixed", Type::name)
    }

    /// Whether it moves with the stream, as a time does. Canaries then take its value from their
    /// neighbours and not from the sample.
    pub fn is_ordered(&self) -> bool {
        self.is_ordered
    }
}

impl Plan {
    /// The clear fields.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The named queries.
    pub fn queries(&self) -> impl Iterator<Item = &str> {
        self.queries.iter().map(|(sql, _)| sql.as_str())
    }

    /// The share of sealed records that are canaries.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// The time between heartbeats, if there are any.
    pub fn heartbeat(&self) -> Option<Duration> {
        (!self.heartbeat.is_zero()).then_some(self.heartbeat)
    }

    /// The records of the sample that it keeps the clear values of.
    #[doc(hidden)]
    pub fn sample_len(&self) -> usize {
        self.sample.len()
    }

    /// Values from the sample that a closing record can have to pass `query`, whatever the stream
    /// held. There are none for windows, since the engine may drop a record of so old a time.
    pub(crate) fn standing_witness(&self, query: &Query) -> Option<Vec<String>> {
        let matches =
            |&&row: &&usize| query.matches(&self.sample.row(row).map(Value::parse).collect::<Vec<_>>());
        let row = self.beacons.iter().find(matches).filter(|_| query.windows.is_none())?;
        Some(self.sample.row(*row).map(String::from).collect())
    }

    pub(crate) fn ordered_fields(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|&field| self.fields[field].is_ordered)
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("fields", &self.fields)
            .field("share", &self.share)
            .finish_non_exhaustive()
    }
}

/// The share of canaries at which dropping `dropped` results is noticed with this `confidence`.
pub fn share_for_confidence(confidence: f64, dropped: u64) -> Result<f64> {
    require(confidence > 0.0 && confidence < 1.0 && dropped > 0, || {
        "the confidence must be above 0 and below 1, for one dropped result or more".into()
    })?;
    let share = 1.0 - (1.0 - confidence).powf(1.0 / dropped as f64);
    require(share <= GREATEST_SHARE, || {
        format!(
            "that needs over half of the records to be canaries; name the query, which makes even {dropped} certain"
        )
    })?;
    Ok(share)
}

const TYPES: [Option<Type>; 4] = [None, Some(Type::Bool), Some(Type::Number), Some(Type::Text)];

impl Stored for Plan {
    const KIND: &'static str = "audit-plan";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        self.secret.0.iter().for_each(|&half| writer.seed(half));
        writer.f64(self.share);
        writer.u64(self.heartbeat.as_millis() as u64);
        writer.text(&self.header);
        writer.usize(self.fields.len());
        for field in &self.fields {
            writer.text(&field.name);
            writer.usize(TYPES.iter().position(|&known| known == field.sql_type).unwrap_or(0));
            writer.u64(field.is_ordered.into());
        }
        self.sample.write(writer);
        writer.array(&self.beacons.iter().map(|&row| row as u64).collect::<Vec<_>>());
        writer.usize(self.queries.len());
        self.queries().for_each(|sql| writer.text(sql));
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        use tamis::Error::Damaged;
        let secret = Secret([reader.seed()?, reader.seed()?]);
        let (share, heartbeat, header) =
            (reader.f64()?, Duration::from_millis(reader.u64()?), reader.text()?);
        reader.check((0.0..=GREATEST_SHARE).contains(&share), "the share of canaries is impossible")?;

        let (mut fields, count) = (Vec::new(), reader.usize()?);
        reader.check((1..=MOST_FIELDS).contains(&count), "the number of fields is impossible")?;
        for _ in 0..count {
            let name = reader.text()?;
            let sql_type = *TYPES.get(reader.usize()?).ok_or(Damaged("a field's type is unknown"))?;
            fields.push(Field { name, sql_type, is_ordered: reader.u64()? != 0 });
        }
        let sample = Sample::read(reader, &fields)?;
        let beacons: Vec<_> = reader.array::<u64>()?.iter().map(|&row| row as usize).collect();
        let are_in_sample = !beacons.is_empty() && beacons.iter().all(|&row| row < sample.len());
        reader.check(are_in_sample, "a heartbeat is not in the sample")?;

        let (mut queries, count) = (Vec::new(), reader.usize()?);
        reader.check(count <= MOST_QUERIES, "there are too many queries")?;
        for _ in 0..count {
            let sql = reader.text()?;
            let query = Query::parse(&sql, &fields).map_err(|_| Damaged("a query cannot be read"))?;
            queries.push((sql, query));
        }
        Ok(Self { secret, fields, sample, beacons, header, queries, share, heartbeat })
    }
}
