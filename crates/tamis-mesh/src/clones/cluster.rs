//! Cluster heads that compare their members, through dynamic filters.
//!
//! A head sends another an encrypted filter of its members. That one returns those of its own that
//! match, with the times at which it heard them. The first accuses an id only if both heard it during
//! the same time, so neither a false positive nor a node that moved is accused.
//!
//! ```
//! use tamis_mesh::Key;
//! use tamis_mesh::clones::cluster::Head;
//!
//! let shared = Key::from_bytes(rand::random());
//! let (mut east, mut west) = (Head::new(1, 100, 16, 0.01)?, Head::new(2, 100, 16, 0.01)?);
//! for now in [10, 20] {
//!     east.hear(77, now)?;
//!     west.hear(77, now)?;
//! }
//! let matches = west.compare(&east.summary(&shared), &shared)?;
//! assert_eq!(east.confirm(&matches, &shared, 0)?, [77]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::collections::BTreeMap;

use tamis::Digest;
use tamis::filter::variants::Dynamic;
use tamis::prelude::*;

use crate::error::{check, require, require_room};
use crate::wire::{Kind, Reader};
use crate::{Key, NodeId, Reject, Result};

/// The longest summary or list of matches that a head reads.
const LONGEST_EXCHANGE: usize = 256 << 10;

/// A cluster's head. Heads trust each other, and each pair shares a key.
#[derive(Clone)]
pub struct Head {
    id: NodeId,
    most_members: usize,
    /// The first and last time that each member was heard.
    members: BTreeMap<NodeId, [u64; 2]>,
    filter: Dynamic,
    empty: Dynamic,
}

tamis::brief_debug!(Head: id, most_members);

impl Head {
    /// The head `id` of up to `most_members`, at most 4,096. Its filter grows by `step` members at a
    /// time, and each step adds `rate` to the matches that prove false.
    pub fn new(id: NodeId, most_members: usize, step: u64, rate: f64) -> Result<Self> {
        require(most_members <= 4096, "a cluster has at most 4,096 members")?;
        require(
            (8..=4096).contains(&step) && rate >= 1e-6,
            "a step is 8 to 4,096, at a rate of at least 1e-6",
        )?;
        let empty = Dynamic::with_seed(step, rate, Key::PUBLIC.seed("cluster"))?;
        Ok(Self { id, most_members, members: BTreeMap::new(), filter: empty.clone(), empty })
    }

    /// Notes that `member` has proved its presence in the cluster at `now`.
    pub fn hear(&mut self, member: NodeId, now: u64) -> Result<()> {
        if let Some([first, last]) = self.members.get_mut(&member) {
            (*first, *last) = (now.min(*first), now.max(*last));
            return Ok(());
        }
        require_room(self.members.len() + 1, self.most_members)?;
        self.filter.insert_digest(digest(self.id, member))?;
        self.members.insert(member, [now; 2]);
        Ok(())
    }

    /// Forgets `member`. Call it once a member has been silent for as long as a trip to another
    /// cluster takes, or one that goes and comes back will seem to have been in both.
    pub fn leave(&mut self, member: NodeId) -> Result<()> {
        if self.members.remove(&member).is_some() && !self.filter.remove_digest(digest(self.id, member)) {
            // Several of its filters claim the member. Leaving it there would let them grow for ever.
            self.filter = self.empty.clone();
            self.members.keys().try_for_each(|&member| self.filter.insert_digest(digest(self.id, member)))?;
        }
        Ok(())
    }

    /// The filter of members, for the head that shares `key`.
    pub fn summary(&self, key: &Key) -> Vec<u8> {
        key.seal(Kind::ClusterSummary.packet(&[&self.id.to_le_bytes()]), &self.filter.to_bytes())
    }

    /// This cluster's members that another's `summary` may hold, to send back.
    pub fn compare(&self, summary: &[u8], key: &Key) -> Result<Vec<u8>, Reject> {
        let (sender, contents) = self.open(Kind::ClusterSummary, summary, key)?;
        let theirs = Dynamic::from_bytes(&contents).or(Err(Reject::Malformed))?;
        let mut matches = Vec::new();
        for (&member, times) in
            self.members.iter().filter(|&(&id, _)| theirs.contains_digest(digest(sender, id)))
        {
            matches.extend(member.to_le_bytes());
            matches.extend(times.iter().flat_map(|time| time.to_le_bytes()));
        }
        Ok(key.seal(Kind::ClusterMatches.packet(&[&self.id.to_le_bytes()]), &matches))
    }

    /// The ids among `matches` that were in both clusters at once, for longer than the heads' clocks
    /// may differ.
    pub fn confirm(&self, matches: &[u8], key: &Key, clock_error: u64) -> Result<Vec<NodeId>, Reject> {
        let (_, contents) = self.open(Kind::ClusterMatches, matches, key)?;
        let (mut reader, mut clones) = (Reader::bare(&contents), Vec::new());
        while !reader.rest().is_empty() {
            let (member, from, until) = (reader.u32()?, reader.u64()?, reader.u64()?);
            let overlaps =
                |&[first, last]: &[u64; 2]| last.min(until).saturating_sub(first.max(from)) > clock_error;
            clones.extend(self.members.get(&member).is_some_and(overlaps).then_some(member));
        }
        Ok(clones)
    }

    /// The memory that the filter and the entries of the list take.
    pub fn size_in_bytes(&self) -> usize {
        self.filter.size_in_bytes() + self.members.len() * (size_of::<NodeId>() + size_of::<[u64; 2]>())
    }

    fn open(&self, kind: Kind, packet: &[u8], key: &Key) -> Result<(NodeId, Vec<u8>), Reject> {
        check(packet.len() <= LONGEST_EXCHANGE, Reject::Malformed)?;
        let mut reader = kind.read(packet)?;
        let sender = reader.u32()?;
        // Its own packet, sent back to it, would make every member a clone.
        check(sender != self.id, Reject::Replayed)?;
        Ok((sender, key.open(reader)?))
    }
}

fn digest(head: NodeId, member: NodeId) -> Digest {
    Key::PUBLIC.digest("cluster member", &[&head.to_le_bytes(), &member.to_le_bytes()])
}
