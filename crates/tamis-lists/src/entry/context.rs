//! What a publisher says of an entry.

use std::borrow::Cow;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Serialize, Serializer};

/// What one list says of an entry. It serialises as a member of a hit's `context`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Context<'a> {
    /// The name of the list.
    pub list: Cow<'a, str>,
    /// The malware, campaign or kind of abuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threat: Option<Cow<'a, str>>,
    /// How sure the publisher is, from 0 to 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<u8>,
    /// When the publisher first saw it.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_rfc_3339")]
    pub first_seen: Option<DateTime<Utc>>,
    /// When the publisher last saw it.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_rfc_3339")]
    pub last_seen: Option<DateTime<Utc>>,
    /// From this moment on it is not listed.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_rfc_3339")]
    pub expires: Option<DateTime<Utc>>,
    /// Where to read more: a link, or the publisher's own number for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reference: Option<Cow<'a, str>>,
    /// The publisher's labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<Cow<'a, str>>,
}

fn as_rfc_3339<S: Serializer>(time: &Option<DateTime<Utc>>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(Context::spell).serialize(serializer)
}

impl<'a> Context<'a> {
    pub(crate) const MOST_TAGS: usize = 64;

    pub(crate) fn of_list(list: &'a str) -> Self {
        Self { list: list.into(), ..Self::default() }
    }

    /// `time` as it is in JSON.
    #[doc(hidden)]
    pub fn spell(time: DateTime<Utc>) -> String {
        time.to_rfc3339_opts(SecondsFormat::Secs, true)
    }

    /// A copy that outlives the list.
    pub fn into_owned(self) -> Context<'static> {
        let owned = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        Context {
            list: owned(self.list),
            threat: self.threat.map(owned),
            confidence: self.confidence,
            first_seen: self.first_seen,
            last_seen: self.last_seen,
            expires: self.expires,
            reference: self.reference.map(owned),
            tags: self.tags.into_iter().map(owned).collect(),
        }
    }

    /// Takes in what is said of the same entry elsewhere. The more confident names the threat.
    pub(crate) fn merge(&mut self, mut other: Self) {
        if other.confidence > self.confidence {
            std::mem::swap(&mut self.threat, &mut other.threat);
            std::mem::swap(&mut self.reference, &mut other.reference);
            self.confidence = other.confidence;
        }
        self.first_seen = self.first_seen.into_iter().chain(other.first_seen).min();
        self.last_seen = self.last_seen.max(other.last_seen);
        self.expires = self.expires.zip(other.expires).map(|(one, other)| one.max(other));
        self.threat = self.threat.take().or(other.threat);
        self.reference = self.reference.take().or(other.reference);
        self.add_tags(other.tags);
    }

    /// Fills what is missing from what is said of a whole event, report or group.
    pub(crate) fn within(mut self, whole: &Self) -> Self {
        self.threat = self.threat.or_else(|| whole.threat.clone());
        self.confidence = self.confidence.or(whole.confidence);
        self.first_seen = self.first_seen.or(whole.first_seen);
        self.last_seen = self.last_seen.or(whole.last_seen);
        self.expires = self.expires.or(whole.expires);
        self.reference = self.reference.or_else(|| whole.reference.clone());
        self.add_tags(whole.tags.iter().cloned());
        self
    }

    pub(crate) fn add_tags(&mut self, tags: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) {
        for tag in tags.into_iter().map(Into::into) {
            if self.tags.len() == Self::MOST_TAGS {
                break;
            }
            if !tag.is_empty() && !self.tags.contains(&tag) {
                self.tags.push(tag);
            }
        }
    }
}
