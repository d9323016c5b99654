//! Two generations of a filter: the recent one is written, and both are read.

use tamis::file::{Reader, Stored, Writer};
use tamis::{Merge, Result};

/// A generation takes no memory until it is written.
#[derive(Clone, Debug)]
pub(super) struct Twins<G> {
    pub(super) recent: Option<G>,
    pub(super) older: Option<G>,
}

impl<G> Twins<G> {
    pub(super) const EMPTY: Self = Self { recent: None, older: None };

    pub(super) fn iter(&self) -> impl Iterator<Item = &G> {
        self.recent.iter().chain(&self.older)
    }

    /// Forgets the older generation, whose place the recent one takes.
    pub(super) fn age(&mut self) {
        self.older = self.recent.take();
    }

    /// The recent generation, or a new one if that is full or absent.
    pub(super) fn writable(
        &mut self,
        is_full: impl FnOnce(&G) -> bool,
        new: impl FnOnce() -> Result<G>,
    ) -> Result<(&mut G, Option<&G>)> {
        if self.recent.as_ref().is_none_or(is_full)
            && let Some(full) = self.recent.replace(new()?)
        {
            self.older = Some(full);
        }
        Ok((self.recent.as_mut().expect("it was just made"), self.older.as_ref()))
    }
}

impl<G: Merge + Clone> Twins<G> {
    pub(super) fn merged(mut self, other: &Self) -> Result<Self> {
        for (ours, theirs) in [(&mut self.recent, &other.recent), (&mut self.older, &other.older)] {
            match (ours, theirs) {
                (Some(ours), Some(theirs)) => ours.merge(theirs)?,
                (ours @ None, theirs) => ours.clone_from(theirs),
                (Some(_), None) => {}
            }
        }
        Ok(self)
    }
}

impl<G: Stored> Twins<G> {
    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        for generation in [&self.recent, &self.older] {
            writer.u64(generation.is_some().into());
            generation.iter().for_each(|generation| generation.write_fields(writer));
        }
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self> {
        let mut read_one = || (reader.u64()? != 0).then(|| G::read_fields(reader)).transpose();
        Ok(Self { recent: read_one()?, older: read_one()? })
    }
}
