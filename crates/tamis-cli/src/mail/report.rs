//! `tamis mail report`.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::finding::{Finding, Printer};
use super::mailboxes;
use super::state::StateArguments;
use crate::{Status, destination, input};

/// Report messages, so that their variants are flagged
#[derive(clap::Args)]
#[command(mut_arg("state", |state| state.required(true)), after_help = "\
Exit status: 0 when done, 1 if a message to withdraw was never reported, 2 on an error.

Examples:
  tamis mail report --state site.tamis scam.eml
  tamis mail --state site.tamis inbox.mbox
  tamis mail report --state site.tamis --withdraw scam.eml")]
pub(super) struct Arguments {
    /// The messages: mbox files, Maildirs or .eml files [default: standard input]
    #[arg(value_name = "MAILBOX")]
    mailboxes: Vec<PathBuf>,

    #[command(flatten)]
    state: StateArguments,

    /// Take back the reports of these messages
    #[arg(long)]
    withdraw: bool,

    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    if let Some(path) = arguments.state.state.as_ref().filter(|_| arguments.withdraw) {
        ensure!(!destination::is_vacant(path), "{}: there is no such state to withdraw from", path.display());
    }
    let (mut kept, mut printer) = (arguments.state.open()?, Printer::new(arguments.json, true));
    let (paths, mut were_all_found) = (input::or_standard_input(&arguments.mailboxes), true);
    let tally = mailboxes::for_each_message(&paths, &mut printer, |message, origin, printer| {
        let outcome = if arguments.withdraw {
            let found = kept.state.withdraw(message);
            were_all_found &= found;
            Finding::Withdrawal { found }
        } else {
            Finding::Report { new: kept.state.report(message)? }
        };
        Ok(printer.print(&outcome, origin, Some(message))?)
    })?;
    ensure!(tally.messages + tally.unreadable > 0, "the input holds no message");
    kept.save()?;
    printer.flush()?;
    Ok(tally.status(were_all_found.into()))
}
