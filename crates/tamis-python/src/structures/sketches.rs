//! Sketches that each answer one question.

use std::path::Path;
use std::sync::Arc;

use arrow_array::UInt64Array;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use pyo3::{IntoPyObjectExt, PyClass};
use tamis::prelude::*;
use tamis::sketch::{self, Estimate, Heavy, SpaceSaving, TDigest};
use tamis::{Merge, Seed};

use super::{Inner, Structure, kind_at};
use crate::column::{Column, Holding, with_item};
use crate::error::{Result, invalid};
use crate::{answers, from_package};

/// Past this, a real no longer holds every whole number.
const LARGEST_COUNT: f64 = (1u64 << 53) as f64;

/// A sketch that has a class.
pub(super) trait Classed: Stored + Merge + Clone + Send + Sync + 'static {
    type Class: PyClass<BaseType = Structure> + Default;

    fn emptied(&self) -> tamis::Result<Self>;
}

impl<S: Classed> Inner for S {
    fn bytes(&self) -> Vec<u8> {
        self.to_bytes()
    }

    fn copy(&self) -> Result<Box<dyn Inner>> {
        Ok(Box::new(self.clone()))
    }

    fn empty_like(&self) -> Result<Box<dyn Inner>> {
        Ok(Box::new(self.emptied()?))
    }

    fn take_in(&mut self, other: &dyn Inner) -> Result<()> {
        Ok(self.merge(other.get())?)
    }

    fn may_replace(&self, path: &Path) -> bool {
        kind_at(path).is_ok_and(|kind| kind.as_deref() == Some(S::KIND))
    }

    fn write_file(&self, path: &Path) -> tamis::Result<()> {
        self.save(path)
    }

    fn into_object(self: Box<Self>, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Bound::new(py, Structure::of(S::Class::default(), *self)).map(Bound::into_any)
    }
}

macro_rules! classed {
    ($($sketch:ty => $class:ty),+) => {$(
        impl Classed for $sketch {
            type Class = $class;

            fn emptied(&self) -> tamis::Result<Self> {
                let mut empty = self.clone();
                empty.clear();
                Ok(empty)
            }
        }
    )+};
}

classed!(sketch::HyperLogLog => HyperLogLog, sketch::CountMin => CountMin, SpaceSaving => TopK, TDigest => Quantiles);

/// A `tamis.Estimate`.
pub(super) fn estimate<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    of: Estimate<T>,
) -> PyResult<Bound<'py, PyAny>> {
    from_package(py, "_records", "Estimate")?.call1((of.value, of.lower, of.upper))
}

/// An item that has outlived its sketch's lock: its bytes, whether they are cut, and its count.
pub(super) type Leader<T> = (Vec<u8>, bool, Estimate<T>);

pub(super) fn owned<T>(top: Vec<Heavy<'_, T>>) -> Vec<Leader<T>> {
    top.into_iter().map(|heavy| (heavy.item.into(), heavy.is_cut, heavy.count)).collect()
}

/// A list of `tamis.Leader`.
pub(super) fn leaders<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    top: impl IntoIterator<Item = Leader<T>>,
) -> PyResult<Bound<'py, PyAny>> {
    let class = from_package(py, "_records", "Leader")?;
    let leader = |(item, is_cut, count): Leader<T>| {
        let item = PyBytes::new(py, &item).call_method1("decode", ("utf-8", "surrogateescape"))?;
        class.call1((item, count.value, count.lower, count.upper, is_cut))
    };
    top.into_iter().map(leader).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
}

fn whole(count: f64) -> Result<u64> {
    match (0.0..LARGEST_COUNT).contains(&count) && count.fract() == 0.0 {
        true => Ok(count as u64),
        false => Err(invalid(format_args!("a count must be a whole number from 0 to 9e15, not {count}"))),
    }
}

pub(super) fn finite(value: f64) -> Result<f64> {
    if value.is_finite() {
        Ok(value)
    } else {
        Err(invalid(format_args!("a value must be finite, not {value}")))
    }
}

pub(super) fn quantile_of<'py>(
    py: Python<'py>,
    digest: &TDigest,
    share: f64,
) -> Result<Option<Bound<'py, PyAny>>> {
    if !(0.0..=1.0).contains(&share) {
        return Err(invalid(format_args!("a share must be from 0 to 1, not {share}")));
    }
    Ok(digest.quantile(share).map(|value| estimate(py, value)).transpose()?)
}

/// Gives `sketch` each item once, or with its count. A row that lacks either is passed over.
fn count_all<S: Inner>(
    sketch: &Bound<'_, Structure>,
    (items, counts): (&Bound<'_, PyAny>, Option<&Bound<'_, PyAny>>),
    insert: impl Fn(&mut S, &[&[u8]]) + Sync,
    add: impl Fn(&mut S, &[u8], u64) + Sync,
) -> Result<()> {
    let items = Column::new(items, Holding::Items)?;
    let counts = items.beside(counts, Holding::Numbers)?;
    sketch.get().changing(sketch.py(), |inner| {
        let sketch = inner.get_mut();
        let Some(counts) = &counts else {
            return items.for_each_present(|batch| {
                insert(sketch, batch);
                Ok(())
            });
        };
        counts.check_numbers(whole)?;
        items.for_each_batch(|rows| {
            items.with_items(rows.clone(), |items| {
                let mut pairs =
                    items.each().zip(counts.numbers(rows)).filter_map(|(item, count)| item.zip(count));
                pairs.try_for_each(|(item, count)| whole(count).map(|count| add(sketch, item, count)))
            })
        })
    })?
}

/// Counts distinct items, with a relative standard error of at most `error`.
#[pyclass(module = "tamis", frozen, extends = Structure)]
#[derive(Default)]
pub(crate) struct HyperLogLog;

#[pymethods]
impl HyperLogLog {
    #[new]
    #[pyo3(signature = (error=0.01))]
    fn new(error: f64) -> Result<PyClassInitializer<Self>> {
        Ok(Structure::of(Self, sketch::HyperLogLog::new(error)?))
    }

    /// Counts `item`.
    fn add(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> PyResult<()> {
        with_item(item, |item| {
            this.as_super().get().write(this.py())?.get_mut::<sketch::HyperLogLog>().insert(item);
            Ok(())
        })?
    }

    /// Counts every item of a column or an iterable.
    fn update(this: &Bound<'_, Self>, items: &Bound<'_, PyAny>) -> Result<()> {
        let insert = |sketch: &mut sketch::HyperLogLog, batch: &[&[u8]]| sketch.insert_batch(batch);
        count_all(this.as_super(), (items, None), insert, |sketch, item, _| sketch.insert(item))
    }

    /// The number of distinct items, with its bounds.
    fn estimate<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let count = this.as_super().get().read(this.py())?.get::<sketch::HyperLogLog>().estimate();
        estimate(this.py(), count)
    }

    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        Ok(this.as_super().get().read(this.py())?.get::<sketch::HyperLogLog>().estimate().value.round()
            as usize)
    }
}

/// Counts each item, and never too low.
///
/// A count is too high by more than `error` times the total with a chance of at most `failure`.
#[pyclass(module = "tamis", frozen, extends = Structure)]
#[derive(Default)]
pub(crate) struct CountMin;

#[pymethods]
impl CountMin {
    #[new]
    #[pyo3(signature = (error=0.0001, failure=0.01))]
    fn new(error: f64, failure: f64) -> Result<PyClassInitializer<Self>> {
        Ok(Structure::of(Self, sketch::CountMin::new(error, failure)?))
    }

    /// The sum of all counts.
    #[getter]
    fn total(this: &Bound<'_, Self>) -> PyResult<u64> {
        Ok(this.as_super().get().read(this.py())?.get::<sketch::CountMin>().total())
    }

    /// Counts `item`, `count` times.
    #[pyo3(signature = (item, count=1))]
    fn add(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>, count: u64) -> PyResult<()> {
        with_item(item, |item| {
            this.as_super().get().write(this.py())?.get_mut::<sketch::CountMin>().add(item, count);
            Ok(())
        })?
    }

    /// Counts every item of a column or an iterable, once or as often as `counts` says.
    #[pyo3(signature = (items, counts=None))]
    fn update(
        this: &Bound<'_, Self>,
        items: &Bound<'_, PyAny>,
        counts: Option<&Bound<'_, PyAny>>,
    ) -> Result<()> {
        let insert = |sketch: &mut sketch::CountMin, batch: &[&[u8]]| sketch.insert_batch(batch);
        count_all(this.as_super(), (items, counts), insert, |sketch, item, count| sketch.add(item, count))
    }

    /// The count of `item`, with its bounds.
    fn estimate<'py>(this: &Bound<'py, Self>, item: &Bound<'_, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        estimate(this.py(), Self::count_of(this, item)?)
    }

    /// The count of each row of `column`, and 0 for a null.
    fn counts<'py>(this: &Bound<'py, Self>, column: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let (rows, mut counts) = (Column::new(column, Holding::Items)?, Vec::new());
        this.as_super().get().reading(this.py(), |inner| {
            rows.for_each_batch(|batch| {
                let mut estimates = vec![Estimate::default(); batch.len()];
                rows.with_items(batch, |items| {
                    inner.get::<sketch::CountMin>().estimate_batch(items.all, &mut estimates);
                    items.nulls.iter().for_each(|&at| estimates[at].value = 0);
                });
                counts.extend(estimates.iter().map(|count| count.value));
                Ok(())
            })
        })??;
        answers::like(column, Arc::new(UInt64Array::from(counts)))
    }

    fn __contains__(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(Self::count_of(this, item)?.value > 0)
    }
}

impl CountMin {
    fn count_of(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> PyResult<Estimate<u64>> {
        with_item(item, |item| {
            Ok(this.as_super().get().read(this.py())?.get::<sketch::CountMin>().estimate(item))
        })?
    }
}

/// Finds the most frequent items, with enough room to rank `k` of a skewed stream. Its bounds are certain.
#[pyclass(module = "tamis", frozen, extends = Structure)]
#[derive(Default)]
pub(crate) struct TopK;

#[pymethods]
impl TopK {
    #[new]
    #[pyo3(signature = (k=100))]
    fn new(k: usize) -> Result<PyClassInitializer<Self>> {
        Ok(Structure::of(Self, SpaceSaving::for_top(k, Seed::random())?))
    }

    /// The sum of all counts.
    #[getter]
    fn total(this: &Bound<'_, Self>) -> PyResult<u128> {
        Ok(this.as_super().get().read(this.py())?.get::<SpaceSaving>().total())
    }

    /// Counts `item`, `count` times.
    #[pyo3(signature = (item, count=1))]
    fn add(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>, count: u64) -> PyResult<()> {
        with_item(item, |item| {
            this.as_super().get().write(this.py())?.get_mut::<SpaceSaving>().add(item, count.into());
            Ok(())
        })?
    }

    /// Counts every item of a column or an iterable, once or as often as `counts` says.
    #[pyo3(signature = (items, counts=None))]
    fn update(
        this: &Bound<'_, Self>,
        items: &Bound<'_, PyAny>,
        counts: Option<&Bound<'_, PyAny>>,
    ) -> Result<()> {
        let insert = |sketch: &mut SpaceSaving, batch: &[&[u8]]| sketch.insert_batch(batch);
        count_all(this.as_super(), (items, counts), insert, |sketch, item, count| {
            sketch.add(item, count.into())
        })
    }

    /// The `k` most frequent items, most first.
    fn top<'py>(this: &Bound<'py, Self>, k: usize) -> PyResult<Bound<'py, PyAny>> {
        leaders(
            this.py(),
            this.as_super().get().reading(this.py(), |inner| owned(inner.get::<SpaceSaving>().top(k)))?,
        )
    }

    /// The count of `item`, with its bounds.
    fn estimate<'py>(this: &Bound<'py, Self>, item: &Bound<'_, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        estimate(this.py(), Self::count_of(this, item)?)
    }

    fn __contains__(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(Self::count_of(this, item)?.lower > 0)
    }
}

impl TopK {
    fn count_of(this: &Bound<'_, Self>, item: &Bound<'_, PyAny>) -> PyResult<Estimate<u128>> {
        with_item(item, |item| {
            Ok(this.as_super().get().read(this.py())?.get::<SpaceSaving>().estimate(item))
        })?
    }
}

/// The median and other quantiles of numbers, from a t-digest of about `compression` means.
#[pyclass(module = "tamis", frozen, extends = Structure)]
#[derive(Default)]
pub(crate) struct Quantiles;

#[pymethods]
impl Quantiles {
    #[new]
    #[pyo3(signature = (compression=1000))]
    fn new(compression: usize) -> Result<PyClassInitializer<Self>> {
        Ok(Structure::of(Self, TDigest::new(compression)?))
    }

    /// Adds a finite number.
    fn add(this: &Bound<'_, Self>, value: f64) -> Result<()> {
        Ok(this.as_super().get().write(this.py())?.get_mut::<TDigest>().insert(value)?)
    }

    /// Adds every number of a column or an iterable, but for nulls and NaN.
    fn update(this: &Bound<'_, Self>, values: &Bound<'_, PyAny>) -> Result<()> {
        let values = Column::new(values, Holding::Numbers)?;
        this.as_super().get().changing(this.py(), |inner| {
            values.check_numbers(finite)?;
            let digest = inner.get_mut::<TDigest>();
            values.for_each_batch(|rows| {
                Ok(digest.insert_batch(&Vec::from_iter(values.numbers(rows).flatten()))?)
            })
        })?
    }

    /// The least value that a `share` of all are at or below, with its bounds, or None if there is none.
    fn quantile<'py>(this: &Bound<'py, Self>, share: f64) -> Result<Option<Bound<'py, PyAny>>> {
        quantile_of(this.py(), this.as_super().get().read(this.py())?.get(), share)
    }

    /// The share of the values that are at or below `value`, with its bounds, or None if there is none.
    fn share_up_to<'py>(this: &Bound<'py, Self>, value: f64) -> PyResult<Option<Bound<'py, PyAny>>> {
        let share = this.as_super().get().read(this.py())?.get::<TDigest>().quantiles().share_up_to(value);
        share.map(|share| estimate(this.py(), share)).transpose()
    }

    fn __len__(this: &Bound<'_, Self>) -> PyResult<usize> {
        Ok(this.as_super().get().read(this.py())?.get::<TDigest>().total() as usize)
    }
}
