//! The library, through its public interface.

mod bulk;
mod listed;
mod reading;
mod reports;
mod search;
mod spam;
mod stored;
mod support;
mod tagging;
