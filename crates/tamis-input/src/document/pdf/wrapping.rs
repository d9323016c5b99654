//! Joins the hashes, names and links that were too long for their line or cell.
//!
//! Left apart, the end of a name reads as another name, which is likely an innocent one.

use std::collections::HashMap;

use super::layout::{LEADING, Run};

/// No column is so narrow that it cuts a shorter word.
const SHORTEST_CUT: usize = 12;

pub(super) fn join_wrapped(runs: &mut Vec<Run>) {
    // How far single words reach from each left edge. One that was cut reaches the edge of its column.
    let mut reach = HashMap::new();
    for run in runs.iter().filter(|run| !run.text.contains(' ')) {
        let right = reach.entry(run.left.round() as i64).or_insert(run.right);
        *right = run.right.max(*right);
    }
    runs.dedup_by(|next, run| {
        let is_below =
            (0.5..LEADING).contains(&((next.down - run.last_down) / run.size)) && next.left < run.right;
        let fills_column = !run.text.contains(' ')
            && reach.get(&(run.left.round() as i64)).is_some_and(|right| right - run.right < 1.5 * run.size);
        let word = run.text.rsplit(' ').next().unwrap_or_default();
        let rest = next.text.split(' ').next().unwrap_or_default();
        let is_wrapped = is_below
            && (is_cut_hash(word, rest)
                || is_cut_fang(word, rest)
                || is_cut_link(word, rest, fills_column, next.text == rest)
                || (fills_column && is_cut_name(word, rest)));
        if is_wrapped {
            run.text += &next.text;
            (run.last_down, run.right) = (next.down, next.right);
        }
        is_wrapped
    });
}

fn is_cut_hash(word: &str, rest: &str) -> bool {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_hash = |length: usize| matches!(length, 32 | 40 | 64);
    is_hex(word)
        && is_hex(rest)
        && word.len() >= SHORTEST_CUT
        && !is_hash(rest.len())
        && (is_hash(word.len() + rest.len()) || (word.len() + rest.len() < 64 && !is_hash(word.len())))
}

fn is_cut_fang(word: &str, rest: &str) -> bool {
    ["[", "[.", "[.]"].iter().any(|end| word.ends_with(end))
        || ["[.]", ".]"].iter().any(|start| rest.starts_with(start))
}

fn is_cut_link(word: &str, rest: &str, fills_column: bool, is_alone: bool) -> bool {
    let after_scheme = word.rsplit("//").next().unwrap_or_default();
    let has_path = after_scheme.split_once('/').is_some_and(|(host, _)| is_whole_host(host));
    let goes_on = word.ends_with('-')
        || (is_alone && (fills_column || rest.contains(['/', '?', '=']))) && !rest.ends_with('.');
    let starts_another = rest.contains("//") || is_whole_host(rest.split('/').next().unwrap_or_default());
    let is_in_host = !has_path && (word.contains("[.]") || word.contains("://")) && word.ends_with('-');
    is_in_host || (has_path && goes_on && !starts_another && word.len() > 2 * SHORTEST_CUT)
}

fn is_cut_name(word: &str, rest: &str) -> bool {
    const FILES: [&str; 12] =
        [".bat", ".dll", ".doc", ".docx", ".exe", ".js", ".lnk", ".msi", ".pdf", ".ps1", ".txt", ".vbs"];
    let name = word.rsplit("//").next().unwrap_or_default();
    let is_of_name = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-._[]@".contains(&byte))
    };
    let end = rest.split(['/', ':']).next().unwrap_or_default();
    let is_unfinished = !is_whole_host(name) && !FILES.iter().any(|ending| name.ends_with(ending));
    let is_finished_by_rest = !is_whole_host(end) && is_whole_host(&format!("{name}{end}"));
    word.len() >= SHORTEST_CUT
        && name.contains(|letter: char| !letter.is_ascii_hexdigit())
        && is_of_name(name)
        && is_of_name(end)
        && !rest.contains("//")
        && (is_unfinished || is_finished_by_rest)
}

fn is_whole_host(text: &str) -> bool {
    let name = text.replace("[.]", ".").to_ascii_lowercase();
    let name = name.split(':').next().unwrap_or_default();
    let has_known_ending = || name.ends_with(".example") || tamis_suffixes::has_known_suffix(name.as_bytes());
    name.parse::<std::net::Ipv4Addr>().is_ok()
        || (name.contains('.') && !name.starts_with(['.', '-']) && !name.ends_with('.') && has_known_ending())
}
