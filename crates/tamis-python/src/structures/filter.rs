//! The filters of `tamis filter`.

use std::path::Path;

use pyo3::exceptions::{PyKeyError, PyTypeError};
use pyo3::prelude::*;
use tamis_lists::Trust;
use tamis_lists::filter::{self, AnyFilter, Draft, FilterError, KeptFilter, Kind};
use tamis_search::Rows;

use super::{Inner, Structure, learned};
use crate::answers;
use crate::column::{Column, Holding, with_item};
use crate::error::{Error, Result, invalid};

const DEFAULT_RATE: f64 = 0.001;

/// A small set that may say yes wrongly, at `rate`, and never says no wrongly.
///
/// `kind` is "bloom", "counting", "cuckoo", "scalable", "fuse", "ribbon", "elastic", "growing" or "dcso".
/// `items` is a column or any iterable, and `capacity` is by default their number, or 1,024.
/// An item is text, bytes, or an integer, which stands for its decimal digits.
#[pyclass(module = "tamis", frozen, extends = Structure)]
pub(crate) struct Filter;

#[pymethods]
impl Filter {
    #[new]
    #[pyo3(signature = (kind="bloom", items=None, *, capacity=None, rate=DEFAULT_RATE))]
    #[pyo3(text_signature = "(kind='bloom', items=None, *, capacity=None, rate=0.001)")]
    fn new(
        py: Python<'_>,
        kind: &str,
        items: Option<&Bound<'_, PyAny>>,
        capacity: Option<u64>,
        rate: f64,
    ) -> Result<PyClassInitializer<Self>> {
        let kinds = || Vec::from_iter(Kind::ALL.iter().map(|kind| kind.name())).join(", ");
        let kind: Kind =
            kind.parse().map_err(|error| invalid(format_args!("{error}; expected {}", kinds())))?;
        let items = items.map(|items| Column::new(items, Holding::Items)).transpose()?;
        if items.is_none() && kind.is_static() {
            return Err(invalid(format_args!("a {kind} filter is built once; give its items")));
        }
        if items.is_none() && capacity.is_none() && kind.has_fixed_capacity() {
            return Err(invalid(format_args!(
                "an empty {kind} filter needs a capacity; a scalable one does not"
            )));
        }
        let draft = Draft::new(kind, capacity, rate, Path::new(""));
        let filter = py.detach(|| {
            let read = |add: &mut dyn FnMut(&[&[u8]]) -> _| {
                items.iter().try_for_each(|items| items.for_each_present(|batch| Ok(add(batch)?)))
            };
            draft.build(read).map(KeptFilter::new)
        })?;
        Ok(Structure::of(Self, filter))
    }

    /// Trains a filter of URLs, which a model makes about half a ribbon's size.
    ///
    /// `benign` is a sample of the harmless URLs that will be looked up, and `popular` those that must never
    /// be flagged. Each is a column, or the path of a file or folder. Give `rate`, by default 0.001, or else
    /// `size` in bytes. `cap` is the most that any one URL's rate may be, and `model` the only one to try.
    #[staticmethod]
    #[pyo3(signature = (items, benign, *, popular=None, rate=None, size=None, cap=None, model=None))]
    fn learned<'py>(
        items: &Bound<'py, PyAny>,
        benign: &Bound<'py, PyAny>,
        popular: Option<&Bound<'py, PyAny>>,
        rate: Option<f64>,
        size: Option<usize>,
        cap: Option<f64>,
        model: Option<&str>,
    ) -> Result<Bound<'py, Self>> {
        let goal = match (rate, size) {
            (rate, None) => tamis_learn::Goal::Rate(rate.unwrap_or(DEFAULT_RATE)),
            (None, Some(size)) => tamis_learn::Goal::Bytes(size),
            _ => return Err(invalid("give rate or size, not both")),
        };
        let filter = learned::train(learned::builder(goal, cap, model)?, items, benign, popular)?;
        Ok(Bound::new(items.py(), Structure::of(Self, KeptFilter::new(Box::new(filter))))?)
    }

    /// What sort of filter it is.
    #[getter]
    fn kind(this: &Bound<'_, Self>) -> PyResult<&'static str> {
        Ok(this.as_super().get().read(this.py())?.get::<KeptFilter>().kind().name())
    }

    /// What `tamis info` says of it, such as its items, capacity and present rate.
    fn info<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let facts =
            this.as_super().get().reading(this.py(), |inner| filter::facts(&**inner.get::<KeptFilter>()))?;
        this.py().import("json")?.call_method1("loads", (serde_json::Value::Object(facts).to_string(),))
    }

    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        this.as_super().get().reading(this.py(), |inner| inner.get::<KeptFilter>().load().items as usize)
    }

    fn __repr__(this: &Bound<'_, Self>) -> PyResult<String> {
        Ok(format!("<tamis.Filter {} of {} items>", Self::kind(this)?, Self::__len__(this)?))
    }

    fn __contains__(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        let shared = &this.as_super().get().0;
        with_item(item, |item| shared.peek(this.py(), |inner| inner.get::<KeptFilter>().check_one(item)))?
    }

    /// For each row of `column`, whether it may be in the filter. A null is not.
    fn contains<'py>(this: &Bound<'py, Self>, column: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let hold = || this.as_super().get().read(this.py());
        answers::ask(column, Holding::Items, hold, |inner, items, answers| {
            inner.get::<KeptFilter>().check(items, answers);
        })
    }

    /// Adds `item`. Past its capacity, a filter that cannot grow raises OverflowError.
    fn add(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> Result<()> {
        with_item(item, |item| {
            let mut inner = this.as_super().get().write(this.py())?;
            let filter = inner.get_mut::<KeptFilter>();
            let is_quick = filter.has_room_for(1);
            let mut add = || filter.add(1, |add| add(&[item]));
            Ok(if is_quick { add() } else { this.py().detach(add) }?)
        })?
    }

    /// Adds every item of a column or an iterable. If they are too many, it adds none.
    fn update(this: &Bound<'_, Self>, items: &Bound<'_, PyAny>) -> Result<()> {
        let items = Column::new(items, Holding::Items)?;
        this.as_super().get().changing(this.py(), |inner| {
            let filter = inner.get_mut::<KeptFilter>();
            filter.add(items.count() as u64, |add| items.for_each_present(|batch| Ok(add(batch)?)))
        })?
    }

    /// Removes `item`, or raises KeyError.
    ///
    /// Remove only what was added: except in an elastic filter, removing a false positive takes away another item.
    fn remove(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> Result<()> {
        let absent = with_item(item, |item| {
            let mut inner = this.as_super().get().write(this.py())?;
            remover(inner.get_mut()).map(|mut remove| remove(&[item]))
        })??;
        if absent > 0 { Err(PyKeyError::new_err(item.clone().unbind()).into()) } else { Ok(()) }
    }

    /// Removes every item of a column or an iterable, and gives the number that were not there.
    fn remove_all(this: &Bound<'_, Self>, items: &Bound<'_, PyAny>) -> Result<usize> {
        let (items, mut absent) = (Column::new(items, Holding::Items)?, 0);
        this.as_super().get().changing(this.py(), |inner| {
            let mut remove = remover(inner.get_mut())?;
            items.for_each_present(|batch| {
                absent += remove(batch);
                Ok(())
            })
        })??;
        Ok(absent)
    }
}

fn remover(filter: &mut KeptFilter) -> Result<filter::Remover<'_>> {
    let kind = filter.kind();
    filter.remover().ok_or_else(|| lacks(kind, "remove", "cuckoo, counting, elastic and growing"))
}

fn twin(filter: &dyn AnyFilter) -> Result<KeptFilter> {
    let twin = filter.empty_twin(Path::new(""));
    Ok(KeptFilter::new(twin.ok_or_else(|| lacks(filter.kind(), "merge", "bloom, counting and dcso"))??))
}

fn lacks(kind: Kind, verb: &str, others: &str) -> Error {
    PyTypeError::new_err(format!("{kind} filters cannot {verb}; {others} ones can")).into()
}

impl Inner for KeptFilter {
    fn bytes(&self) -> Vec<u8> {
        self.to_bytes()
    }

    fn copy(&self) -> Result<Box<dyn Inner>> {
        Ok(Box::new(self.try_clone()?))
    }

    fn empty_like(&self) -> Result<Box<dyn Inner>> {
        Ok(Box::new(twin(&**self)?))
    }

    fn take_in(&mut self, other: &dyn Inner) -> Result<()> {
        *self =
            self.merged(other.get()).or_else(|error: FilterError| twin(&**self).and(Err(error.into())))?;
        Ok(())
    }

    fn may_replace(&self, path: &Path) -> bool {
        filter::open(path, &Trust::default()).is_ok()
    }

    fn write_file(&self, path: &Path) -> tamis::Result<()> {
        Ok(self.save(path)?)
    }

    fn into_object(self: Box<Self>, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Bound::new(py, Structure::of(Filter, *self)).map(Bound::into_any)
    }
}
