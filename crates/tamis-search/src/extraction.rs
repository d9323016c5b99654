//! Every distinct indicator in evidence, advisories and lists.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::Serialize;
use tamis::file::{Container, Stored};
use tamis_input::document::{self, Kind};
use tamis_input::{self as input, Error, Progress};
use tamis_lists::{Builder, IndicatorType, List, Matcher, Selection, is_list};

use crate::{Options, Search, Summary};

/// What is looked at to tell a list or a document from other evidence.
const HEAD: u64 = 64 << 10;
/// Lists and documents are held whole. Longer files, and longer zips, are only scanned.
const LONGEST_WHOLE: u64 = 1 << 30;
const LONGEST_ZIP: u64 = 64 << 20;

/// An indicator that was found. It serialises as a line of `tamis extract --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Extracted {
    /// Its canonical form.
    pub indicator: String,
    /// Its type.
    #[serde(rename = "type")]
    pub indicator_type: IndicatorType,
    /// How often it was found. An entry of a list counts once.
    pub count: u64,
}

/// Gathers indicators without a list to look for.
///
/// Of a list it takes the entries, of a document the text that is shown, and of anything else all
/// the records that a [`Search`] reads.
///
/// ```
/// let mut extraction = tamis_search::Extraction::new(Default::default());
/// extraction.add(&["../../examples/proxy.log".into()], &mut |unread| eprintln!("{unread}"))?;
/// assert!(extraction.into_indicators().iter().any(|found| found.indicator == "cdn.bad.example"));
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Extraction {
    search: Search,
    scanned: Summary,
    listed: Vec<(IndicatorType, String)>,
}

tamis::brief_debug!(Extraction);

type OnFault<'a> = &'a mut dyn FnMut(Error);

impl Extraction {
    /// One that has found nothing yet, and reads evidence with `options`.
    pub fn new(mut options: Options) -> Self {
        options.counts_lines = false;
        let search = Search::new(Matcher::for_any_indicator()).with_options(options);
        Self { search, scanned: Summary::new(), listed: Vec::new() }
    }

    /// As [`Search::interrupted_by`].
    pub fn interrupted_by(self, flag: Arc<AtomicBool>) -> Self {
        Self { search: self.search.interrupted_by(flag), ..self }
    }

    /// Reads files, folders and `-`. `on_fault` hears of all that cannot be read.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn add(&mut self, paths: &[PathBuf], on_fault: OnFault<'_>) -> io::Result<()> {
        let mut others = Vec::new();
        for path in input::files_in(paths) {
            self.search.check_is_wanted()?;
            match path.and_then(|path| {
                self.add_file(&path, on_fault).map(|is_done| others.extend((!is_done).then_some(path)))
            }) {
                Ok(()) => {}
                Err(fault) => on_fault(fault),
            }
        }
        self.search.run(others, &mut self.scanned, on_fault).map(drop)
    }

    /// Reads `stream` as it would a file of that `name`.
    pub fn add_stream(&mut self, name: &str, stream: impl Read + Send + 'static, on_fault: OnFault<'_>) {
        if let Err(fault) = self.add_opened(name.into(), Ok(Box::new(stream)), true, on_fault) {
            on_fault(fault);
        }
    }

    /// `false` for a file that is left to the search.
    fn add_file(&mut self, path: &Path, on_fault: OnFault<'_>) -> input::Result<bool> {
        let stream = input::open_stored(path, &Progress::default());
        self.add_opened(input::name(path), stream, input::is_pipe(path), on_fault)
    }

    fn add_opened(
        &mut self,
        name: String,
        stream: io::Result<input::Stream>,
        is_pipe: bool,
        on_fault: OnFault<'_>,
    ) -> input::Result<bool> {
        let opened = stream.and_then(|mut stream| {
            let mut bytes = Vec::new();
            stream.by_ref().take(HEAD).read_to_end(&mut bytes)?;
            // What is only compressed is looked into. Other archives are for the search.
            if input::decompress_or_zip(Cursor::new(bytes.clone())).is_ok_and(starts_whole) {
                stream = input::decompress_or_zip(Cursor::new(std::mem::take(&mut bytes)).chain(stream))?;
            }
            stream.by_ref().take(HEAD - bytes.len() as u64).read_to_end(&mut bytes)?;
            let longest = if document::is_zip(&bytes) { LONGEST_ZIP } else { LONGEST_WHOLE };
            let is_whole = needs_whole(&bytes)
                && (stream.by_ref().take(longest).read_to_end(&mut bytes)? as u64) < longest;
            Ok((bytes, stream, is_whole))
        });
        match opened {
            Ok((bytes, _, true)) if self.add_whole(&name, &bytes, true, on_fault)? => Ok(true),
            Ok((bytes, rest, _)) if is_pipe => {
                self.scan(&name, Cursor::new(bytes).chain(rest), on_fault).map(|()| true)
            }
            Err(cause) if is_pipe => Err(Error::new(name, cause)),
            _ => Ok(false),
        }
    }

    /// `false` if `bytes` turn out to be ordinary evidence.
    fn add_whole(
        &mut self,
        name: &str,
        bytes: &[u8],
        may_unzip: bool,
        on_fault: OnFault<'_>,
    ) -> input::Result<bool> {
        if Container::has_magic(bytes) {
            let list = List::from_bytes(bytes).map_err(|cause| Error::new(name, io::Error::other(cause)))?;
            self.add_entries(list);
            return Ok(true);
        }
        if let Some(list) = read_list(name, bytes) {
            self.add_entries(list);
            return Ok(true);
        }
        match Kind::of(bytes) {
            // A page that is evidence has its links in its source.
            Some(Kind::Html) if memchr::memmem::find(bytes, b"[.]").is_none() => Ok(false),
            Some(Kind::Markdown) => Ok(false),
            Some(kind) => {
                let text = kind.read(bytes).map_err(|cause| Error::new(name, cause))?.to_text();
                self.scan(name, Cursor::new(format!("\n{text}{}", outside_links(bytes))), on_fault)
                    .map(|()| true)
            }
            None if may_unzip && document::is_zip(bytes) => self.add_zip(name, bytes, on_fault),
            None => Ok(false),
        }
    }

    fn add_zip(&mut self, name: &str, bytes: &[u8], on_fault: OnFault<'_>) -> input::Result<bool> {
        let members = document::unzip(bytes).unwrap_or_default();
        if !members.iter().any(|(_, bytes)| needs_whole(&bytes[..bytes.len().min(HEAD as usize)])) {
            return Ok(false);
        }
        for (member, bytes) in members {
            let name = format!("{name}!{member}");
            match self.add_whole(&name, &bytes, false, on_fault) {
                Ok(true) => {}
                Ok(false) => self.scan(&name, Cursor::new(bytes), on_fault)?,
                Err(fault) => on_fault(fault),
            }
        }
        Ok(true)
    }

    fn scan(
        &mut self,
        name: &str,
        stream: impl Read + Send + 'static,
        on_fault: OnFault<'_>,
    ) -> input::Result<()> {
        self.search
            .run_stream(name, stream, &mut self.scanned, on_fault)
            .map(drop)
            .map_err(|cause| Error::new(name, cause))
    }

    fn add_entries(&mut self, list: List) {
        let mut matcher = Matcher::new();
        matcher.select(Selection::default().bogons(true).all_entries(true).as_of(Some(Default::default())));
        matcher.add(list);
        self.listed
            .extend(matcher.entries().into_iter().map(|entry| (entry.indicator_type, entry.indicator)));
    }

    /// What was found, by type and then in order.
    pub fn into_indicators(self) -> Vec<Extracted> {
        let scanned = self
            .scanned
            .into_tallies()
            .into_iter()
            .map(|tally| ((tally.indicator_type, tally.indicator), tally.count));
        let mut counts: HashMap<_, _> = scanned.collect();
        self.listed.into_iter().for_each(|entry| *counts.entry(entry).or_default() += 1);
        let mut all = Vec::from_iter(counts);
        all.sort_unstable();
        all.into_iter()
            .map(|((indicator_type, indicator), count)| Extracted { indicator, indicator_type, count })
            .collect()
    }
}

/// Whether `start`, which is cut, is that of something to be read whole.
fn starts_whole(start: impl Read) -> bool {
    let mut head = Vec::new();
    drop(start.take(HEAD).read_to_end(&mut head));
    needs_whole(&head)
}

fn needs_whole(head: &[u8]) -> bool {
    Container::has_magic(head)
        || document::is_zip(head)
        || Kind::of(head).is_some_and(|kind| kind != Kind::Markdown)
        || is_list(head)
}

fn read_list(name: &str, bytes: &[u8]) -> Option<List> {
    let mut builder = is_list(&bytes[..bytes.len().min(HEAD as usize)]).then(Builder::new)?;
    builder.read(name, bytes).ok()?;
    builder.build().ok()
}

/// The links and remote templates of an Office file, one a line.
fn outside_links(bytes: &[u8]) -> String {
    let parts = document::is_zip(bytes).then(|| document::unzip(bytes).ok()).flatten().unwrap_or_default();
    let mut links = String::new();
    for (_, relations) in parts.iter().filter(|(name, _)| name.ends_with(".rels")) {
        for relation in
            input::to_text(relations).split('<').filter(|relation| relation.contains("\"External\""))
        {
            links.extend(
                relation
                    .split(" Target=\"")
                    .nth(1)
                    .and_then(|rest| rest.split('"').next())
                    .into_iter()
                    .chain(["\n"]),
            );
        }
    }
    links
}
