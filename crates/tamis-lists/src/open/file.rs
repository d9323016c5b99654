//! Opening one list, raw or compiled.

use std::io::{self, Cursor, Read};
use std::path::Path;

use tamis::file::{Container, Stored};
use tamis::filter::foreign::Dcso;
use tamis_input::document::{self, Kind};
use tamis_input::{self as input, Progress};

use super::folder::comes_with_lists;
use super::{OpenError, Trust, Warning};
use crate::{Builder, CompactList, Error, LeftOut, List, Matcher, Report, Selection, Source};

const LONGEST_LIST: u64 = 4 << 30;

pub(super) enum Opened {
    Compiled(Held),
    /// A raw list, which has gone into the builder.
    Read(Report),
    /// A member of a zip that is no list, such as a picture.
    PassedOver(String),
}

/// Indicators that are ready for a matcher. Filters come with the name of their file.
pub(super) enum Held {
    Exact(Box<List>),
    Compact(String, Box<CompactList>),
    Dcso(String, Dcso),
}

pub(super) fn open(
    path: &Path,
    builder: &mut Builder,
    trust: &Trust,
    progress: &Progress,
) -> Result<Vec<Opened>, OpenError> {
    let name = input::name(path);
    let unread = |cause| input::Error::new(&name, cause);
    // Whatever is left of a file of this name is damage to report, even if it is nothing.
    let is_named_as_compiled = path.extension().is_some_and(|extension| extension == "tamis");
    let signed = trust.read(path).map_err(|cause| OpenError::Untrusted { name: name.clone(), cause })?;
    if signed.is_none() && path.is_file() {
        match Container::open(path) {
            Err(tamis::Error::NotTamis | tamis::Error::Cut { found: 0, .. }) if !is_named_as_compiled => {}
            container => return Held::read(&name, container).map(|held| vec![Opened::Compiled(held)]),
        }
    }
    let stream = match signed {
        Some(signed) => input::decompress_or_zip(Cursor::new(signed.bytes)),
        None => input::open_stored(path, progress).and_then(input::decompress_or_zip),
    };
    let bytes = stream.and_then(read_all).map_err(unread)?;
    if is_named_as_compiled {
        return Ok(vec![Opened::Compiled(Held::read(&name, Container::from_vec(bytes))?)]);
    }
    open_bytes(name, bytes, builder)
}

/// Opens the list or the zip of lists in `bytes`, which are not compressed.
fn open_bytes(name: String, bytes: Vec<u8>, builder: &mut Builder) -> Result<Vec<Opened>, OpenError> {
    if !document::is_zip(&bytes) || Kind::of(&bytes).is_some() {
        return Ok(vec![open_one(name, bytes, builder)?]);
    }
    let (mut opened, mut members) =
        (Vec::new(), document::unzip(&bytes).map_err(|cause| input::Error::new(&name, cause))?);
    members.retain(|(member, _)| !comes_with_lists(Path::new(member)));
    for (member, bytes) in members {
        let name = format!("{name}!{member}");
        let bytes = input::decompress_or_zip(Cursor::new(bytes))
            .and_then(read_all)
            .map_err(|cause| input::Error::new(&name, cause))?;
        opened.push(match open_one(name, bytes, builder) {
            Err(OpenError::Refused {
                name,
                cause: Error::NotText | Error::NoEntries { .. } | Error::NoIndicators,
            }) => Opened::PassedOver(name),
            list => list?,
        });
    }
    match opened.iter().all(|member| matches!(member, Opened::PassedOver(_))) {
        true => Err(input::Error::new(name, io::Error::other("the zip holds no list")).into()),
        false => Ok(opened),
    }
}

fn open_one(name: String, bytes: Vec<u8>, builder: &mut Builder) -> Result<Opened, OpenError> {
    if Container::has_magic(&bytes) {
        return Held::read(&name, Container::from_vec(bytes)).map(Opened::Compiled);
    }
    if Dcso::has_header(&bytes) {
        let filter = Dcso::from_bytes(&bytes).map_err(|cause| refused(&name, cause))?;
        return Ok(Opened::Compiled(Held::Dcso(name, filter)));
    }
    // Copying a large list would take a tenth of its time.
    let text = String::from_utf8(bytes)
        .map(String::into_bytes)
        .or_else(|other| read_all(input::as_text(Cursor::new(other.into_bytes()))));
    let text = text.map_err(|cause| input::Error::new(&name, cause))?;
    builder.read(&name, &text).map(Opened::Read).map_err(|cause| refused(&name, cause))
}

impl Held {
    fn read(name: &str, container: tamis::Result<Container>) -> Result<Self, OpenError> {
        let container = container.map_err(|cause| refused(name, cause))?;
        match container.kind() {
            CompactList::KIND => container.read().map(|list| Self::Compact(name.into(), Box::new(list))),
            List::KIND => container.read().map(|list| Self::Exact(Box::new(list))),
            kind => return Err(OpenError::NotList { name: name.into(), kind: kind.into() }),
        }
        .map_err(|cause| refused(name, cause))
    }

    pub(super) fn len(&self) -> u64 {
        match self {
            Self::Exact(list) => list.indicators().total(),
            Self::Compact(_, list) => list.indicators().total(),
            Self::Dcso(_, filter) => filter.len(),
        }
    }

    /// With whether it is a compact list.
    pub(super) fn name_of_filter(&self) -> Option<(&str, bool)> {
        match self {
            Self::Exact(_) => None,
            Self::Compact(name, _) => Some((name, true)),
            Self::Dcso(name, _) => Some((name, false)),
        }
    }

    pub(super) fn sources(&self) -> &[Source] {
        match self {
            Self::Exact(list) => list.sources(),
            Self::Compact(_, list) => list.sources(),
            Self::Dcso(..) => &[],
        }
    }

    pub(super) fn left_out(&self, selection: &Selection) -> Vec<LeftOut> {
        match self {
            Self::Exact(list) => list.left_out(selection),
            Self::Compact(_, list) if let Some(exact) = &list.exact => exact.left_out(selection),
            _ => self.sources().iter().map(LeftOut::of).collect(),
        }
    }

    /// What to say of it if nothing confirms its hits.
    pub(super) fn only_possible(&self) -> Option<Warning> {
        let (name, what, rate) = match self {
            Self::Exact(_) => return None,
            Self::Compact(name, list) => (name, "a compact list", list.false_positive_rate()),
            Self::Dcso(name, filter) => (name, "a filter", filter.false_positive_rate()),
        };
        Some(Warning::OnlyPossible { name: name.clone(), what, rate })
    }

    pub(super) fn add_to(self, matcher: &mut Matcher) {
        match self {
            Self::Exact(list) => matcher.add(*list),
            Self::Compact(_, list) => matcher.add_compact(*list),
            Self::Dcso(name, filter) => matcher.add_dcso(&name, filter),
        }
    }

    /// The list, or an error that says `why` a filter will not do.
    pub(super) fn into_exact(self, why: &'static str) -> Result<List, OpenError> {
        match self {
            Self::Exact(list) => Ok(*list),
            Self::Compact(name, _) | Self::Dcso(name, _) => Err(OpenError::NotExact { name, why }),
        }
    }
}

fn refused(name: &str, cause: impl Into<Error>) -> OpenError {
    OpenError::Refused { name: name.into(), cause: cause.into() }
}

fn read_all(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(LONGEST_LIST + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LONGEST_LIST {
        return Err(io::Error::other("the list is longer than the limit of 4 GiB; split it"));
    }
    Ok(bytes)
}
