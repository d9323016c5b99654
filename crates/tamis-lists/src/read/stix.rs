//! STIX 2.0 and 2.1: the values that indicators' patterns compare with.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::{Entries, Reading};
use crate::indicator::Indicator;

type Object = Map<String, Value>;

const TYPES_WITH_VALUE: [&str; 5] = ["domain-name", "url", "ipv4-addr", "ipv6-addr", "email-addr"];

const PUNCTUATION: &str = "[](),:.";

fn text<'a>(object: &'a Object, name: &str) -> &'a str {
    object.get(name).and_then(Value::as_str).unwrap_or("")
}

/// An object's id starts with its type.
pub(super) fn is_object(object: &Object) -> bool {
    let kind = text(object, "type");
    let has_id = text(object, "id").strip_prefix(kind).is_some_and(|rest| rest.starts_with("--"));
    (has_id && kind != "bundle") || (kind == "indicator" && object.contains_key("pattern"))
}

pub(super) fn read<'a>(objects: impl Iterator<Item = &'a Object> + Clone, entries: &mut Entries<'_>) {
    let mut indicators = objects.clone().filter(|object| text(object, "type") == "indicator").peekable();
    // Beside indicators, observables are context. Without any, they are the list.
    if indicators.peek().is_none() {
        objects.for_each(|object| entries.record(text(object, "id").as_bytes(), observable(object)));
    }
    // Without its `Z`, a time with more decimals sorts rightly.
    let version = |indicator: &'a Object| text(indicator, "modified").trim_end_matches('Z');
    let mut latest = HashMap::new();
    for indicator in indicators.clone().filter(|indicator| !text(indicator, "id").is_empty()) {
        let newest = latest.entry(text(indicator, "id")).or_insert("");
        *newest = version(indicator).max(newest);
    }
    for indicator in indicators {
        let pattern = text(indicator, "pattern");
        let reading = match text(indicator, "pattern_type") {
            _ if indicator.get("revoked").is_some_and(|revoked| revoked == true) => Err("revoked"),
            _ if latest.get(text(indicator, "id")) > Some(&version(indicator)) => Err("an earlier version"),
            "" | "stix" => read_pattern(pattern),
            _ => Err("a pattern in another language"),
        };
        entries.record(pattern.as_bytes(), reading);
    }
}

fn observable(object: &Object) -> Reading {
    // STIX 2.0 keeps them inside `observed-data`.
    let inner = object.get("objects").and_then(Value::as_object).into_iter().flat_map(Map::values);
    let inner = inner.filter_map(Value::as_object).flat_map(observable).flatten();
    let hashes = object.get("hashes").and_then(Value::as_object).into_iter().flatten();
    let hashes =
        hashes.filter(|(algorithm, _)| is_matched_hash(algorithm)).filter_map(|(_, hash)| hash.as_str());
    let value = TYPES_WITH_VALUE.contains(&text(object, "type")).then(|| text(object, "value"));
    let found: Vec<_> =
        hashes.chain(value).filter_map(|value| Indicator::parse(value.as_bytes())).chain(inner).collect();
    if found.is_empty() { Err("neither an indicator nor an observable that is matched") } else { Ok(found) }
}

fn is_matched_hash(algorithm: &str) -> bool {
    matches!(algorithm.replace(['-', '"'], "").to_ascii_lowercase().as_str(), "md5" | "sha1" | "sha256")
}

/// Whether an object path, such as `network-traffic:dst_ref.value`, leads to an indicator.
fn is_matched_path(path: &str) -> bool {
    let Some((object_type, property)) = path.split_once(':') else { return false };
    match property.rsplit_once('.') {
        None => property == "value" && TYPES_WITH_VALUE.contains(&object_type),
        Some((parent, "value")) => parent.contains("_ref"),
        Some((parent, algorithm)) => parent.ends_with("hashes") && is_matched_hash(algorithm),
    }
}

#[derive(PartialEq)]
enum Token<'a> {
    /// A part of a path, a keyword or an operator.
    Word(&'a str),
    Text(String),
    Punctuation(char),
}

fn next_token<'a>(rest: &mut &'a str) -> Option<Token<'a>> {
    *rest = rest.trim_start();
    while let Some(end) =
        [("/*", "*/"), ("//", "\n")].iter().find(|(start, _)| rest.starts_with(start)).map(|marks| marks.1)
    {
        *rest = rest[2..].split_once(end)?.1.trim_start();
    }
    let mut characters = rest.char_indices();
    let (_, first) = characters.next()?;
    if first == '\'' {
        let mut text = String::new();
        loop {
            match characters.next()? {
                (_, '\\') => text.push(characters.next()?.1),
                (end, '\'') => {
                    *rest = &rest[end + 1..];
                    return Some(Token::Text(text));
                }
                (_, character) => text.push(character),
            }
        }
    }
    if PUNCTUATION.contains(first) {
        *rest = &rest[1..];
        return Some(Token::Punctuation(first));
    }
    let is_operator = |character: char| "=!<>".contains(character);
    let end = characters.find(|&(_, character)| {
        character.is_whitespace()
            || PUNCTUATION.contains(character)
            || "'/".contains(character)
            || is_operator(character) != is_operator(first)
    });
    let (word, after) = rest.split_at(end.map_or(rest.len(), |(at, _)| at));
    *rest = after;
    Some(Token::Word(word))
}

/// Takes an object path from the start of `tokens`, without its quotes and indices.
fn take_path(tokens: &mut &[Token<'_>]) -> String {
    let mut path = String::new();
    loop {
        *tokens = match *tokens {
            [Token::Word(kind), Token::Punctuation(':'), ..] if path.is_empty() => {
                path.push_str(kind);
                &tokens[1..]
            }
            _ if path.is_empty() => return path,
            [Token::Punctuation(mark @ (':' | '.')), name, rest @ ..] if let Some(name) = name.name() => {
                path.push(*mark);
                path.push_str(name);
                rest
            }
            [Token::Punctuation('['), Token::Word(_), Token::Punctuation(']'), rest @ ..] => rest,
            _ => return path,
        };
    }
}

impl Token<'_> {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Word(name) => Some(name),
            Self::Text(name) => Some(name),
            Self::Punctuation(_) => None,
        }
    }
}

/// Each value that a matched path must equal or lie within, wherever it stands in the pattern.
pub(super) fn read_pattern(mut pattern: &str) -> Reading {
    let tokens: Vec<_> = std::iter::from_fn(|| next_token(&mut pattern)).collect();
    let (mut rest, mut found) = (&tokens[..], Vec::new());
    while !rest.is_empty() {
        let path = take_path(&mut rest);
        if let [Token::Word("=" | "==" | "IN" | "ISSUBSET"), operand @ ..]
        | [Token::Word("NOT"), Token::Word("!=" | "<>"), operand @ ..] = rest
            && is_matched_path(&path)
        {
            let operand = operand
                .iter()
                .take_while(|token| matches!(token, Token::Text(_) | Token::Punctuation('(' | ',')));
            found.extend(operand.filter_map(|token| Indicator::parse(token.name()?.as_bytes())));
        }
        rest.split_off_first();
    }
    if found.is_empty() { Err("a pattern that names no domain, URL, address or hash") } else { Ok(found) }
}
