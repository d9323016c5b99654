//! The SpamAssassin public corpus, sorted into spam and ham by its authors.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tamis_mail::Message;

pub(super) struct Corpus {
    pub(super) ham: Vec<Vec<u8>>,
    pub(super) spam: Vec<Vec<u8>>,
}

impl Corpus {
    /// Reads the messages in the subfolders of `folder` that have `ham` or `spam` in their names.
    pub(super) fn read(folder: &Path) -> Result<Self> {
        let corpus = Self { ham: messages(folder, "ham")?, spam: messages(folder, "spam")? };
        ensure!(corpus.ham.len().min(corpus.spam.len()) >= 500, "it needs 500 messages each of ham and spam");
        Ok(corpus)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &[u8]> {
        self.ham.iter().chain(&self.spam).map(Vec::as_slice)
    }
}

/// In order of arrival.
fn messages(folder: &Path, class: &str) -> Result<Vec<Vec<u8>>> {
    let mut messages = Vec::new();
    for group in folder.read_dir().with_context(|| folder.display().to_string())? {
        let group = group?;
        if group.path().is_dir() && group.file_name().to_string_lossy().contains(class) {
            for file in group.path().read_dir()? {
                let path = file?.path();
                if path.extension().is_none_or(|extension| extension != "json") {
                    messages.push(std::fs::read(path)?);
                }
            }
        }
    }
    messages.retain(|raw| Message::parse(raw).is_ok());
    messages.sort_by_cached_key(|raw| (parse(raw).time(), raw.clone()));
    Ok(messages)
}

pub(super) fn parse(raw: &[u8]) -> Message<'_> {
    Message::parse(raw).expect("the corpus keeps only what parses")
}

/// The words of the body by `mail-parser` alone, as a judge that shares no code with Tamis.
pub(super) fn body_words(raw: &[u8]) -> Vec<String> {
    let body = raw.starts_with(b"From ").then(|| raw.splitn(2, |&byte| byte == b'\n').nth(1)).flatten();
    let message = mail_parser::MessageParser::new().parse(body.unwrap_or(raw));
    let text = message.as_ref().and_then(|message| message.body_text(0)).unwrap_or_default();
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase).collect()
}

/// The exact Jaccard index of two texts' runs of three words.
pub(super) fn likeness(ours: &[String], theirs: &[String]) -> f64 {
    let [ours, theirs] = [ours, theirs].map(|words| words.windows(3).collect::<HashSet<_>>());
    let shared = ours.intersection(&theirs).count();
    shared as f64 / (ours.len() + theirs.len() - shared).max(1) as f64
}
