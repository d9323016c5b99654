//! One answer for each row of a column.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::Field;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyTuple};
use pyo3_arrow::PyArray;
use pyo3_arrow::ffi::to_array_pycapsules;
use tamis_search::Rows;

use crate::column::{Column, Holding};
use crate::error::Result;
use crate::from_package;

/// An Arrow array of answers, which any library that knows Arrow takes without a copy.
#[pyclass(module = "tamis", frozen, sequence)]
pub(crate) struct Array(ArrayRef);

#[pymethods]
impl Array {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyCapsule>>,
    ) -> PyResult<Bound<'py, PyTuple>> {
        let field = Field::new("", self.0.data_type().clone(), true);
        Ok(to_array_pycapsules(py, field.into(), &self.0, requested_schema)?)
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Bound::new(py, PyArray::from_array_ref(self.0.clone()))?.call_method1("__array__", (dtype, copy))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.to_pylist(py)?.try_iter().map(Bound::into_any)
    }

    fn __repr__(&self) -> String {
        format!("<tamis.Array of {} {}>", self.0.len(), self.0.data_type())
    }

    /// The answers as a list.
    fn to_pylist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        match self.0.as_boolean_opt() {
            Some(answers) => PyList::new(py, answers.values()),
            None => PyList::new(py, self.0.as_primitive::<UInt64Type>().values().iter()),
        }
    }
}

/// `answers`, which are booleans or counts, as a column of the same library as `column`.
pub(crate) fn like<'py>(column: &Bound<'py, PyAny>, answers: ArrayRef) -> Result<Bound<'py, PyAny>> {
    Ok(from_package(column.py(), "_columns", "like")?.call1((column, Array(answers)))?)
}

pub(crate) fn booleans(mut answers: BooleanBufferBuilder) -> ArrayRef {
    Arc::new(BooleanArray::new(answers.finish(), None))
}

/// What `check` says of each row of `column`, and false for a null. `hold` gives `check` once the rows are there.
pub(crate) fn ask<'py, T: Sync>(
    column: &Bound<'py, PyAny>,
    holding: Holding,
    hold: impl FnOnce() -> PyResult<T>,
    check: impl Fn(&T, &[&[u8]], &mut [bool]) + Sync,
) -> Result<Bound<'py, PyAny>> {
    let rows = Column::new(column, holding)?;
    let (mut all, mut answers, held) = (BooleanBufferBuilder::new(rows.count()), Vec::new(), hold()?);
    column.py().detach(|| {
        rows.for_each_batch(|batch| {
            answers.resize(batch.len(), false);
            rows.with_items(batch, |items| {
                check(&held, items.all, &mut answers);
                items.nulls.iter().for_each(|&at| answers[at] = false);
            });
            all.append_buffer(&BooleanBuffer::collect_bool(answers.len(), |at| answers[at]));
            Ok(())
        })
    })?;
    drop(held);
    like(column, booleans(all))
}
