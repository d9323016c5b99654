//! Lookups of canonical hosts, ranges, mail addresses and hashes in one list.

use std::net::IpAddr;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::walk::UrlHost;
use super::{Found, Matcher, Remote, Store};
use crate::indicator::address::{self, AddressRange};
use crate::indicator::host::{Host, LONGEST_NAME};
use crate::indicator::key::Key;
use crate::indicator::reverse;

/// Safe Browsing looks for a URL under its whole host and its last two to five labels.
const MOST_LABELS_IN_URL_HOST: usize = 5;

/// Each lookup adds what it matches to `found`, at the span of the text that it is given.
pub(crate) struct Lookup<'a> {
    pub(super) matcher: &'a Matcher,
    pub(crate) store: &'a Store,
    pub(super) index: u32,
    pub(crate) found: &'a mut Found,
}

impl Lookup<'_> {
    pub(super) fn key_bytes(&mut self, key: &[u8], span: impl Fn() -> Range<usize>) {
        let Some(origin) = (!self.found.is_enough()).then(|| self.store.find(key)).flatten() else { return };
        let Matcher { listed, confirming, confirmations, .. } = self.matcher;
        let answers = match &self.found.remote {
            _ if self.store.as_exact().is_some() => return self.found.push(span(), self.index, origin, key),
            Remote::None if !confirming.is_empty() => None,
            Remote::None | Remote::Gathering => return self.found.push(span(), self.index, origin, key),
            Remote::Answered(answers) => Some(Arc::clone(answers)),
        };
        let before = self.found.matches.len();
        let here = confirming.iter().map(|store| store.find(key));
        let elsewhere = answers.iter().flat_map(|answers| answers.of(key));
        for (index, origin) in (listed.len() as u32..).zip(here.chain(elsewhere)) {
            if let Some(origin) = origin {
                self.found.push(span(), index, origin, key);
            }
        }
        let index = self.index as usize;
        let is_denied =
            || self.matcher.is_covered(index) || answers.is_some_and(|answers| answers.covers(index));
        if self.found.matches.len() > before || is_denied() {
            confirmations.fetch_add(1, Ordering::Relaxed);
        } else {
            self.found.push(span(), self.index, origin, key);
        }
    }

    pub(crate) fn key(&mut self, key: &Key<'_>, span: Range<usize>) {
        self.with_key_bytes(key, |lookup, key| lookup.key_bytes(key, || span.clone()));
    }

    fn with_key_bytes(&mut self, key: &Key<'_>, visit: impl FnOnce(&mut Self, &[u8])) {
        let mut bytes = std::mem::take(&mut self.found.key_buffer);
        bytes.clear();
        key.write(&mut bytes);
        visit(self, &bytes);
        self.found.key_buffer = bytes;
    }

    pub(crate) fn mail(&mut self, mailbox: &[u8], domain: &[u8], span: Range<usize>) {
        if self.store.passes_name(domain) {
            self.key(&Key::Mail(&[mailbox, b"@", domain].concat()), span);
        }
    }

    pub(crate) fn range(&mut self, wanted: AddressRange, span: Range<usize>) {
        let Some(ranges) = self.store.ranges() else { return };
        ranges.covering(wanted, |range, origin| {
            self.with_key_bytes(&Key::Range(range), |lookup, key| {
                lookup.found.push(span.clone(), lookup.index, origin, key)
            });
            if self.found.is_enough() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
    }

    /// Looks up `host`, and calls `with_urls` on each form of it under which URLs may be listed.
    pub(crate) fn host(
        &mut self,
        host: &Host,
        span: Range<usize>,
        mut with_urls: impl FnMut(&mut Self, &UrlHost<'_>),
    ) {
        match host {
            Host::Name(name) => {
                if let Some(address) = reverse::address_of(name) {
                    self.address(address, span.clone(), &mut with_urls);
                }
                self.name(name, span, with_urls);
            }
            Host::Address(address) => {
                self.address(*address, span.clone(), &mut with_urls);
                if let Some(behind) = address::behind_nat64(*address) {
                    self.address(behind, span, &mut with_urls);
                }
            }
        }
    }

    fn name(&mut self, name: &[u8], span: Range<usize>, mut with_urls: impl FnMut(&mut Self, &UrlHost<'_>)) {
        let dots = memchr::memrchr_iter(b'.', name).take_while(|dot| name.len() - dot <= LONGEST_NAME + 1);
        for (labels, start) in (1..).zip(dots.map(|dot| dot + 1).chain([0])) {
            let suffix = &name[start..];
            let is_top_level = labels == 1 && start > 0;
            if (is_top_level && !self.store.has_top_level_domains()) || !self.store.passes_name(suffix) {
                continue;
            }
            let before = self.found.matches.len();
            self.key_bytes(suffix, || span.clone());
            self.found.matches[before..].iter_mut().for_each(|found| found.is_of_parent = start > 0);
            // An address is no parent of a name that ends like it.
            if start == 0
                || ((2..=MOST_LABELS_IN_URL_HOST).contains(&labels) && address::parse_ipv4(suffix).is_none())
            {
                self.if_it_has_urls(suffix, &mut with_urls);
            }
        }
        self.name_patterns(name, span);
    }

    fn address(
        &mut self,
        address: IpAddr,
        span: Range<usize>,
        mut with_urls: impl FnMut(&mut Self, &UrlHost<'_>),
    ) {
        if self.store.passes_address(address) {
            self.key(&Key::Address(address), span.clone());
            if !self.found.is_enough() {
                self.if_it_has_urls(&Host::Address(address).to_text(), &mut with_urls);
            }
        }
        if !self.found.is_enough() {
            self.range(AddressRange { first: address, last: address }, span);
        }
    }

    fn if_it_has_urls(&mut self, host: &[u8], with_urls: &mut impl FnMut(&mut Self, &UrlHost<'_>)) {
        if !self.found.is_enough() && self.store.may_have_urls_at(host) {
            let store = self.store;
            with_urls(self, &UrlHost { name: host, urls: store.urls_at(host) });
        }
    }
}
