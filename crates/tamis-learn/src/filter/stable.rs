//! The stable learned filter.

use tamis::Seed;
use tamis::file::{Reader, Stored, Writer};
use tamis::filter::variants::{Guess, Stable};

use crate::plan::Histogram;
use crate::{Corpus, Model, Result, Store};

/// A learned filter for an endless stream, whose rate does not climb. **It gives false negatives**
/// for low-scoring items not seen lately, and has no defence against poisoning.
///
/// Items that score above a threshold are always flagged, and take no room. The rest go into a
/// [`Stable`] filter, which therefore forgets more slowly than it would alone. Each side gets half
/// of the rate. (Liu and others' St-LBF.)
///
/// ```
/// use tamis::filter::variants::Guess;
/// use tamis_learn::{Corpus, Features, Model, ModelKind, StableLearned, Visited};
///
/// let past: Vec<_> = (0..1_000).map(|i| format!("login-{i}.example/verify.php")).collect();
/// let benign: Vec<_> = (0..1_000).map(|i| format!("www.shop{i}.example/about")).collect();
/// let corpus = Corpus::new(&past, &benign.iter().map(Visited::once).collect::<Vec<_>>(), &[])?;
/// let model = Model::train(&corpus, ModelKind::Logistic, Features::Both)?;
///
/// let mut seen = StableLearned::new(&corpus, model, 4096, 0.01)?;
/// seen.insert("www.shop7.example/hacked");
/// assert_eq!(seen.guess("www.shop7.example/hacked"), Guess::Likely);
/// # Ok::<(), tamis_learn::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StableLearned {
    model: Model,
    threshold: i32,
    /// The share of benign visits that reach the threshold.
    model_rate: f64,
    backup: Stable,
}

impl StableLearned {
    /// An empty filter with a backup of `memory` bytes, whose rate on items like the benign ones
    /// of `corpus` settles at `rate` or below.
    pub fn new(corpus: &Corpus<'_>, model: Model, memory: usize, rate: f64) -> Result<Self> {
        Self::with_seed(corpus, model, memory, rate, Seed::random())
    }

    /// As [`Self::new`], with a given seed in place of a random one.
    pub fn with_seed(
        corpus: &Corpus<'_>,
        model: Model,
        memory: usize,
        rate: f64,
        seed: Seed,
    ) -> Result<Self> {
        corpus.require_enough_benign()?;
        let histogram = Histogram::new(corpus, Some(&model), false, Store::None);
        let (mut threshold, mut model_rate) = (i32::MAX, 0.0);
        for (&cut, mass) in histogram.cuts.iter().zip(&histogram.segments[1..]).rev() {
            if model_rate + mass.visits > rate / 2.0 {
                break;
            }
            (threshold, model_rate) = (cut, model_rate + mass.visits);
        }
        Ok(Self { model, threshold, model_rate, backup: Stable::with_seed(memory, rate - model_rate, seed)? })
    }

    /// Whether the model alone flags `item`, whatever has been added.
    #[doc(hidden)]
    pub fn is_always_flagged(&self, item: impl AsRef<[u8]>) -> bool {
        self.model.score(item) >= self.threshold
    }

    /// Adds `item`. If it scores low, that ages the other low-scoring items.
    pub fn insert(&mut self, item: impl AsRef<[u8]>) {
        if !self.is_always_flagged(&item) {
            self.backup.insert(item.as_ref());
        }
    }

    /// Whether `item` scores high, or seems to have been added lately.
    pub fn guess(&self, item: impl AsRef<[u8]>) -> Guess {
        if self.is_always_flagged(&item) { Guess::Likely } else { self.backup.guess(item.as_ref()) }
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The rate expected of benign items, at the present load.
    pub fn false_positive_rate(&self) -> f64 {
        self.model_rate + (1.0 - self.model_rate) * self.backup.false_positive_rate()
    }

    /// The bytes of the model and the backup.
    pub fn size_in_bytes(&self) -> usize {
        self.model.size_in_bytes() + self.backup.size_in_bytes()
    }
}

impl Stored for StableLearned {
    const KIND: &'static str = "stable-learned";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.u64(u64::from(self.threshold as u32));
        writer.f64(self.model_rate);
        self.model.write_fields(writer);
        self.backup.write_fields(writer);
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let (threshold, model_rate) = (reader.u64()? as i32, reader.f64()?);
        reader.check((0.0..=1.0).contains(&model_rate), "a rate is impossible")?;
        Ok(Self {
            threshold,
            model_rate,
            model: Model::read_fields(reader)?,
            backup: Stable::read_fields(reader)?,
        })
    }
}
