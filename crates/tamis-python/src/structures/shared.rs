//! A value that Python's threads share, with or without the GIL.
//!
//! Letting go of a lock waits for every read before it. So a lock around each lookup would have a loop
//! wait out each miss of the cache, which costs more than all the rest. The GIL does for those.
#![expect(unsafe_code, reason = "the GIL stands in for the lock")]

use std::cell::{RefCell, UnsafeCell};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::RwLockExt;

thread_local! {
    /// The addresses of the locks that this thread holds or waits for.
    static HELD: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// A note of a lock in its thread's [`HELD`]. A signal's handler runs inside a call, and must not wait for it.
struct Claim(usize, PhantomData<RwLockReadGuard<'static, ()>>);

impl Claim {
    fn new(lock: &RwLock<()>) -> PyResult<Self> {
        let address = std::ptr::from_ref(lock).addr();
        if HELD.with_borrow(|held| held.contains(&address)) {
            return Err(PyRuntimeError::new_err(
                "it is in use by the call that this code interrupted; in a signal's handler, set a flag instead",
            ));
        }
        HELD.with_borrow_mut(|held| held.push(address));
        Ok(Self(address, PhantomData))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        HELD.with_borrow_mut(|held| held.retain(|&address| address != self.0));
    }
}

pub(super) struct Shared<T> {
    value: UnsafeCell<T>,
    lock: RwLock<()>,
    /// Whether there is a [`Writing`]. It is set, cleared and read only with the GIL.
    is_changing: AtomicBool,
}

// SAFETY: a `Writing` excludes every `Reading` by the lock, and every `peek` by the flag.
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

pub(super) struct Reading<'a, T> {
    value: &'a T,
    _lock: (RwLockReadGuard<'a, ()>, Claim),
}

/// Its token keeps it on its thread, where it is dropped with the GIL.
pub(super) struct Writing<'a, T> {
    shared: &'a Shared<T>,
    _lock: (RwLockWriteGuard<'a, ()>, Claim, Python<'a>),
}

impl<T> Shared<T> {
    pub(super) fn new(value: T) -> Self {
        Self { value: value.into(), lock: RwLock::new(()), is_changing: false.into() }
    }

    pub(super) fn read(&self, py: Python<'_>) -> PyResult<Reading<'_, T>> {
        let claim = Claim::new(&self.lock)?;
        let lock = self.lock.read_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held for as long as the reference, so there is no `Writing`.
        Ok(Reading { value: unsafe { &*self.value.get() }, _lock: (lock, claim) })
    }

    pub(super) fn write<'a>(&'a self, py: Python<'a>) -> PyResult<Writing<'a, T>> {
        let claim = Claim::new(&self.lock)?;
        let lock = self.lock.write_py_attached(py).unwrap_or_else(PoisonError::into_inner);
        self.is_changing.store(true, Ordering::Relaxed);
        Ok(Writing { shared: self, _lock: (lock, claim, py) })
    }

    /// Runs `look`, which must be brief and must not use Python, since that may let go of the GIL.
    #[inline]
    pub(super) fn peek<R>(&self, py: Python<'_>, look: impl FnOnce(&T) -> R + Send) -> PyResult<R> {
        if self.is_changing.load(Ordering::Relaxed) {
            return Ok(look(&*self.read(py)?));
        }
        // SAFETY: there is no `Writing`, and making one takes the GIL, which is held until `look` returns.
        // The module declares that it needs the GIL.
        Ok(look(unsafe { &*self.value.get() }))
    }
}

impl<T> Deref for Reading<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> Deref for Writing<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: nothing else reaches the value while this lives.
        unsafe { &*self.shared.value.get() }
    }
}

impl<T> DerefMut for Writing<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: nothing else reaches the value while this lives.
        unsafe { &mut *self.shared.value.get() }
    }
}

impl<T> Drop for Writing<'_, T> {
    fn drop(&mut self) {
        self.shared.is_changing.store(false, Ordering::Relaxed);
    }
}
