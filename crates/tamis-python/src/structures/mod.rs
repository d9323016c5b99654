//! Filters and sketches, and what all of them share: merging, copying, files and pickling.

mod count;
mod filter;
mod learned;
mod shared;
mod sketches;

pub(crate) use count::Count;
pub(crate) use filter::Filter;
pub(crate) use sketches::{CountMin, HyperLogLog, Quantiles, TopK};

use std::any::Any;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use pyo3::PyClass;
use pyo3::exceptions::{PyFileExistsError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use tamis::file::{Container, Lock, Stored};
use tamis::sketch;
use tamis_lists::filter::{self as any_filter, FilterError, KeptFilter, Opened};

use crate::error::{Result, in_file, invalid};
use crate::from_package;
use crate::lists::trusting;
use crate::waiting::interruptibly;
use shared::{Reading, Shared, Writing};

/// A filter or a sketch of the libraries.
trait Inner: Any + Send + Sync {
    fn bytes(&self) -> Vec<u8>;

    fn copy(&self) -> Result<Box<dyn Inner>>;

    fn empty_like(&self) -> Result<Box<dyn Inner>>;

    /// Takes in `other`, which is of its own type, or stays as it was.
    fn take_in(&mut self, other: &dyn Inner) -> Result<()>;

    /// Whether the file at `path` is an earlier one of its sort.
    fn may_replace(&self, path: &Path) -> bool;

    fn write_file(&self, path: &Path) -> tamis::Result<()>;

    /// It as an instance of its class.
    fn into_object(self: Box<Self>, py: Python<'_>) -> PyResult<Bound<'_, PyAny>>;
}

impl dyn Inner {
    #[inline]
    fn get<T: Inner>(&self) -> &T {
        (self as &dyn Any).downcast_ref().expect("each class holds one type")
    }

    #[inline]
    fn get_mut<T: Inner>(&mut self) -> &mut T {
        (self as &mut dyn Any).downcast_mut().expect("each class holds one type")
    }
}

/// What every filter and sketch can do. Threads may share one.
#[pyclass(module = "tamis", frozen, subclass)]
pub(crate) struct Structure(Shared<Box<dyn Inner>>);

impl Structure {
    fn of<C: PyClass<BaseType = Self>>(class: C, inner: impl Inner) -> PyClassInitializer<C> {
        PyClassInitializer::from(Self(Shared::new(Box::new(inner)))).add_subclass(class)
    }

    #[inline]
    fn read(&self, py: Python<'_>) -> PyResult<Reading<'_, Box<dyn Inner>>> {
        self.0.read(py)
    }

    #[inline]
    fn write<'a>(&'a self, py: Python<'a>) -> PyResult<Writing<'a, Box<dyn Inner>>> {
        self.0.write(py)
    }

    /// Runs `work` without the GIL.
    fn reading<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&dyn Inner) -> T + Send) -> PyResult<T> {
        let inner = &**self.read(py)?;
        Ok(py.detach(|| work(inner)))
    }

    /// Runs `work` without the GIL.
    fn changing<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut dyn Inner) -> T + Send,
    ) -> PyResult<T> {
        let inner = &mut **self.write(py)?;
        Ok(py.detach(|| work(inner)))
    }
}

#[pymethods]
impl Structure {
    /// Opens a file of `save`, `tamis filter` or `tamis count --save`.
    ///
    /// With `trust`, one or more minisign public keys or their files, one of them must have signed it.
    #[classmethod]
    #[pyo3(signature = (path, *, trust=None))]
    fn load<'py>(
        class: &Bound<'py, PyType>,
        path: PathBuf,
        trust: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let keys = from_package(class.py(), "_arguments", "trusted_keys")?.call1((trust,))?;
        let trust = trusting(&keys.extract::<Vec<String>>()?)?;
        let inner = interruptibly(class.py(), move |_| {
            let signed = trust.read(&path).map_err(|error| in_file(&path, error))?;
            inner_of(&path, signed.map(|signed| signed.bytes)).map_err(|error| in_file(&path, error))
        })?;
        instance_of(class, inner)
    }

    /// The structure whose file is `data`.
    #[classmethod]
    fn from_bytes<'py>(
        class: &Bound<'py, PyType>,
        data: std::borrow::Cow<'_, [u8]>,
    ) -> Result<Bound<'py, PyAny>> {
        instance_of(class, class.py().detach(|| inner_of(Path::new(""), Some(data.into())))?)
    }

    /// Writes its file, all at once. It replaces only an earlier file of its sort.
    ///
    /// A new file is for its owner alone, since it holds the secret seed.
    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        let locked = path.clone();
        let _lock = interruptibly(py, move |_| {
            Lock::reserve(&locked).map_err(|cause| in_file(&locked, tamis::Error::Io(cause)))
        })?;
        self.reading(py, |inner| {
            if path.metadata().is_ok_and(|old| old.len() > 0) && !inner.may_replace(&path) {
                let advice = "it holds something else, so it is left alone; remove it or choose another name";
                return Err(PyFileExistsError::new_err(format!("{}: {advice}", path.display())).into());
            }
            inner.write_file(&path).map_err(|error| in_file(&path, error))
        })?
    }

    /// Its file, which holds the secret seed.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.reading(py, Inner::bytes)?))
    }

    /// A copy.
    fn copy<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(self.reading(py, Inner::copy)??.into_object(py)?)
    }

    /// An empty one with the same seed and settings, so that the two can be merged with `|`.
    fn empty_like<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        Ok(self.reading(py, Inner::empty_like)??.into_object(py)?)
    }

    fn __or__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, Self>) -> Result<Bound<'py, PyAny>> {
        let both = this.get().copy(this.py())?;
        Self::__ior__(both.cast().map_err(PyErr::from)?, other)?;
        Ok(both)
    }

    fn __ior__(this: &Bound<'_, Self>, other: &Bound<'_, Self>) -> Result<()> {
        if !this.get_type().is(other.get_type()) {
            let (ours, theirs) = (this.get_type().name()?, other.get_type().name()?);
            return Err(PyTypeError::new_err(format!("a {ours} cannot take in a {theirs}")).into());
        }
        // With a copy, no thread holds two locks.
        let other = other.get().reading(this.py(), Inner::copy)??;
        this.get().changing(this.py(), |inner| inner.take_in(&*other))?
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyAny>, (Bound<'py, PyBytes>,))> {
        Ok((this.get_type().getattr("from_bytes")?, (this.get().to_bytes(this.py())?,)))
    }
}

fn inner_of(path: &Path, bytes: Option<Vec<u8>>) -> std::result::Result<Box<dyn Inner>, FilterError> {
    let file = match Opened::new(path, bytes)? {
        Opened::Tamis(file) => file,
        Opened::Dcso(filter, _) => return Ok(Box::new(KeptFilter::new(filter))),
    };
    Ok(match file.kind() {
        sketch::Tally::KIND => Box::new(file.read::<sketch::Tally>()?),
        sketch::HyperLogLog::KIND => Box::new(file.read::<sketch::HyperLogLog>()?),
        sketch::CountMin::KIND => Box::new(file.read::<sketch::CountMin>()?),
        sketch::SpaceSaving::KIND => Box::new(file.read::<sketch::SpaceSaving>()?),
        sketch::TDigest::KIND => Box::new(file.read::<sketch::TDigest>()?),
        kind => Box::new(KeptFilter::new(
            any_filter::read(&file)?.ok_or_else(|| FilterError::OtherKind(kind.into()))?,
        )),
    })
}

fn instance_of<'py>(class: &Bound<'py, PyType>, inner: Box<dyn Inner>) -> Result<Bound<'py, PyAny>> {
    let object = inner.into_object(class.py())?;
    if !object.is_instance(class)? {
        return Err(invalid(format_args!(
            "it holds a {}, not a {}",
            object.get_type().name()?,
            class.name()?
        )));
    }
    Ok(object)
}

fn kind_at(path: &Path) -> io::Result<Option<String>> {
    let mut start = Vec::new();
    File::open(path)?.take(64).read_to_end(&mut start)?;
    Ok(Container::kind_of(&start))
}
