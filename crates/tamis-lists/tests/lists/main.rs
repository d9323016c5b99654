//! Lists and matching, through the public interface.

mod advisories;
mod arrivals;
mod clues;
mod compact;
mod context;
mod exceptions;
mod export;
mod feeds;
mod formats;
mod matching;
mod page_end;
mod real_data;
mod set_aside;
mod shortcuts;
mod slow;
mod spell;
mod spellings;
mod split_urls;
mod stored;
mod support;
mod tables;
mod tokens;
mod twin;
mod visits;
