//! What can be done with a filter, whatever its kind.

use std::any::Any;
use std::io::{self, Write};
use std::path::Path;

use serde_json::{Map, Value};

use super::FilterError;
use super::kind::Kind;

/// Adds a batch of items. A cuckoo filter takes each distinct item once for as long as this lives.
pub type Adder<'a> = Box<dyn FnMut(&[&[u8]]) -> tamis::Result<()> + 'a>;
/// Removes a batch of items, and gives the number that were not there.
pub type Remover<'a> = Box<dyn FnMut(&[&[u8]]) -> usize + 'a>;

/// A filter of lines. A verb that its kind lacks gives `None`.
pub trait AnyFilter: Any + Send + Sync {
    /// What sort of filter it is.
    fn kind(&self) -> Kind;

    /// Whether the file holds a seed, which others must not read.
    fn is_secret(&self) -> bool {
        true
    }

    /// Sets each of `answers` to whether its item may be in the filter.
    fn check(&self, items: &[&[u8]], answers: &mut [bool]);

    /// As [`Self::check`], for one item.
    fn check_one(&self, item: &[u8]) -> bool {
        let mut answer = [false];
        self.check(&[item], &mut answer);
        answer[0]
    }

    /// What adds items.
    fn adder(&mut self) -> Option<Adder<'_>> {
        None
    }

    /// What removes items.
    fn remover(&mut self) -> Option<Remover<'_>> {
        None
    }

    /// Takes in the items of `other`. It fails unless the kind has an [`Self::empty_twin`].
    fn merge_from(&mut self, _other: &dyn AnyFilter) -> tamis::Result<()> {
        Err(tamis::Error::ShapeMismatch)
    }

    /// An empty filter that can be merged with this one, and will be saved at `path`.
    fn empty_twin(&self, _path: &Path) -> Option<tamis::Result<Box<dyn AnyFilter>>> {
        None
    }

    /// How full it is.
    fn load(&self) -> Load;

    /// Its false-positive rate at the present load.
    fn present_rate(&self) -> f64;

    /// The `facts` of this kind alone.
    fn details(&self) -> Value {
        Value::Null
    }

    /// What to tell someone who has just saved it, after its name.
    fn advice(&self) -> Option<String> {
        None
    }

    /// Writes its file.
    fn write(&self, output: &mut dyn Write) -> io::Result<()>;
}

/// How full a filter is.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Load {
    /// The items that it holds.
    pub items: u64,
    /// Whether `items` was worked out from the bits, and not counted.
    pub is_estimate: bool,
    /// The items that fit in the table as it is now.
    pub capacity: u64,
    /// Whether it holds so many that its rate is above the one it was made for.
    pub is_over_capacity: bool,
}

impl Load {
    /// The load of a filter that never holds more than its rate allows.
    pub(super) fn counted(items: u64, capacity: u64) -> Self {
        Self { items, is_estimate: false, capacity, is_over_capacity: false }
    }
}

/// Fails if `filter` has been given more than it can hold at its rate. Ask after adding or merging.
pub fn check_capacity(filter: &dyn AnyFilter) -> Result<(), FilterError> {
    match filter.load() {
        Load { is_over_capacity: true, capacity, .. } => {
            Err(FilterError::OverCapacity { capacity, rate: rounded(filter.present_rate()) })
        }
        _ => Ok(()),
    }
}

/// What `tamis info` says of `filter`.
pub fn facts(filter: &dyn AnyFilter) -> Map<String, Value> {
    let (load, mut facts) = (filter.load(), Map::new());
    facts.insert("items".into(), load.items.into());
    facts.insert("items_estimated".into(), load.is_estimate.into());
    facts.insert("capacity".into(), load.capacity.into());
    facts.insert("load".into(), rounded(load.items as f64 / load.capacity.max(1) as f64).into());
    facts.insert("over_capacity".into(), load.is_over_capacity.into());
    facts.insert("false_positive_rate".into(), rounded(filter.present_rate()).into());
    if let Value::Object(details) = filter.details() {
        facts.extend(details);
    }
    facts
}

/// `value` to four significant digits.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

pub(super) fn boxed(filter: impl AnyFilter) -> Box<dyn AnyFilter> {
    Box::new(filter)
}

/// Merges `other` into `filter`, if it is of the same type.
pub(super) fn merge_same<F: tamis::Merge + Any>(filter: &mut F, other: &dyn AnyFilter) -> tamis::Result<()> {
    filter.merge((other as &dyn Any).downcast_ref().ok_or(tamis::Error::ShapeMismatch)?)
}
