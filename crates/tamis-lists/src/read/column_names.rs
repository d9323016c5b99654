//! What the name of a column says of it.

use bstr::ByteSlice;

use super::plain;

/// The column holds the indicator, of whatever type.
const GENERIC: &str = "artifact entry indicator indicators ioc iocs observable value";
/// It holds indicators of one type or role.
const TYPED: &str = "addr address addresses c2 cidr cidrs cnc domain domains email fqdn hash hashes host hostname hostnames \
    ip ipaddress ips ipv4 ipv6 mail md5 netblock network prefix prefixes range sha1 sha256 subnet url urls";
/// It says something about the indicator, and is never listed unless it is chosen.
const MENTIONS: &str = "abuse advisory analysis article author blog comment comments contact desc description \
    detail details docs documentation error feed filename help homepage imphash meta mx nameserver note \
    notes ns permalink provider publisher ref reference references refs registrant registrar report reporter \
    sandbox screenshot submitter tags vendor virustotal vt whois";
/// It is a mention beside a better column, and listed where there is none.
const VAGUE: &str = "info link links website";
/// As `VAGUE`, but only alone: `malware_url` is an indicator.
const QUALIFIERS: &str = "file malware name target threat";
const NAVIGATION: &str = "href next prev previous self";
const RANGE_STARTS: &str = "begin first from low min start";

fn is_among(word: &str, vocabulary: &str) -> bool {
    vocabulary.split(' ').any(|known| known == word)
}

/// The words of a column's name, in lower case: `firstSeen` and `FIRST_SEEN` have the same two.
#[derive(Default)]
pub(super) struct Name(Vec<String>);

impl Name {
    pub(super) fn new(name: &[u8]) -> Self {
        let mut spaced = String::new();
        let mut follows_lower_case = false;
        for character in name
            .replace("-1", "1")
            .replace("-256", "256")
            .replace("IoC", "IOC")
            .replace("IPv", "ipv")
            .chars()
            .take(100)
        {
            if character.is_uppercase() && follows_lower_case {
                spaced.push(' ');
            }
            follows_lower_case = character.is_lowercase() || character.is_ascii_digit();
            spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
        }
        Self(spaced.split_whitespace().map(String::from).collect())
    }

    pub(super) fn has(&self, vocabulary: &str) -> bool {
        self.0.iter().any(|word| is_among(word, vocabulary))
    }

    pub(super) fn is_absent(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_generic(&self) -> bool {
        self.has(GENERIC)
    }

    pub(super) fn is_typed(&self) -> bool {
        self.has(TYPED)
    }

    pub(super) fn is_mention(&self) -> bool {
        // `source_ip` is an indicator; `source` and `source_url` are not.
        self.has(MENTIONS) || (self.has("source") && !self.has("addr address email ip ipv4 ipv6 network"))
    }

    pub(super) fn is_vague(&self) -> bool {
        !self.is_generic() && (self.has(VAGUE) || (self.has(QUALIFIERS) && !self.is_typed()))
    }

    /// Whether it holds something about a list or an entry, and none of the entries.
    pub(super) fn is_about(&self) -> bool {
        self.is_mention() || (!self.is_generic() && (self.has(VAGUE) || self.has(NAVIGATION)))
    }

    /// Its words run together, without those that publishers add to every name.
    pub(super) fn essence(&self) -> String {
        let is_kept = |word: &&String| !is_among(word, "cif meta utc") || self.0 == ["meta", "url"];
        self.0.iter().filter(is_kept).map(String::as_str).collect()
    }

    pub(super) fn starts_range(&self) -> bool {
        self.has(RANGE_STARTS)
    }

    pub(super) fn is_mask(&self) -> bool {
        self.has("mask netmask")
    }

    pub(super) fn declares_types(&self) -> bool {
        is_among(
            &self.0.concat(),
            "type attributetype datatype entitytype indicatortype ioctype observabletype typeofindicator",
        )
    }
}

/// Whether `cell` reads as the name of a column of indicators.
pub(super) fn is_header(cell: &[u8]) -> bool {
    const MOST_WORDS: usize = 3;
    const LONGEST: usize = 30;
    let name = Name::new(cell);
    name.0.len() <= MOST_WORDS
        && (name.is_generic() || name.is_typed() || (name.0.len() == 1 && name.starts_range()))
        && cell.len() <= LONGEST
        && cell.iter().all(|byte| byte.is_ascii_alphanumeric() || b" _-.\"()".contains(byte))
        && (is_field_name(cell) || plain::read(cell).is_none())
}

/// Whether `cell` is a dotted name such as `meta.source` or `source.ip`, and not a domain.
pub(super) fn is_field_name(cell: &[u8]) -> bool {
    const PREFIXES: &str = "client destination dst file id indicator meta server source src threat";
    let Name(words) = Name::new(cell);
    let [first, .., last] = &words[..] else { return false };
    let is_attribute =
        [TYPED, MENTIONS, VAGUE, "name port source type"].iter().any(|words| is_among(last, words));
    is_among(first, PREFIXES)
        && (is_attribute || cell.rsplit_str(".").next().is_some_and(|last| last.contains(&b'_')))
}
