//! What the `tamis` and `tamis-chain` commands share: writing files, progress, printing, escaping and exit status.
//!
//! This crate is a part of those commands, which depend on its exact version. It has no stable API.
#![doc(hidden)]
#![allow(missing_docs, missing_debug_implementations)]

pub mod destination;
mod manual;
pub mod output;
mod passwords;

use std::ffi::OsString;
use std::process::ExitCode;

pub use manual::Manual;

/// How a command ended: as grep for searches, as diff for checks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Found, equal, intact, or simply done.
    Yes = 0,
    /// Not found, different or not intact.
    No = 1,
    /// Something could not be read or done, and has been reported.
    Trouble = 2,
}

impl From<bool> for Status {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// What `command` makes of `arguments`. A mistake ends the process with a message that repeats no password.
pub fn parse(command: clap::Command, arguments: impl IntoIterator<Item = OsString>) -> clap::ArgMatches {
    command.try_get_matches_from(arguments).unwrap_or_else(|error| {
        let message = error.to_string();
        if passwords::hidden(&message) == message {
            error.exit();
        }
        passwords::hidden(&message).lines().for_each(output::note);
        std::process::exit(error.exit_code())
    })
}

/// The exit status for a command's `outcome`, whose error is reported.
pub fn exit(outcome: anyhow::Result<Status>) -> ExitCode {
    ExitCode::from(outcome.unwrap_or_else(|error| output::fail(&error)) as u8)
}
