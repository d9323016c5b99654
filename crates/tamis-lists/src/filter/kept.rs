//! A filter that a program keeps in memory, and changes many times.

use std::any::Any;
use std::io;
use std::ops::Deref;
use std::path::Path;

use super::any::{AnyFilter, Remover, check_capacity};
use super::dcso::DcsoFile;
use super::file::{Opened, filter_in, save};
use super::{FilterError, fill};

/// A filter may pass its capacity by one part in this many before that is seen.
const SLACK: u64 = 64;

/// A filter of any kind that refuses more items than it can hold at its rate.
///
/// Telling how full a Bloom filter is takes a reading of its whole table. So items go straight in while
/// there must be room for them, and otherwise into a copy that is then measured.
///
/// ```
/// use tamis_lists::filter::{Draft, FilterError, KeptFilter, Kind};
///
/// let draft = Draft::new(Kind::Bloom, Some(100), 0.01, "".as_ref());
/// let mut filter = KeptFilter::new(draft.build(|_| Ok::<_, FilterError>(()))?);
/// let mut add = |number: u32| filter.add(1, |add| add(&[&number.to_le_bytes()]));
/// assert!((0..100).try_for_each(&mut add).is_ok());
/// assert!((100..1000).try_for_each(&mut add).is_err());
/// # Ok::<(), FilterError>(())
/// ```
pub struct KeptFilter {
    filter: Box<dyn AnyFilter>,
    /// The items that may go in before it is measured again.
    room: u64,
}

tamis::brief_debug!(KeptFilter: room);

impl KeptFilter {
    /// Keeps `filter`.
    pub fn new(filter: Box<dyn AnyFilter>) -> Self {
        let room = match filter.kind().has_fixed_capacity().then(|| filter.load()) {
            None => u64::MAX,
            Some(load) if load.is_over_capacity => 0,
            Some(load) => load.capacity.saturating_sub(load.items).max(load.capacity / SLACK),
        };
        Self { filter, room }
    }

    /// The filter whose file is `bytes`.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, FilterError> {
        filter_in(Opened::new(Path::new(""), Some(bytes))).map(Self::new)
    }

    /// Its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.filter.write(&mut bytes).expect("a vector accepts every write");
        bytes
    }

    /// A copy.
    pub fn try_clone(&self) -> Result<Self, FilterError> {
        Self::from_bytes(self.to_bytes())
    }

    /// Saves it. A DCSO filter is gzipped if `path` ends in `.gz`.
    pub fn save(&self, path: &Path) -> io::Result<()> {
        match (&*self.filter as &dyn Any).downcast_ref::<DcsoFile>() {
            Some(dcso) => save(path, &dcso.for_path(path)),
            None => save(path, &*self.filter),
        }
    }

    /// Whether `count` more items can be added without a copy.
    #[doc(hidden)]
    pub fn has_room_for(&self, count: u64) -> bool {
        count <= self.room
    }

    /// Adds the items that `read` gives, which are at most `count`. If they are too many, none is added.
    pub fn add<E: From<FilterError>>(
        &mut self,
        count: u64,
        read: impl FnOnce(&mut dyn FnMut(&[&[u8]]) -> Result<(), FilterError>) -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.has_room_for(count) {
            *self = Self::new(fill(self.try_clone()?.filter, read)?);
            return Ok(());
        }
        self.room -= count;
        let kind = self.filter.kind();
        let mut add = self.filter.adder().ok_or(FilterError::CannotAdd(kind))?;
        read(&mut |items| Ok(add(items)?))
    }

    /// What removes items, if its kind can.
    pub fn remover(&mut self) -> Option<Remover<'_>> {
        self.filter.remover()
    }

    /// A filter of the items of both, unless they are too many.
    pub fn merged(&self, other: &Self) -> Result<Self, FilterError> {
        let mut both = self.try_clone()?.filter;
        both.merge_from(&*other.filter)?;
        check_capacity(&*both)?;
        Ok(Self::new(both))
    }
}

impl Deref for KeptFilter {
    type Target = dyn AnyFilter;

    fn deref(&self) -> &Self::Target {
        &*self.filter
    }
}
