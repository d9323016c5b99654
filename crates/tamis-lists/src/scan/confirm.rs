//! Reads each site that the sieve passed, and looks up what really stands there.

use std::net::Ipv6Addr;
use std::ops::Range;

use super::extract::Extractor;
use super::gather::Tokens;
use super::paths::Paths;
use super::sites::{Kind, Site};
use super::tokens;
use super::view::View;
use crate::Matcher;
use crate::indicator::fold_case;
use crate::indicator::host::{self, Host, is_joiner};
use crate::indicator::key::Key;
use crate::matcher::Found;
use crate::runs::{count_leading, tail};
use crate::spelling::{Layer, hashes, mail};

/// A longer spelling of an international name is read from this far before its end.
const LONGEST_WIDE_NAME: usize = 4 * host::LONGEST_NAME + 4;
/// What is left of an MD5 in pairs after its fourth colon, which is the first to be marked.
const SHORTEST_REST_OF_PAIRS: usize = 3 * (16 - 4);

/// Takes the sites of one view, in order.
pub(super) struct Confirmer<'a> {
    matcher: &'a Matcher,
    view: View<'a>,
    paths: Paths<'a>,
    extractor: Option<Box<Extractor<'a>>>,
    /// If it is set, what would be looked up is put here instead.
    pub(super) tokens: Option<&'a mut Tokens>,
    /// One run of text gives several sites of these kinds, and is read only for the first.
    ipv6_read_to: usize,
    wide_text_read_to: usize,
    pairs_read_to: usize,
    local_part_read_to: usize,
}

impl<'a> Confirmer<'a> {
    pub(super) fn new(matcher: &'a Matcher, view: View<'a>, tokens: Option<&'a mut Tokens>) -> Self {
        Self {
            matcher,
            view,
            paths: Paths::new(view),
            extractor: (matcher.takes_any && tokens.is_none()).then(|| Box::new(Extractor::new(view))),
            tokens,
            ipv6_read_to: 0,
            wide_text_read_to: 0,
            pairs_read_to: 0,
            local_part_read_to: 0,
        }
    }

    /// The layers that the sites so far have betrayed, each with its place.
    pub(super) fn into_cues(self) -> Vec<(usize, Layer)> {
        self.paths.cues
    }

    /// Whether a hit stands at `site`. `found` is empty before and after.
    #[inline]
    pub(super) fn is_hit(&mut self, site: Site, found: &mut Found) -> bool {
        let (text, position) = (self.view.text, site.position());
        let is_host = |span| !tokens::is_user_name(text, &span);
        if site.is_listed
            && match site.kind {
                Kind::Ipv4End => tokens::ipv4(text, position).is_some(),
                Kind::NameEnd => tokens::name(text, position).is_some_and(is_host),
                _ => false,
            }
        {
            return true;
        }
        self.confirm(site, found);
        let is_hit = !found.is_empty();
        found.truncate(0);
        is_hit
    }

    pub(super) fn confirm(&mut self, site: Site, found: &mut Found) {
        let (text, position) = (self.view.text, site.position());
        match site.kind {
            Kind::NameEnd => {
                if let Some(span) = tokens::name(text, position) {
                    self.ascii_name(span, found);
                }
            }
            Kind::Ipv4End => {
                if let Some((span, address)) = tokens::ipv4(text, position) {
                    self.host(&Host::Address(address.into()), span, found);
                }
            }
            Kind::HashEnd | Kind::EscapedHashEnd => {
                let span = tokens::hash(text, position);
                if let Some((prefix, hash)) = hashes::after_prefix(&text[span.clone()]) {
                    self.hash(&hash, span.start + prefix..span.end, found);
                }
            }
            Kind::BetweenPairs if position >= self.pairs_read_to => self.hash_in_pairs(position, found),
            Kind::GuestTag => self.rewritten_address(position, found),
            Kind::Cue(layer) => self.paths.cues.push((position, layer)),
            Kind::InIpv6 if position >= self.ipv6_read_to => {
                let address;
                (self.ipv6_read_to, address) = tokens::ipv6(text, position);
                if let Some((span, bits)) = address {
                    self.host(&Host::Address(Ipv6Addr::from_bits(bits).to_canonical()), span, found);
                }
                if self.ipv6_read_to - position >= SHORTEST_REST_OF_PAIRS {
                    self.hash_in_pairs(position, found);
                }
            }
            Kind::InWideText if position >= self.wide_text_read_to => {
                let names;
                (self.wide_text_read_to, names) = tokens::wide_names(text, position);
                names.into_iter().for_each(|span| self.wide_name(span, found));
            }
            Kind::InIpv6 | Kind::InWideText | Kind::BetweenPairs => {}
            Kind::OddHost => {
                let depth = self.view.escape_depth(position - 3);
                let readings = tokens::odd_hosts(text, position, |at| self.view.escape_depth(at) > depth);
                for span in readings.into_iter().flatten() {
                    if let Some(host) = Host::of_url(&text[span.clone()]) {
                        self.host(&host, span, found);
                    }
                }
            }
        }
    }

    fn hash(&mut self, hash: &[u8], span: Range<usize>, found: &mut Found) {
        if let Some(tokens) = &mut self.tokens {
            return tokens.add_hash(hash);
        }
        if self.extractor.is_some() {
            return Extractor::hash(hash, span, found);
        }
        self.matcher.look_up(found, |lookup| lookup.key(&Key::Hash(hash), span.clone()));
    }

    fn hash_in_pairs(&mut self, separator: usize, found: &mut Found) {
        let (span, hash) = hashes::in_pairs(self.view.text, separator);
        self.pairs_read_to = span.end;
        if let Some(hash) = hash {
            self.hash(&hash, span, found);
        }
    }

    fn ascii_name(&mut self, span: Range<usize>, found: &mut Found) {
        let name = &self.view.text[span.clone()];
        // `-bad.example` in a diff and `_bad.example_` in Markdown; but such labels exist too.
        let follows_dot = self.view.text[..span.start].ends_with(b".");
        let decoration = if follows_dot { 0 } else { count_leading(name, is_joiner) };
        for skipped in [0].into_iter().chain((decoration > 0).then_some(decoration)) {
            self.name(
                &Host::Name(name[skipped..].to_ascii_lowercase()),
                span.start + skipped..span.end,
                found,
            );
        }
    }

    fn wide_name(&mut self, span: Range<usize>, found: &mut Found) {
        let name = host::canonical_name(
            &self.view.text[span.start.max(span.end.saturating_sub(LONGEST_WIDE_NAME))..span.end],
        );
        let address = crate::indicator::address::parse(&name);
        self.name(&address.map_or(Host::Name(name), Host::Address), span, found);
    }

    fn name(&mut self, host: &Host, span: Range<usize>, found: &mut Found) {
        match (&self.view.text[..span.start], &self.view.text[span.end..]) {
            ([.., b'=' | b'%'], [b'=' | b'@', ..]) => self.rewritten_address(span.start, found),
            ([local @ .., b'@'], _) if tail(local, 32).iter().any(|byte| b"=/".contains(byte)) => {
                self.rewritten_address(span.start - 1, found);
            }
            _ => {}
        }
        if !tokens::is_user_name(self.view.text, &span) {
            self.host(host, span, found);
        }
    }

    /// Looks up the address inside the local part around `position`, if there is one.
    fn rewritten_address(&mut self, position: usize, found: &mut Found) {
        if position < self.local_part_read_to {
            return;
        }
        let text = self.view.text;
        let local = mail::local_part(text, position);
        let Some(original) = mail::original(text, local.clone()) else { return };
        let domain = original.domain;
        let name = host::canonical_name(&text[domain.clone()]);
        if let Some(tokens) = &mut self.tokens {
            // A list decides from where a local part is read, so it is read from every place.
            original.mailboxes.into_iter().for_each(|mailbox| tokens.add_mailbox(&text[mailbox]));
            return tokens.add_host(&Host::Name(name));
        }
        self.local_part_read_to = local.end;
        if self.extractor.is_some() {
            let Some(mailbox) = original.mailboxes.first().filter(|_| original.is_certain) else { return };
            let address = [&fold_case(&text[mailbox.clone()])[..], b"@", &name].concat();
            return found.push(local, 0, 0, &Key::Mail(&address).to_bytes());
        }
        self.matcher.look_up(found, |lookup| {
            if original.is_certain {
                lookup.host(&Host::Name(name.clone()), domain.clone(), |_, _| {});
            }
            for mailbox in &original.mailboxes {
                let span = mailbox.start.min(domain.start)..mailbox.end.max(domain.end);
                lookup.mail(&fold_case(&text[mailbox.clone()]), &name, span);
            }
        });
    }

    fn host(&mut self, host: &Host, span: Range<usize>, found: &mut Found) {
        if let Some(extractor) = &mut self.extractor {
            return extractor.host(host, span, found);
        }
        let text = self.view.text;
        if let Some(tokens) = &mut self.tokens {
            if let [.., b'@'] = text[..span.start] {
                let at = span.start - 1;
                tokens::mailbox_starts(text, at).for_each(|start| tokens.add_mailbox(&text[start..at]));
            }
            if tokens.is_among_layers(span.start) && !self.paths.cue_for_any_list(span) {
                tokens.give_up();
            }
            return tokens.add_host(host);
        }
        self.matcher.look_up(found, |lookup| {
            lookup.host(host, span.clone(), |lookup, host| self.paths.look_up(lookup, host, span.clone()));
            if let (Host::Name(domain), [.., b'@']) = (host, &text[..span.start]) {
                for start in tokens::mailbox_starts(text, span.start - 1) {
                    lookup.mail(&fold_case(&text[start..span.start - 1]), domain, start..span.end);
                }
            }
        });
    }
}
