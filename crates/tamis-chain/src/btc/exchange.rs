//! The messages between two nodes.

use bitcoin::Transaction;
use bitcoin::consensus::serialize;
use tamis::sync::{Client, Difference, Protocol, Server};

use super::wire::Supply;
use crate::error::{Result, well_formed};

/// What two nodes said to each other. Sizes leave out the 24 bytes that frame each message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exchange {
    /// Each request and its reply. A bare request for a block is empty, since every method needs one.
    pub rounds: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Exchange {
    /// The bytes sent, both ways.
    pub fn bytes(&self) -> usize {
        self.rounds.iter().map(|(request, reply)| request.len() + reply.len()).sum()
    }

    /// The number of requests that had to be waited for.
    pub fn round_trips(&self) -> usize {
        self.rounds.len()
    }

    /// Runs the core's reconciliation to its end.
    pub(super) fn reconcile(
        mut client: Client<'_, Vec<u8>>,
        theirs: &[Transaction],
    ) -> Result<(Self, Difference)> {
        let theirs = encode_each(theirs);
        let (mut server, mut rounds) = (Server::new(&theirs), Vec::new());
        while !client.is_done() {
            let request = client.transmit();
            server.receive(&request)?;
            let reply = server.transmit();
            client.receive(&reply)?;
            rounds.push((request, reply));
        }
        Ok((Self { rounds }, client.finish()?))
    }
}

pub(super) fn encode_each(transactions: &[Transaction]) -> Vec<Vec<u8>> {
    transactions.iter().map(serialize).collect()
}

pub(super) fn decode(mut bytes: &[u8]) -> Result<Transaction> {
    let transaction = bytes.transaction()?;
    well_formed(bytes.is_empty(), "a transaction has bytes left over").map(|()| transaction)
}
