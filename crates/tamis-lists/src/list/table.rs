//! The indicators' real bytes, in a static hash table with under a byte of index for each.
//!
//! Records are grouped by bucket. Each is the key's length, the key and, if the list has several
//! origins, the key's origin; numbers are LEB128.

use tamis::file::{Array, Reader, Writer};
use tamis::{Digest, Hasher, prefetch_at};

use super::number;
use crate::{Error, Result};

const KEYS_IN_BUCKET: usize = 5;

#[derive(Clone, Debug)]
pub(crate) struct Table {
    hasher: Hasher,
    has_origins: bool,
    /// Where each bucket starts in `records`, and then where the last ends.
    starts: Array<u32>,
    records: Array<u8>,
}

impl Table {
    /// `keys` gives `count` of `(low word of the digest, key, origin)`, ordered by the first.
    pub(super) fn build<'a>(
        hasher: Hasher,
        has_origins: bool,
        count: usize,
        keys: impl Iterator<Item = (u64, &'a [u8], u32)>,
    ) -> Result<Self> {
        let buckets = count / KEYS_IN_BUCKET + 1;
        let (mut starts, mut records) = (Vec::with_capacity(buckets + 1), Vec::new());
        let position = |records: &Vec<u8>| u32::try_from(records.len()).map_err(|_| Error::TooLarge);
        for (low, key, origin) in keys {
            starts.resize(Digest::from(u128::from(low)).index(buckets) + 1, position(&records)?);
            number::push(&mut records, key.len() as u32);
            records.extend_from_slice(key);
            if has_origins {
                number::push(&mut records, origin);
            }
        }
        starts.resize(buckets + 1, position(&records)?);
        Ok(Self { hasher, has_origins, starts: starts.into(), records: records.into() })
    }

    pub(crate) fn seed(&self) -> tamis::Seed {
        self.hasher.seed()
    }

    pub(super) fn hasher(&self) -> &Hasher {
        &self.hasher
    }

    pub(super) fn records(&self) -> &[u8] {
        &self.records
    }

    /// The origin of `key`, if it is here.
    pub(crate) fn find(&self, key: &[u8]) -> Option<u32> {
        self.find_in(self.bucket(self.hasher.digest(key)), key)
    }

    #[inline(always)]
    fn bucket(&self, digest: Digest) -> &[u8] {
        let starts = &*self.starts;
        let bucket = digest.index(starts.len() - 1);
        self.records.get(starts[bucket] as usize..starts[bucket + 1] as usize).unwrap_or_default()
    }

    #[inline]
    fn find_in(&self, records: &[u8], key: &[u8]) -> Option<u32> {
        // Most calls to `memcmp` are spared by the last byte, and all by the length of an IPv4 address's key.
        let is_key = |stored: &[u8]| match <&[u8; 5]>::try_from(key) {
            Ok(key) => stored == key,
            Err(_) => stored.last() == key.last() && stored == key,
        };
        self.decode(records).find(|&(stored, _)| is_key(stored)).map(|(_, origin)| origin)
    }

    /// As [`Self::find`] for each key. That would wait for memory twice; here the reads overlap, and are
    /// started before the first answer is taken.
    pub(crate) fn find_batch(&self, keys: &[&[u8]]) -> impl Iterator<Item = Option<u32>> {
        let mut digests = vec![Digest::default(); keys.len()];
        self.hasher.digest_batch(keys, &mut digests);
        let starts = &*self.starts;
        digests.iter().for_each(|digest| prefetch_at(starts, digest.index(starts.len() - 1)));
        let buckets = Vec::from_iter(digests.iter().map(|&digest| self.bucket(digest)).inspect(|bucket| {
            [0, bucket.len() / 2, bucket.len().wrapping_sub(1)]
                .into_iter()
                .for_each(|at| prefetch_at(bucket, at));
        }));
        buckets.into_iter().zip(keys).map(|(bucket, key)| self.find_in(bucket, key))
    }

    /// Every key, with its origin.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], u32)> {
        self.decode(&self.records)
    }

    /// Every key with its origin, after the place that [`Self::key_at`] takes.
    pub(crate) fn places(&self) -> impl Iterator<Item = (u32, (&[u8], u32))> {
        let mut rest = &self.records[..];
        std::iter::from_fn(move || {
            Some(((self.records.len() - rest.len()) as u32, self.take_record(&mut rest)?))
        })
    }

    pub(crate) fn key_at(&self, place: u32) -> &[u8] {
        let mut rest = self.records.get(place as usize..).unwrap_or_default();
        self.take_record(&mut rest).map_or(&[], |(key, _)| key)
    }

    /// Stops at a record that makes no sense, so that opening need not check them all.
    fn decode<'a>(&self, mut records: &'a [u8]) -> impl Iterator<Item = (&'a [u8], u32)> {
        std::iter::from_fn(move || self.take_record(&mut records))
    }

    #[inline]
    fn take_record<'a>(&self, records: &mut &'a [u8]) -> Option<(&'a [u8], u32)> {
        let length = number::take(records)?;
        let key = records.split_off(..length as usize)?;
        Some((key, if self.has_origins { number::take(records)? } else { 0 }))
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        writer.seed(self.hasher.seed());
        writer.u64(self.has_origins.into());
        writer.array(&self.starts);
        writer.array(&self.records);
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let (hasher, has_origins) = (Hasher::new(reader.seed()?), reader.u64()? != 0);
        let table = Self { hasher, has_origins, starts: reader.array()?, records: reader.array()? };
        reader.check(table.starts.len() >= 2, "its table has no bucket")?;
        Ok(table)
    }
}
