//! The filters that turn away nearly everything before the real bytes are looked at.

use std::collections::BTreeSet;
use std::net::IpAddr;

use bstr::ByteSlice;
use tamis::file::{Array, Reader, Writer};
use tamis::filter::Bloom;
use tamis::prelude::*;
use tamis::{Encoding, Item, Seed};

use super::Table;
use super::gate::{Badge, Badges, Gates};
use crate::indicator::key::Key;
use crate::indicator::{address, url};
use crate::threads;

/// A false pass costs a lookup in the table, about twenty times a probe of the filter.
const TOKEN_RATE: f64 = 0.002;
const PREFIX_RATE: f64 = 0.02;

const BATCH: usize = 1024;

const HAS_TOP_LEVEL_DOMAINS: u64 = 1;
const HAS_URLS_IN_ANY_CASE: u64 = 2;
const HAS_PATTERNS: u64 = 4;
const HAS_GATES: u64 = 8;

#[derive(Clone, Debug)]
pub(crate) struct Screen {
    pub(crate) gates: Gates,
    /// What a log must hold for an indicator to match: a name, an address or a hash in hex. For
    /// a URL or a mail address that is its host.
    pub(crate) tokens: Bloom,
    /// Each listed URL up to each of its checkpoints, in lower case.
    pub(crate) url_prefixes: Bloom,
    /// The [`ending`] of each name in `tokens`.
    pub(crate) endings: Array<u32>,
    flags: u64,
}

/// The last three bytes of a name, which tell most file names and field names from listed ones.
pub(crate) fn ending(name: &[u8]) -> u32 {
    let byte = |back: usize| name.len().checked_sub(back).map_or(b'.', |at| name[at]);
    u32::from_le_bytes([byte(3), byte(2), byte(1), 0])
}

enum Token<'a> {
    Name(&'a [u8]),
    Address(IpAddr),
    /// In hex, with its length.
    Hash([u8; 64], usize),
}

impl<'a> Token<'a> {
    fn of(key: &Key<'a>) -> Option<Self> {
        Some(match *key {
            Key::Domain(name) => Self::Name(name),
            Key::Mail(text) => Self::Name(&text[text.rfind_byte(b'@')? + 1..]),
            Key::Url { expression, .. } | Key::Pattern { text: expression, .. } => {
                let host = &expression[..expression.find_byte(b'/')?];
                let may_be_address =
                    !host.last().is_some_and(u8::is_ascii_alphabetic) || host.contains(&b':');
                may_be_address.then(|| address::parse(host)).flatten().map_or(Self::Name(host), Self::Address)
            }
            Key::Address(address) => Self::Address(address),
            Key::Hash(bytes) => {
                let mut digits = [0; 64];
                hex::encode_to_slice(bytes, digits.get_mut(..2 * bytes.len())?).ok()?;
                Self::Hash(digits, 2 * bytes.len())
            }
            Key::Range(_) | Key::Names(_) => return None,
        })
    }

    fn add_to(&self, badges: &mut Badges) {
        match self {
            Self::Name(name) => badges.texts.push(Badge::of_text(name)),
            Self::Address(IpAddr::V4(address)) => badges.ipv4.push(Badge::of_ipv4(address.to_bits())),
            Self::Address(IpAddr::V6(address)) => badges.ipv6.push(Badge::of_ipv6(address.to_bits())),
            Self::Hash(digits, length) => badges.texts.push(Badge::of_text(&digits[..*length])),
        }
    }
}

impl Item for Token<'_> {
    fn encoding(&self) -> Encoding<'_> {
        match self {
            Self::Name(name) => Encoding::Bytes(name),
            Self::Address(IpAddr::V4(address)) => Encoding::Unsigned(address.to_bits().into()),
            Self::Address(IpAddr::V6(address)) => address.encoding(),
            Self::Hash(digits, length) => Encoding::Bytes(&digits[..*length]),
        }
    }
}

fn checkpoints(expression: &[u8]) -> impl Iterator<Item = usize> {
    let path = expression.find_byte(b'/').unwrap_or(expression.len());
    (path..expression.len()).filter(|&at| url::is_checkpoint(expression[at]))
}

/// The filter of tokens, their gates, the endings in order, and the flags. A shared host counts once for each of its
/// URLs, which errs toward a lower rate.
fn screen_tokens<'a>(
    seed: Seed,
    count: usize,
    keys: impl Iterator<Item = &'a [u8]>,
) -> tamis::Result<(Bloom, Gates, Vec<u32>, u64)> {
    let (mut filter, mut flags) = (Bloom::with_seed(count as u64, TOKEN_RATE, seed)?, HAS_GATES);
    let mut badges = Badges::default();
    let (mut batch, mut endings, mut latest) = (Vec::new(), BTreeSet::new(), [u32::MAX; 1021]);
    for key in keys.map(Key::parse) {
        flags |= match key {
            Key::Pattern { .. } | Key::Names(_) => HAS_PATTERNS,
            Key::Domain(name) if !name.iter().rev().any(|&byte| byte == b'.') => HAS_TOP_LEVEL_DOMAINS,
            Key::Url { ignores_case: true, .. } => HAS_URLS_IN_ANY_CASE,
            _ => 0,
        };
        let Some(token) = Token::of(&key) else { continue };
        if let Token::Name(name) = token {
            let ending = ending(name);
            if std::mem::replace(&mut latest[ending as usize % 1021], ending) != ending {
                endings.insert(ending);
            }
        }
        token.add_to(&mut badges);
        batch.push(token);
        if batch.len() == BATCH {
            filter.insert_batch(&batch)?;
            batch.clear();
        }
    }
    filter.insert_batch(&batch)?;
    Ok((filter, Gates::new(&badges)?, Vec::from_iter(endings), flags))
}

/// A shared prefix counts once for each URL, too.
fn screen_url_prefixes<'a>(seed: Seed, keys: impl Iterator<Item = &'a [u8]>) -> tamis::Result<Bloom> {
    // Of a pattern, only the host is sure to be there as it is spelt.
    let urls = Vec::from_iter(keys.filter_map(|key| match Key::parse(key) {
        Key::Url { expression, .. } => Some(expression),
        Key::Pattern { text, .. } => text.get(..=text.find_byte(b'/')?),
        _ => None,
    }));
    let count = urls.iter().map(|url| checkpoints(url).count() as u64).sum();
    let (mut filter, mut lower) = (Bloom::with_seed(count, PREFIX_RATE, seed)?, Vec::new());
    for urls in urls.chunks(BATCH / 8) {
        lower.clear();
        urls.iter().for_each(|url| lower.extend(url.iter().map(u8::to_ascii_lowercase)));
        let (mut rest, mut prefixes) = (&lower[..], Vec::with_capacity(BATCH));
        for url in urls.iter().filter_map(|url| rest.split_off(..url.len())) {
            checkpoints(url).for_each(|at| prefixes.push(&url[..at]));
        }
        filter.insert_batch(&prefixes)?;
    }
    Ok(filter)
}

impl Screen {
    /// `table` has `count` keys.
    pub(super) fn build(table: &Table, count: usize) -> tamis::Result<Self> {
        let (seed, keys) = (table.seed(), || table.iter().map(|(key, _)| key));
        let (mut of_tokens, mut of_urls) = (None, None);
        let jobs: Vec<threads::Job<'_>> = vec![
            Box::new(|| of_tokens = Some(screen_tokens(seed, count, keys()))),
            Box::new(|| of_urls = Some(screen_url_prefixes(seed, keys()))),
        ];
        threads::run(threads::for_entries(count), jobs);
        let (of_tokens, url_prefixes) = of_tokens.zip(of_urls).expect("both jobs have run");
        let (tokens, gates, endings, flags) = of_tokens?;
        Ok(Self { gates, tokens, url_prefixes: url_prefixes?, endings: endings.into(), flags })
    }

    pub(crate) fn passes_address(&self, address: IpAddr) -> bool {
        self.gates.pass_address(address) && self.tokens.contains(Token::Address(address))
    }

    pub(crate) fn has_top_level_domains(&self) -> bool {
        self.flags & HAS_TOP_LEVEL_DOMAINS != 0
    }

    pub(crate) fn has_urls_in_any_case(&self) -> bool {
        self.flags & HAS_URLS_IN_ANY_CASE != 0
    }

    pub(super) fn has_patterns(&self) -> bool {
        self.flags & HAS_PATTERNS != 0
    }

    pub(super) fn write(&self, writer: &mut Writer<'_>) {
        self.tokens.write_fields(writer);
        self.url_prefixes.write_fields(writer);
        writer.array(&self.endings);
        writer.u64(self.flags);
        // A list that came without them is written back as it was.
        if self.flags & HAS_GATES != 0 {
            self.gates.write(writer);
        }
    }

    /// The table comes next in a file. Gates are made from it for a file that has none.
    pub(super) fn read_with_table(reader: &mut Reader<'_>) -> tamis::Result<(Self, Table)> {
        let (tokens, url_prefixes) = (Bloom::read_fields(reader)?, Bloom::read_fields(reader)?);
        let (endings, flags) = (reader.array()?, reader.u64()?);
        let stored = (flags & HAS_GATES != 0).then(|| Gates::read(reader)).transpose()?;
        let table = Table::read(reader)?;
        let gates = stored.map_or_else(|| gates_of(&table), Ok)?;
        Ok((Self { gates, tokens, url_prefixes, endings, flags }, table))
    }
}

fn gates_of(table: &Table) -> tamis::Result<Gates> {
    let mut badges = Badges::default();
    table
        .iter()
        .filter_map(|(key, _)| Token::of(&Key::parse(key)))
        .for_each(|token| token.add_to(&mut badges));
    Gates::new(&badges)
}
