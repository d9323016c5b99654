//! What `tamis count` keeps.

use pyo3::prelude::*;
use pyo3::types::PyList;
use tamis::Seed;
use tamis::sketch::{Tally, TallyParts, TallyShape};

use super::Structure;
use super::sketches::{Classed, estimate, finite, leaders, owned, quantile_of};
use crate::column::{Column, Holding};
use crate::error::{Result, invalid};

/// So that no sum of them, in units, can pass the tally's limit.
const HEAVIEST: f64 = 1e18;

/// The distinct and the most frequent items of a stream, as `tamis count` keeps and saves them.
///
/// It has room to list `top` items. They are ranked by their counts, by the sum of their `weights`, or by
/// their distinct `partners`. With `quantiles`, it also keeps those of a column of values.
#[pyclass(module = "tamis", frozen, extends = Structure)]
#[derive(Default)]
pub(crate) struct Count;

impl Classed for Tally {
    type Class = Count;

    fn emptied(&self) -> tamis::Result<Self> {
        Self::new(self.shape(), self.parts())
    }
}

#[pymethods]
impl Count {
    #[new]
    #[pyo3(signature = (top=10, *, weights=false, partners=false, quantiles=false))]
    fn new(top: usize, weights: bool, partners: bool, quantiles: bool) -> Result<PyClassInitializer<Self>> {
        if weights && partners {
            return Err(invalid("items are ranked by weights or by partners, not both"));
        }
        let parts = TallyParts { weight: weights, partners, quantiles };
        Ok(Structure::of(Self, Tally::new(TallyShape::listing(top, parts, Seed::random()), parts)?))
    }

    /// The rows that had an item.
    #[getter]
    fn rows(this: &Bound<'_, Self>) -> PyResult<u64> {
        Ok(this.as_super().get().read(this.py())?.get::<Tally>().rows())
    }

    /// The rows that had a null in any column.
    #[getter]
    fn missing(this: &Bound<'_, Self>) -> PyResult<u64> {
        Ok(this.as_super().get().read(this.py())?.get::<Tally>().missing())
    }

    /// Counts one row. `update` is much faster.
    #[pyo3(signature = (item, *, weight=None, partner=None, value=None))]
    fn add<'py>(
        this: &Bound<'py, Self>,
        item: Bound<'py, PyAny>,
        weight: Option<Bound<'py, PyAny>>,
        partner: Option<Bound<'py, PyAny>>,
        value: Option<Bound<'py, PyAny>>,
    ) -> Result<()> {
        let column = |cell| PyList::new(this.py(), [cell]).map(Bound::into_any);
        let [weights, partners, values] = [weight, partner, value].map(|cell| cell.map(column).transpose());
        Self::update(this, &column(item)?, weights?.as_ref(), partners?.as_ref(), values?.as_ref())
    }

    /// Counts every row. Give the columns that it was made for: `weights`, `partners`, and `values` for quantiles.
    #[pyo3(signature = (items, *, weights=None, partners=None, values=None))]
    fn update(
        this: &Bound<'_, Self>,
        items: &Bound<'_, PyAny>,
        weights: Option<&Bound<'_, PyAny>>,
        partners: Option<&Bound<'_, PyAny>>,
        values: Option<&Bound<'_, PyAny>>,
    ) -> Result<()> {
        let given = TallyParts {
            weight: weights.is_some(),
            partners: partners.is_some(),
            quantiles: values.is_some(),
        };
        let items = Column::new(items, Holding::Items)?;
        let (weights, values) =
            (items.beside(weights, Holding::Numbers)?, items.beside(values, Holding::Numbers)?);
        let partners = items.beside(partners, Holding::Items)?;
        this.as_super().get().changing(this.py(), |inner| {
            let tally = inner.get_mut::<Tally>();
            check_parts(tally.parts(), given)?;
            let unit = tally.unit();
            weights.iter().try_for_each(|weights| weights.check_numbers(|weight| in_units(weight, unit)))?;
            values.iter().try_for_each(|values| values.check_numbers(finite))?;
            items.for_each_batch(|rows| {
                let numbers = |column: &Option<Column>| {
                    column.as_ref().map(|all| Vec::from_iter(all.numbers(rows.clone())))
                };
                let (weights, values) = (numbers(&weights), numbers(&values));
                let mut count = |partners: Option<Vec<Option<&[u8]>>>| {
                    items.with_items(rows.clone(), |items| {
                        items.each().enumerate().try_for_each(|(at, item)| {
                            let (weight, value) =
                                (weights.as_ref().map(|all| all[at]), values.as_ref().map(|all| all[at]));
                            count_row(tally, item, weight, partners.as_ref().map(|all| all[at]), value)
                        })
                    })
                };
                match &partners {
                    Some(partners) => {
                        partners.with_items(rows.clone(), |partners| count(Some(partners.each().collect())))
                    }
                    None => count(None),
                }
            })
        })?
    }

    /// The number of distinct items, with its bounds.
    fn distinct<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        estimate(
            this.py(),
            this.as_super().get().reading(this.py(), |inner| inner.get::<Tally>().distinct())?,
        )
    }

    /// The first `k` items.
    #[pyo3(signature = (k=10))]
    fn top<'py>(this: &Bound<'py, Self>, k: usize) -> PyResult<Bound<'py, PyAny>> {
        let inner = this.as_super().get().read(this.py())?;
        let tally = inner.get::<Tally>();
        if let Some(partners) = tally.partners() {
            let top = owned(partners.top(k)).into_iter();
            return leaders(
                this.py(),
                top.map(|(item, is_cut, count)| (item, is_cut, count.map(|count| count.round() as u64))),
            );
        }
        let (top, unit) = (owned(tally.leaders().top(k)).into_iter(), tally.unit());
        let real = |units: u128| (units / unit) as f64 + (units % unit) as f64 / unit as f64;
        match tally.parts().weight {
            true => leaders(this.py(), top.map(|(item, is_cut, count)| (item, is_cut, count.map(real)))),
            false => leaders(this.py(), top),
        }
    }

    /// As `Quantiles.quantile`.
    fn quantile<'py>(this: &Bound<'py, Self>, share: f64) -> Result<Option<Bound<'py, PyAny>>> {
        let inner = this.as_super().get().read(this.py())?;
        let digest =
            inner.get::<Tally>().quantiles().ok_or_else(|| invalid("this count keeps no quantiles"))?;
        quantile_of(this.py(), digest, share)
    }
}

/// The outer option says whether there is such a column, and the inner whether the row has a value in it.
type Cell<T> = Option<Option<T>>;

fn count_row(
    tally: &mut Tally,
    item: Option<&[u8]>,
    weight: Cell<f64>,
    partner: Cell<&[u8]>,
    value: Cell<f64>,
) -> Result<()> {
    if let Some(item) = item {
        let units = weight.map_or(Ok(1), |weight| in_units(weight.unwrap_or(0.0), tally.unit()))?;
        tally.insert_row(item, units, partner.flatten());
    }
    let is_missing = item.is_none() || weight == Some(None) || partner == Some(None) || value == Some(None);
    tally.add_missing(is_missing.into());
    Ok(value.flatten().map_or(Ok(()), |value| tally.insert_value(value))?)
}

fn in_units(weight: f64, unit: u128) -> Result<u128> {
    if !(0.0..=HEAVIEST).contains(&weight) {
        return Err(invalid(format_args!("a weight must be from 0 to {HEAVIEST:e}, not {weight}")));
    }
    Ok(weight as u128 * unit + (weight.fract() * unit as f64).round() as u128)
}

fn check_parts(kept: TallyParts, given: TallyParts) -> Result<()> {
    let names = [(kept.weight, "weights"), (kept.partners, "partners"), (kept.quantiles, "values")];
    let names = || Vec::from_iter(names.into_iter().filter_map(|(is_kept, name)| is_kept.then_some(name)));
    match kept == given {
        true => Ok(()),
        false if names().is_empty() => Err(invalid("this count was made for items alone")),
        false => Err(invalid(format_args!("this count was made for items with {}", names().join(" and ")))),
    }
}
