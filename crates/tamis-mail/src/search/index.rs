//! The index: a padded filter for each message.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use blstrs::G2Affine;
use group::{Curve, CurveAffine};
use mail_parser::{HeaderName, MimeHeaders};
use tamis::file::{Reader, Stored, Writer};

use tamis::{Digest, Seed};

use super::add_words;
use super::codewords::Shape;
use super::key::{IndexKey, KeyId, Scheme, point_of, read_point, scalar};
use super::label::{Label, SealedLabel};
use super::trapdoor::{Secret, Trapdoor, keyed_codeword, paired_codeword};
use crate::error::require;
use crate::message::text_of;
use crate::{Error, Message, Result};

const MOST_WORDS: u64 = 1 << 20;
/// Each word costs a pairing, so a stranger's message could otherwise hold a server for long.
const MOST_PAIRED_WORDS: usize = 1 << 16;
const RATES: std::ops::RangeInclusive<f64> = 1e-15..=0.9;
/// The bits of a file's first field. Version 0.1 stored labels in the clear.
const IS_PUBLIC: u64 = 1;
const IS_SEALED: u64 = 2;

/// Filters of messages' words. It holds no key.
#[derive(Clone)]
pub struct Index {
    scheme: Scheme,
    key: KeyId,
    words: u64,
    rate: f64,
    entries: Vec<Entry>,
}

tamis::brief_debug!(Index: scheme, words, rate);

/// One message of an index.
///
/// Its label is stored sealed. It is known once this process has added the entry, or has found it
/// with trapdoors straight from the [`Key`](super::Key).
#[derive(Clone)]
pub struct Entry {
    label: OnceLock<Label>,
    sealed: Option<SealedLabel>,
    number: u64,
    /// Makes this message's codewords its own: random bytes, or a random point.
    nonce: Vec<u8>,
    words: u64,
    shape: Shape,
    filter: Vec<u8>,
}

tamis::brief_debug!(Entry: number, words, shape);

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
        self.seal(key, seed)?;
        let (nonce, mut codewords) = codewords(key, &words_of(message), seed)?;
        let padded = self.words * (codewords.len() as u64).div_ceil(self.words).next_power_of_two();
        let mut padding = vec![0u128; padded as usize - codewords.len()];
        let mut random = blake3::Hasher::new_derive_key("tamis mail index 1: padding");
        random.update(&seed.to_bytes()).finalize_xof().fill(bytemuck::cast_slice_mut(&mut padding));
        codewords.extend(padding.into_iter().map(Digest::from));

        let shape = Shape::new(padded, self.rate);
        let filter = shape.filter_of(codewords.into_iter());
        let label = Label { message_id: message.id(), mailbox: mailbox.into(), number };
        Ok(self.entries.push_mut(Entry {
            sealed: Some(label.sealed(key, seed)),
            label: label.into(),
            number,
            nonce,
            words: padded,
            shape,
            filter,
        }))
    }

    /// Seals the labels of an index that version 0.1 wrote, as [`Self::add`] does too. `seed` is as there.
    pub fn seal<'a>(&mut self, key: impl Into<IndexKey<'a>>, seed: Seed) -> Result<()> {
        let key = key.into();
        if key.id() != self.key {
            return Err(Error::WrongKey);
        }
        if !self.is_sealed() {
            let mut seeds = blake3::Hasher::new_derive_key("tamis mail label 1: seeds")
                .update(&seed.to_bytes())
                .finalize_xof();
            for entry in &mut self.entries {
                let mut seed = [0; 16];
                seeds.fill(&mut seed);
                entry.sealed = entry.label.get().map(|label| label.sealed(key, Seed::from_bytes(seed)));
            }
        }
        Ok(())
    }

    /// Whether its file hides which messages it stands for.
    pub fn is_sealed(&self) -> bool {
        self.entries.first().is_none_or(|entry| entry.sealed.is_some())
    }

    /// The messages that may have the words of all `trapdoors`. None that has them is missed.
    pub fn search(&self, trapdoors: &[Trapdoor]) -> Result<Vec<&Entry>> {
        if trapdoors.iter().any(|trapdoor| trapdoor.key != self.key) {
            return Err(Error::WrongKey);
        }
        let found = self.entries.iter().map(|entry| Ok(entry.has_all(trapdoors)?.then_some(entry)));
        let found = found.filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        let owner = trapdoors.iter().find_map(|trapdoor| trapdoor.owner.as_ref());
        for entry in found.iter().filter(|entry| entry.label().is_none()) {
            if let (Some(owner), Some(sealed)) = (owner, &entry.sealed) {
                entry.label.set(owner.reveal(sealed)?).ok();
            }
        }
        Ok(found)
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
    /// Its label, if that is known.
    pub fn label(&self) -> Option<&Label> {
        self.label.get()
    }

    /// Its label as it is stored, unless the index is [not sealed](Index::is_sealed).
    pub fn sealed_label(&self) -> Option<&SealedLabel> {
        self.sealed.as_ref()
    }

    /// The message's `Message-ID`, if it has one and its label is known.
    pub fn message_id(&self) -> Option<&str> {
        self.label()?.message_id.as_deref()
    }

    /// The name of its mailbox, which is empty unless its label is known.
    pub fn mailbox(&self) -> &str {
        self.label().map_or("", |label| &label.mailbox)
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
        writer.u64(
            u64::from(self.scheme == Scheme::Public) * IS_PUBLIC + u64::from(self.is_sealed()) * IS_SEALED,
        );
        writer.u64(u64::from_le_bytes(self.key));
        writer.u64(self.words);
        writer.f64(self.rate);
        writer.usize(self.entries.len());
        for entry in &self.entries {
            writer.u64(entry.words);
            writer.u64(entry.number);
            writer.array(&entry.filter);
            writer.array(&entry.nonce);
            match &entry.sealed {
                Some(sealed) => writer.array(&sealed.0),
                None => [entry.message_id().unwrap_or_default(), entry.mailbox()]
                    .into_iter()
                    .for_each(|text| writer.text(text)),
            }
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let (bits, key, words, rate) = (reader.u64()?, reader.u64()?, reader.u64()?, reader.f64()?);
        let is_sound =
            bits <= IS_PUBLIC | IS_SEALED && (1..=MOST_WORDS).contains(&words) && RATES.contains(&rate);
        reader.check(is_sound, "the index's settings are impossible")?;
        let read_entry = |reader: &mut Reader<'_>| {
            let (words, number) = (reader.u64()?, reader.u64()?);
            let (filter, nonce) = (reader.array::<u8>()?.to_vec(), reader.array::<u8>()?.to_vec());
            // The size is read and not computed, since logarithms may round otherwise on another platform.
            reader.check(!filter.is_empty(), "a filter is empty")?;
            let shape = Shape::new(words, rate).with_bytes(filter.len());
            let (label, sealed) = if bits & IS_SEALED == 0 {
                let message_id = Some(reader.text()?).filter(|id| !id.is_empty());
                (Label { message_id, mailbox: reader.text()?, number }.into(), None)
            } else {
                let sealed = SealedLabel::new(reader.array::<u8>()?.to_vec());
                (OnceLock::new(), Some(sealed.ok_or(tamis::Error::Damaged("a label is impossible"))?))
            };
            Ok(Entry { label, sealed, words, shape, filter, number, nonce })
        };
        let entries = (0..reader.usize()?).map(|_| read_entry(reader)).collect::<tamis::Result<_>>()?;
        let scheme = if bits & IS_PUBLIC != 0 { Scheme::Public } else { Scheme::Secret };
        Ok(Self { scheme, key: key.to_le_bytes(), words, rate, entries })
    }
}
