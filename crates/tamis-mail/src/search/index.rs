//! The index: a padded filter for each message.

use std::collections::BTreeSet;

use blstrs::G2Affine;
use group::{Curve, CurveAffine};
use mail_parser::{HeaderName, MimeHeaders};
use tamis::file::{Reader, Stored, Writer};

use tamis::{Digest, Seed};

use super::add_words;
use super::codewords::Shape;
use super::key::{IndexKey, KeyId, Scheme, point_of, read_point, scalar};
use super::trapdoor::{Secret, Trapdoor, keyed_codeword, paired_codeword};
use crate::error::require;
use crate::message::text_of;
use crate::{Error, Message, Result};

const MOST_WORDS: u64 = 1 << 20;
/// Each word costs a pairing, so a stranger's message could otherwise hold a server for long.
const MOST_PAIRED_WORDS: usize = 1 << 16;
const RATES: std::ops::RangeInclusive<f64> = 1e-15..=0.9;

/// Filters of messages' words. It holds no key.
#[derive(Clone, Debug)]
pub struct Index {
    scheme: Scheme,
    key: KeyId,
    words: u64,
    rate: f64,
    entries: Vec<Entry>,
}

/// One message of an index. What its methods give is stored in the clear.
#[derive(Clone, Debug)]
pub struct Entry {
    message_id: String,
    mailbox: String,
    number: u64,
    /// Makes this message's codewords its own: random bytes, or a random point.
    nonce: Vec<u8>,
    words: u64,
    shape: Shape,
    filter: Vec<u8>,
}

impl Index {
    /// An empty index whose filters are padded to `words` different words, and answer yes for an
    /// absent one at `rate`. A longer message is padded to `words` times a power of two.
    pub fn new<'a>(key: impl Into<IndexKey<'a>>, words: u64, rate: f64) -> Result<Self> {
        require((1..=MOST_WORDS).contains(&words), "filters are padded to between 1 and 1,048,576 words")?;
        require(RATES.contains(&rate), "the rate of an index is from 1e-15 to 0.9")?;
        let key = key.into();
        Ok(Self { scheme: key.scheme(), key: key.id(), words, rate, entries: Vec::new() })
    }

    /// Adds `message`, which is the `number`th of `mailbox`. `seed` must be random and new each
    /// time, and be forgotten: it gives away the padding, and with a public key the words.
    ///
    /// # Errors
    /// [`Error::WrongKey`], or [`Error::Malformed`] if the message has too many different words.
    pub fn add<'a>(
        &mut self,
        key: impl Into<IndexKey<'a>>,
        message: &Message<'_>,
        mailbox: &str,
        number: u64,
        seed: Seed,
    ) -> Result<&Entry> {
        let key = key.into();
        if key.id() != self.key {
            return Err(Error::WrongKey);
        }
        let (nonce, mut codewords) = codewords(key, &words_of(message), seed)?;
        let padded = self.words * (codewords.len() as u64).div_ceil(self.words).next_power_of_two();
        let mut padding = vec![0u128; padded as usize - codewords.len()];
        let mut random = blake3::Hasher::new_derive_key("tamis mail index 1: padding");
        random.update(&seed.to_bytes()).finalize_xof().fill(bytemuck::cast_slice_mut(&mut padding));
        codewords.extend(padding.into_iter().map(Digest::from));

        let shape = Shape::new(padded, self.rate);
        let filter = shape.filter_of(codewords.into_iter());
        let message_id = message.id().unwrap_or_default();
        Ok(self.entries.push_mut(Entry {
            message_id,
            mailbox: mailbox.into(),
            number,
            nonce,
            words: padded,
            shape,
            filter,
        }))
    }

    /// The messages that may have the words of all `trapdoors`. None that has them is missed.
    pub fn search(&self, trapdoors: &[Trapdoor]) -> Result<Vec<&Entry>> {
        if trapdoors.iter().any(|trapdoor| trapdoor.key != self.key) {
            return Err(Error::WrongKey);
        }
        let found = self.entries.iter().map(|entry| Ok(entry.has_all(trapdoors)?.then_some(entry)));
        found.filter_map(Result::transpose).collect()
    }

    /// The messages, in the order in which they were added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Which key it is written with.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    /// The different words to which a filter is padded, at least.
    pub fn words(&self) -> u64 {
        self.words
    }

    /// The chance that a message is found for a word that it lacks.
    pub fn false_positive_rate(&self) -> f64 {
        self.rate
    }
}

impl Entry {
    /// The message's `Message-ID`.
    pub fn message_id(&self) -> Option<&str> {
        Some(self.message_id.as_str()).filter(|id| !id.is_empty())
    }

    /// The name of its mailbox.
    pub fn mailbox(&self) -> &str {
        &self.mailbox
    }

    /// Its number there.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The words to which its filter is padded.
    pub fn words(&self) -> u64 {
        self.words
    }

    fn has_all(&self, trapdoors: &[Trapdoor]) -> Result<bool> {
        for trapdoor in trapdoors {
            let codeword = match &trapdoor.secret {
                Secret::Hash(hash) => keyed_codeword(hash, &self.nonce),
                Secret::Point(point) => paired_codeword(point, &read_point(&self.nonce)?),
            };
            if !self.shape.contains(&self.filter, codeword) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn words_of(message: &Message<'_>) -> BTreeSet<Vec<u8>> {
    let mut words = BTreeSet::new();
    for name in [HeaderName::Subject, HeaderName::From, HeaderName::To, HeaderName::Cc] {
        message.decoded_headers(name).for_each(|text| add_words(&text, &mut words));
    }
    for part in message.parts() {
        add_words(part.attachment_name().unwrap_or_default(), &mut words);
        add_words(&text_of(part).unwrap_or_default(), &mut words);
    }
    words
}

/// A message's nonce, and the codeword of each of its words.
fn codewords(key: IndexKey<'_>, words: &BTreeSet<Vec<u8>>, seed: Seed) -> Result<(Vec<u8>, Vec<Digest>)> {
    match key {
        IndexKey::Secret(_) if words.len() as u64 > MOST_WORDS => {
            Err(Error::Malformed("it has more than the limit of 1,048,576 different words"))
        }
        IndexKey::Public(_) if words.len() > MOST_PAIRED_WORDS => {
            Err(Error::Malformed("it has more than the limit of 65,536 different words for a public key"))
        }
        IndexKey::Secret(key) => {
            let (nonce, key) =
                (blake3::derive_key("tamis mail index 1: nonce", &seed.to_bytes()), key.word_key());
            let codeword = |word: &Vec<u8>| keyed_codeword(blake3::keyed_hash(&key, word).as_bytes(), &nonce);
            Ok((nonce.into(), words.iter().map(codeword).collect()))
        }
        IndexKey::Public(key) => {
            let exponent = scalar("tamis mail index 1: message exponent", seed);
            let [nonce, shared] = [G2Affine::generator(), key.0].map(|point| (point * exponent).to_affine());
            let codewords = words.iter().map(|word| paired_codeword(&point_of(word), &shared));
            Ok((nonce.to_compressed().into(), codewords.collect()))
        }
    }
}

impl Stored for Index {
    const KIND: &'static str = "mail-index";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.u64((self.scheme == Scheme::Public).into());
        writer.u64(u64::from_le_bytes(self.key));
        writer.u64(self.words);
        writer.f64(self.rate);
        writer.usize(self.entries.len());
        for entry in &self.entries {
            writer.u64(entry.words);
            writer.u64(entry.number);
            writer.array(&entry.filter);
            writer.array(&entry.nonce);
            writer.text(&entry.message_id);
            writer.text(&entry.mailbox);
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let (scheme, key, words, rate) = (reader.u64()?, reader.u64()?, reader.u64()?, reader.f64()?);
        let is_sound = scheme <= 1 && (1..=MOST_WORDS).contains(&words) && RATES.contains(&rate);
        reader.check(is_sound, "the index's settings are impossible")?;
        let read_entry = |reader: &mut Reader<'_>| {
            let (words, number) = (reader.u64()?, reader.u64()?);
            let (filter, nonce) = (reader.array::<u8>()?.to_vec(), reader.array::<u8>()?.to_vec());
            // The size is read and not computed, since logarithms may round otherwise on another platform.
            reader.check(!filter.is_empty(), "a filter is empty")?;
            let shape = Shape::new(words, rate).with_bytes(filter.len());
            Ok(Entry {
                words,
                shape,
                filter,
                number,
                nonce,
                message_id: reader.text()?,
                mailbox: reader.text()?,
            })
        };
        let entries = (0..reader.usize()?).map(|_| read_entry(reader)).collect::<tamis::Result<_>>()?;
        let scheme = if scheme == 1 { Scheme::Public } else { Scheme::Secret };
        Ok(Self { scheme, key: key.to_le_bytes(), words, rate, entries })
    }
}
