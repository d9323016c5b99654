//! The stores that overrule the filters.

use std::collections::BTreeSet;

use tamis::Digest;
use tamis::file::{Reader, Writer};

/// Popular items that the filters would flag, as 32 bits of their digests. It is exact where that
/// matters: a listed item that shares those bits is put among the additions, which come first.
#[derive(Clone, Debug, Default)]
pub(super) struct Cleared(Vec<u32>);

impl Cleared {
    pub(super) fn new(digests: impl Iterator<Item = Digest>) -> Self {
        Self(digests.map(tag).collect::<BTreeSet<_>>().into_iter().collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn contains(&self, digest: Digest) -> bool {
        self.0.binary_search(&tag(digest)).is_ok()
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        writer.array(&self.0);
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let tags = reader.array::<u32>()?.to_vec();
        reader.check(tags.is_sorted(), "the popular store is out of order")?;
        Ok(Self(tags))
    }
}

fn tag(digest: Digest) -> u32 {
    (digest.high() >> 32) as u32
}

/// Items that were added or sheltered after the build, each as 32 bits of its digest and 96 of BLAKE3.
///
/// By then the file may be public, and with it the seed. A filter, or the digest alone, would let
/// someone craft an addition that flags a popular item, or a report that clears a listed one.
#[derive(Clone, Debug, Default)]
pub(super) struct Exact(BTreeSet<[u32; 4]>);

impl Exact {
    fn entry(item: &[u8], digest: Digest) -> [u32; 4] {
        let hash = blake3::hash(item);
        let (words, _) = hash.as_bytes().as_chunks();
        let [first, second, third] = [0, 1, 2].map(|index| u32::from_le_bytes(words[index]));
        [tag(digest), first, second, third]
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn insert(&mut self, item: &[u8], digest: Digest) {
        self.0.insert(Self::entry(item, digest));
    }

    #[inline]
    pub(super) fn contains(&self, item: &[u8], digest: Digest) -> bool {
        !self.0.is_empty()
            && self.0.range([tag(digest), 0, 0, 0]..).next().is_some_and(|next| next[0] == tag(digest))
            && self.0.contains(&Self::entry(item, digest))
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        writer.array(&self.0.iter().copied().collect::<Vec<_>>());
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        Ok(Self(reader.array()?.iter().copied().collect()))
    }
}
