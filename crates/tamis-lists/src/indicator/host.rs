//! Host names: which characters they hold, and their canonical form.

use std::net::IpAddr;

use bstr::ByteSlice;

use super::{address, url};

/// The longest domain name (RFC 1035), and so the longest suffix worth looking up.
pub(crate) const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    /// Lower-case ASCII: punycode where IDNA allows it, and percent escapes where it does not.
    Name(Vec<u8>),
    Address(IpAddr),
}

impl Host {
    /// The canonical form of a URL's host, which has no escapes left.
    pub(crate) fn of_url(text: &[u8]) -> Option<Self> {
        if text.starts_with(b"[") && text.contains(&b':') {
            return address::parse(text).map(Self::Address);
        }
        let name = canonical_name(text);
        if let Some(address) = address::parse_as_browser(&name).or_else(|| address::parse_ipv4(&name)) {
            return Some(Self::Address(address.into()));
        }
        (!name.is_empty()).then_some(Self::Name(name))
    }

    /// The host as a canonical URL spells it.
    pub(crate) fn to_text(&self) -> Vec<u8> {
        match self {
            Self::Name(name) => name.clone(),
            Self::Address(IpAddr::V4(address)) => address.to_string().into(),
            Self::Address(IpAddr::V6(address)) => format!("[{address}]").into(),
        }
    }
}

#[inline(always)]
pub(crate) const fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() | is_joiner(byte)
}

#[inline(always)]
pub(crate) const fn is_name_byte(byte: u8) -> bool {
    is_label_byte(byte) | (byte == b'.')
}

#[inline(always)]
pub(crate) const fn is_joiner(byte: u8) -> bool {
    (byte == b'-') | (byte == b'_')
}

/// The full stops that IDNA reads as a dot.
pub(crate) fn is_dot(character: char) -> bool {
    matches!(character, '.' | '\u{3002}' | '\u{ff0e}' | '\u{ff61}')
}

/// Whether a character above ASCII surely continues the word that it touches. Thai, Chinese and
/// Japanese put no space around a name, so their letters do not.
pub(crate) fn continues_word(character: char) -> bool {
    let is_unspaced = matches!(character, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7ff}' | '\u{20000}'..);
    !character.is_ascii()
        && !is_unspaced
        && (character.is_alphanumeric() || matches!(character, '\u{300}'..='\u{36f}'))
}

/// Whether an international name may hold `character`: letters, marks, emoji, and the invisible
/// characters that IDNA drops.
pub(crate) fn may_be_in_name(character: char) -> bool {
    if character.is_ascii() {
        return is_name_byte(character as u8);
    }
    character.is_alphanumeric()
        || is_dot(character)
        || matches!(character,
            '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{900}'..='\u{963}' | '\u{980}'..='\u{eff}'
            | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{2600}'..='\u{27bf}' | '\u{3099}' | '\u{309a}' | '\u{30fb}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ff0d}' | '\u{1f000}'..='\u{1faff}')
}

/// Lower case, punycode, and no empty label.
pub(crate) fn canonical_name(text: &[u8]) -> Vec<u8> {
    let dotted;
    // The other full stops start with these bytes.
    let text = if !text.iter().any(|byte| matches!(byte, 0xe3 | 0xef)) {
        text
    } else {
        dotted = text.replace("\u{3002}", ".").replace("\u{ff0e}", ".").replace("\u{ff61}", ".");
        &dotted
    };
    // Punycode is longer.
    let mut name = Vec::with_capacity(text.len() + 16);
    // Label by label, so that one which IDNA refuses does not hide its parent domain.
    for label in text.split(|&byte| byte == b'.').filter(|label| !label.is_empty()) {
        if !name.is_empty() {
            name.push(b'.');
        }
        let is_international = !label.is_ascii() && label.len() <= LONGEST_NAME;
        let ascii =
            is_international.then(|| idna::domain_to_ascii_cow(label, idna::AsciiDenyList::EMPTY).ok());
        let ascii = ascii.flatten();
        for byte in ascii.as_ref().map_or(label, |ascii| ascii.as_bytes()) {
            url::push_escaped(&mut name, byte.to_ascii_lowercase());
        }
    }
    name
}

/// The canonical form of `text`, if it is a domain of one or more labels.
pub(crate) fn domain(text: &[u8]) -> Option<Vec<u8>> {
    let is_spelt_as_name = text.iter().all(|&byte| is_name_byte(byte)) || text.chars().all(may_be_in_name);
    if !is_spelt_as_name || text.starts_with(b".") || text.windows(2).any(|pair| pair == b"..") {
        return None;
    }
    let name = canonical_name(text);
    let last_label = name.rsplit(|&byte| byte == b'.').next()?;
    // `192.0.2.1x` is a mistyped address.
    let labels = || name.split(|&byte| byte == b'.');
    let is_numeric = labels().all(|label| label.first().is_some_and(u8::is_ascii_digit));
    (is_scannable(&name) && last_label.len() >= 2 && !is_numeric).then_some(name)
}

/// Whether a canonical name is one that the scanner takes for a name wherever it stands.
pub(crate) fn is_scannable(name: &[u8]) -> bool {
    name.len() <= LONGEST_NAME
        && name.iter().all(|&byte| is_name_byte(byte))
        && name.iter().rev().take_while(|&&byte| byte != b'.').any(u8::is_ascii_alphabetic)
}

/// `host` from `host:port` or `[host]:port`.
pub(crate) fn without_port(text: &[u8]) -> &[u8] {
    match text.rfind_byte(b':').map(|colon| (&text[..colon], &text[colon + 1..])) {
        Some((host, port))
            if port.iter().all(u8::is_ascii_digit) && (host.ends_with(b"]") || !host.contains(&b':')) =>
        {
            host
        }
        _ => text,
    }
}

/// `name`, and then each domain above it.
pub(crate) fn with_parents(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    [name].into_iter().chain(memchr::memchr_iter(b'.', name).map(|dot| &name[dot + 1..]))
}

/// Whether a canonical name ends in a public suffix, or in one that is used without being delegated.
pub(crate) fn has_known_ending(name: &[u8]) -> bool {
    const UNDELEGATED: [&str; 10] =
        [".bazar", ".bit", ".corp", ".example", ".i2p", ".internal", ".invalid", ".lan", ".local", ".test"];
    UNDELEGATED.iter().any(|end| name.ends_with_str(end)) || tamis_suffixes::has_known_suffix(name)
}
