//! The tokens of a text, for an index: all that a list could ask about, found by the scanner itself.
//!
//! The sieve gives up the plain names, addresses and hashes that it would have probed, and the last step
//! whatever else it would have looked up. Like the sieve, this may give too much and never too little.

use std::net::IpAddr;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use tamis::{Digest, Hasher, Seed};

use super::readings::Readings;
use super::{view, words};
use crate::Matcher;
use crate::indicator::host::{Host, LONGEST_NAME};
use crate::indicator::key::Key;
use crate::indicator::{address, fold_case, reverse};
use crate::matcher::Found;
use crate::spelling::Layer;

/// The edition of the rules of matching. Tokens that were gathered under another may lack some.
pub const MATCHING_RULES: u32 = 1;

/// The tokens that are remembered, so that most repeats are dropped at once.
const REMEMBERED: usize = 1 << 13;

/// What a token stands for. It is the token's top four bits.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    /// The address itself, so that a range of addresses is one of tokens.
    Ipv4 = 1,
    /// 32 bits of the digest of a mailbox or of a word of a path, which count only beside a host.
    Word,
    /// 56 bits of the digest of a name or any of its parents, a hash in hex, or an IPv6 address.
    Whole,
    /// The first 60 bits of an IPv6 address.
    Ipv6Network,
}

impl Family {
    /// The bits of a token under each family.
    const WIDTHS: [u32; 8] = [60, 32, 32, 56, 60, 60, 60, 60];

    #[inline(always)]
    fn token(self, value: u64) -> u64 {
        (self as u64) << 60 | value
    }

    #[inline(always)]
    pub(crate) fn of(self, digest: Digest) -> u64 {
        self.token(digest.low() >> (64 - Self::WIDTHS[self as usize]))
    }
}

pub(crate) fn address_token(hasher: &Hasher, address: IpAddr) -> u64 {
    match address {
        IpAddr::V4(_) => network_token(address),
        IpAddr::V6(address) => Family::Whole.of(hasher.digest(&address.octets()[..])),
    }
}

/// These are in the order of their addresses.
pub(crate) fn network_token(address: IpAddr) -> u64 {
    match address {
        IpAddr::V4(address) => Family::Ipv4.token(address.to_bits().into()),
        IpAddr::V6(address) => Family::Ipv6Network.token((address.to_bits() >> 68) as u64),
    }
}

/// Turns text into numbers below 2^63, among which are the [clues](Matcher::clues) of every hit that any
/// list could have in it.
///
/// ```
/// let mut tokenizer = tamis_lists::Tokenizer::new(tamis::Seed::random());
/// let plain = tokenizer.tokens(b"GET bad.example").to_vec();
/// let defanged = tokenizer.tokens(b"GET WWW.Bad[.]example");
/// assert!(plain.iter().all(|token| defanged.contains(token)));
/// ```
pub struct Tokenizer(Readings<'static>);

tamis::brief_debug!(Tokenizer);

impl Tokenizer {
    /// The token of a text that must be scanned whatever is listed, since its tokens depend on the list.
    #[doc(hidden)]
    pub const ALWAYS: u64 = 0;

    /// How many values [`Self::bin`] has.
    #[doc(hidden)]
    pub const BINS: usize = 8 << 8;

    /// A coarse order of tokens that spreads them evenly, and how many of `token`'s low bits it leaves open.
    #[inline]
    #[doc(hidden)]
    pub fn bin(token: u64) -> (usize, u32) {
        let family = (token >> 60) as usize % 8;
        let open = Family::WIDTHS[family] - 8;
        (family << 8 | usize::from((token >> open) as u8), open)
    }

    /// Tokens can be compared only under one `seed`.
    pub fn new(seed: Seed) -> Self {
        static ANY: LazyLock<Matcher> = LazyLock::new(Matcher::for_any_indicator);
        let mut readings = Readings::new(&ANY);
        readings.sieve.tokens = Some(Box::new(Tokens {
            hasher: Hasher::new(seed),
            found: Vec::new(),
            remembered: bytemuck::zeroed_box(),
            digests: Vec::new(),
            lines_with_layers: Vec::new(),
        }));
        Self(readings)
    }

    /// The tokens of some whole lines, in no order and with few repeats.
    ///
    /// # Panics
    /// If `text` is 2 GiB or longer.
    pub fn tokens(&mut self, text: &[u8]) -> &[u64] {
        self.gathered().clear();
        let mut unused = Found::default();
        self.0.confirm_each(text, |view, confirmer, sites| {
            sites.for_each(|site| confirmer.confirm(site, &mut unused));
            confirmer.tokens.iter_mut().for_each(|tokens| words::gather(view, tokens));
        });
        // A list cues fewer layers, and so may have gone deeper into some.
        if std::mem::take(&mut self.0.has_left_layers) {
            self.gathered().give_up();
        }
        &self.gathered().found
    }

    fn gathered(&mut self) -> &mut Tokens {
        self.0.sieve.tokens.as_mut().expect("a tokenizer's sieve has tokens")
    }
}

pub(super) struct Tokens {
    hasher: Hasher,
    found: Vec<u64>,
    remembered: Box<[u64; REMEMBERED]>,
    digests: Vec<Digest>,
    /// Those of the present view that have one of [`Layer::OF_PATHS`], which only a host cues.
    lines_with_layers: Vec<Range<usize>>,
}

impl Tokens {
    fn clear(&mut self) {
        self.found.drain(..).for_each(|token| self.remembered[slot(token)] = 0);
    }

    #[inline(always)]
    fn add_all(
        found: &mut Vec<u64>,
        remembered: &mut [u64; REMEMBERED],
        tokens: impl ExactSizeIterator<Item = u64>,
    ) {
        let mut count = found.len();
        found.resize(count + tokens.len(), 0);
        for token in tokens {
            found[count] = token;
            count += usize::from(std::mem::replace(&mut remembered[slot(token)], token) != token);
        }
        found.truncate(count);
    }

    fn add(&mut self, token: u64) {
        Self::add_all(&mut self.found, &mut self.remembered, [token].into_iter());
    }

    pub(super) fn give_up(&mut self) {
        self.found.push(Tokenizer::ALWAYS);
    }

    pub(super) fn add_ipv4(&mut self, addresses: &[u32]) {
        let tokens = addresses.iter().map(|&address| Family::Ipv4.token(address.into()));
        Self::add_all(&mut self.found, &mut self.remembered, tokens);
    }

    pub(super) fn add_batch(&mut self, family: Family, items: &[impl tamis::Item]) {
        self.digests.resize(items.len(), Digest::default());
        self.hasher.digest_batch(items, &mut self.digests);
        Self::add_all(
            &mut self.found,
            &mut self.remembered,
            self.digests.iter().map(|&digest| family.of(digest)),
        );
    }

    pub(super) fn add_hash(&mut self, hash: &[u8]) {
        self.add(Family::Whole.of(self.hasher.digest(Key::Hash(hash).to_text())));
    }

    pub(super) fn add_mailbox(&mut self, mailbox: &[u8]) {
        self.add(Family::Word.of(self.hasher.digest(fold_case(mailbox))));
    }

    /// Adds what [`Lookup::host`](crate::matcher::Lookup::host) asks about.
    pub(super) fn add_host(&mut self, host: &Host) {
        let addresses = match host {
            Host::Name(name) => {
                // Its escapes are in upper case, unless it is listed in any case.
                let name = name.to_ascii_lowercase();
                let dots =
                    memchr::memrchr_iter(b'.', &name).take_while(|dot| name.len() - dot <= LONGEST_NAME + 1);
                for start in dots.map(|dot| dot + 1).chain([0]) {
                    self.add(Family::Whole.of(self.hasher.digest(&name[start..])));
                }
                [reverse::address_of(&name), None]
            }
            Host::Address(address) => [Some(*address), address::behind_nat64(*address)],
        };
        for address in addresses.into_iter().flatten() {
            self.add(address_token(&self.hasher, address));
            self.add(network_token(address));
        }
    }

    pub(super) fn find_lines_with_layers(&mut self, text: &[u8]) {
        let lines = &mut self.lines_with_layers;
        lines.clear();
        let mut add_lines = |find: &dyn Fn(&[u8]) -> Option<usize>| {
            let mut start = 0;
            while let Some(at) = find(&text[start..]) {
                let line = view::line_around(text, start + at);
                start = line.end;
                if Layer::OF_PATHS.iter().any(|layer| layer.is_in(&text[line.clone()])) {
                    lines.push(line);
                }
            }
        };
        let dot_segment = memmem::Finder::new("/..");
        add_lines(&|rest| memchr::memchr3(b'=', b'&', b'\\', rest));
        add_lines(&|rest| dot_segment.find(rest));
        lines.sort_by_key(|line| line.start);
    }

    /// Whether `position` is in a line whose hosts must cue its layers, or at its end.
    #[inline(always)]
    pub(super) fn is_among_layers(&self, position: usize) -> bool {
        let lines = &self.lines_with_layers;
        !lines.is_empty()
            && lines
                .get(lines.partition_point(|line| line.end < position))
                .is_some_and(|line| line.start <= position)
    }
}

#[inline(always)]
fn slot(token: u64) -> usize {
    (token.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - REMEMBERED.ilog2())) as usize
}
