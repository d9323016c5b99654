//! `tamis mail search` and `tamis mail trapdoor`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use tamis_mail::search::{Index, Key, Scheme, Trapdoor};

use super::files;
use super::finding::Printer;
use crate::Status;

/// Print the messages of an index that may have all the words
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if a message was found, 1 if none was, 2 on an error.

Examples:
  tamis mail search --key key.tamis index.tamis invoice overdue
  tamis mail search index.tamis --trapdoor $(tamis mail trapdoor --key key.tamis invoice)")]
pub(super) struct Arguments {
    /// An index from `tamis mail index`
    index: PathBuf,

    /// Whole words, in any letter case
    #[arg(value_name = "WORD", required_unless_present = "trapdoor", requires = "key")]
    words: Vec<String>,

    /// The secret key
    #[arg(long, value_name = "FILE", requires = "words")]
    key: Option<PathBuf>,

    /// Search without the key, for what `tamis mail trapdoor` printed
    #[arg(long, value_name = "HEX", num_args = 1..)]
    trapdoor: Vec<Trapdoor>,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

/// Print a trapdoor for each word, with which the holder of an index can search for it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tamis mail trapdoor --key key.tamis invoice
  tamis mail trapdoor --key key.tamis --public invoice overdue")]
pub(super) struct TrapdoorArguments {
    /// Whole words, in any letter case
    #[arg(value_name = "WORD", required = true)]
    words: Vec<String>,

    /// The secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,

    /// For an index that was written with the public key, whose holder can then guess the word
    #[arg(long)]
    public: bool,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

fn trapdoors(key: &Path, words: &[String], scheme: Scheme) -> Result<Vec<Trapdoor>> {
    Ok(files::load::<Key>(key)?.trapdoors(&words.join(" "), scheme)?)
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let index: Index = files::load(&arguments.index)?;
    let mut wanted = arguments.trapdoor.clone();
    if let Some(key) = &arguments.key {
        wanted.extend(trapdoors(key, &arguments.words, index.scheme())?);
    }
    let needs_public = index.scheme() == Scheme::Public && arguments.key.is_none();
    let hint = if needs_public { ", whose trapdoors need --public" } else { "" };
    let found = index.search(&wanted).with_context(|| format!("{}{hint}", arguments.index.display()))?;

    let mut printer = Printer::new(arguments.json, false);
    for entry in &found {
        let (id, file, number) = (entry.message_id(), entry.mailbox(), entry.number());
        let text = format!("{file}:{number}{}", id.map(|id| format!(": <{id}>")).unwrap_or_default());
        printer
            .result(&json!({ "kind": "match", "message_id": id, "file": file, "number": number }), &text)?;
    }
    printer.flush()?;
    Ok((!found.is_empty()).into())
}

pub(super) fn print_trapdoors(arguments: &TrapdoorArguments) -> Result<Status> {
    let scheme = if arguments.public { Scheme::Public } else { Scheme::Secret };
    let mut printer = Printer::new(arguments.json, false);
    for trapdoor in trapdoors(&arguments.key, &arguments.words, scheme)? {
        let text = trapdoor.to_string();
        printer.result(&json!({ "kind": "trapdoor", "trapdoor": text }), &text)?;
    }
    printer.flush()?;
    Ok(Status::Yes)
}
