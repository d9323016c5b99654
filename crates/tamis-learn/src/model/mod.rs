//! Models: trained in floating point, then stored and run in small integers.

mod bayes;
mod descent;
mod ensembles;
mod examples;
mod grow;
mod layer;
mod trees;

use tamis::file::{Reader, Stored, Writer};

pub(crate) use self::examples::Examples;
use self::layer::{Layer, Network};
use self::trees::Trees;
use crate::features::Url;
use crate::{Corpus, Features, Result};

/// A family of models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelKind {
    /// Multinomial naive Bayes.
    Bayes,
    /// Logistic regression.
    Logistic,
    /// A random forest.
    Forest,
    /// Gradient-boosted trees.
    Boosted,
    /// A neural network with one hidden layer.
    Network,
}

impl ModelKind {
    /// Every kind, in the order of their stored codes.
    pub const ALL: &[Self] = &[Self::Bayes, Self::Logistic, Self::Forest, Self::Boosted, Self::Network];

    /// The name in reports and flags.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bayes => "bayes",
            Self::Logistic => "logistic",
            Self::Forest => "forest",
            Self::Boosted => "boosted",
            Self::Network => "network",
        }
    }
}

#[derive(Clone, Debug)]
enum Form {
    Linear(Layer<1>),
    Trees(Trees),
    Network(Network),
}

/// A function from a URL to a score, which is higher the more it looks like the listed ones.
///
/// Scores are integer arithmetic, the same on every machine: a listed item whose score moved would
/// be looked for in the wrong region, and missed.
#[derive(Clone)]
pub struct Model {
    kind: ModelKind,
    features: Features,
    form: Form,
}

tamis::brief_debug!(Model);

impl Model {
    /// Trains a model, of a size that suits the list, on the listed items and the training sites.
    pub fn train(corpus: &Corpus<'_>, kind: ModelKind, features: Features) -> Result<Self> {
        corpus.require_enough_benign()?;
        Ok(Self::fit(&Examples::new(corpus, features), kind, Self::usual_bytes(corpus)))
    }

    /// A size near the best on real lists: each further byte pays less than the one before.
    pub(crate) fn usual_bytes(corpus: &Corpus<'_>) -> usize {
        (corpus.listed.len() / 32).clamp(128, 16 << 10)
    }

    /// Trains a model of about `bytes` bytes.
    pub(crate) fn fit(examples: &Examples, kind: ModelKind, bytes: usize) -> Self {
        let form = match kind {
            ModelKind::Bayes => Form::Linear(bayes::train(examples, bytes)),
            ModelKind::Logistic => Form::Linear(descent::logistic(examples, bytes)),
            ModelKind::Forest => Form::Trees(ensembles::forest(examples, bytes)),
            ModelKind::Boosted => Form::Trees(ensembles::boosted(examples, bytes)),
            ModelKind::Network => Form::Network(descent::network(examples, bytes)),
        };
        Self { kind, features: examples.features, form }
    }

    /// The score of `item`. Only the order of scores has a meaning.
    pub fn score(&self, item: impl AsRef<[u8]>) -> i32 {
        self.score_url(&Url::new(item.as_ref()))
    }

    fn score_url(&self, url: &Url<'_>) -> i32 {
        match &self.form {
            Form::Linear(layer) => layer.apply(url)[0],
            Form::Trees(trees) => trees.score(url, self.features),
            Form::Network(network) => network.score(url),
        }
    }

    /// The model's family.
    pub fn kind(&self) -> ModelKind {
        self.kind
    }

    /// The features that it reads.
    pub fn features(&self) -> Features {
        self.features
    }

    /// The bytes that it adds to a file.
    pub fn size_in_bytes(&self) -> usize {
        crate::filter::field_bytes(|writer| self.write_fields(writer))
    }
}

impl Stored for Model {
    const KIND: &'static str = "url-model";

    fn write_fields(&self, writer: &mut Writer<'_>) {
        writer.u64(self.kind as u64 | (self.features as u64) << 8);
        match &self.form {
            Form::Linear(layer) => layer.write(writer),
            Form::Trees(trees) => trees.write(writer),
            Form::Network(network) => network.write(writer),
        }
    }

    fn read_fields(reader: &mut Reader<'_>) -> tamis::Result<Self> {
        let code = reader.usize()?;
        let (Some(&kind), Some(&features)) = (ModelKind::ALL.get(code & 0xff), Features::ALL.get(code >> 8))
        else {
            return Err(tamis::Error::Newer { what: "model", found: code as u16 });
        };
        let form = match kind {
            ModelKind::Bayes | ModelKind::Logistic => Form::Linear(Layer::read(reader, features)?),
            ModelKind::Forest | ModelKind::Boosted => Form::Trees(Trees::read(reader)?),
            ModelKind::Network => Form::Network(Network::read(reader, features)?),
        };
        Ok(Self { kind, features, form })
    }
}
