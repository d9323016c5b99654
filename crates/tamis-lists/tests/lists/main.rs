//! Lists and matching, through the public interface.

mod compact;
mod formats;
mod matching;
mod page_end;
mod real_data;
mod slow;
mod stored;
mod support;
mod tables;
mod twin;
