use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::content::Content;
use super::members::{Members, fingerprint};
use super::search::{Outcome, Pending, Search};
use super::{MOST_ASKED, Name, Settings, TRIES};
use crate::error::check;
use crate::wire::{Kind, Reader};
use crate::{Key, LONGEST_PAYLOAD, NodeId, Reject, Result};

/// One round of gossip in so many may go to a peer that has gone, so that a network that was cut heals.
const ROUNDS_A_RETRY: u64 = 8;

/// One cache. After each call, [`poll`](Self::poll) it for the packets to send.
#[derive(Clone)]
pub struct Peer {
    id: NodeId,
    settings: Settings,
    key: Key,
    content: Content,
    members: Members,
    search: Option<Search>,
    /// Numbers its questions and its rounds of gossip.
    serial: u64,
    outbox: VecDeque<(NodeId, Vec<u8>)>,
}

tamis::brief_debug!(Peer: id, serial);

impl Peer {
    /// An empty peer that knows no other. `key` is its own secret. Its adverts are numbered from `now`,
    /// so that those after a restart are the newer.
    pub fn new(id: NodeId, settings: Settings, key: Key, now: u64) -> Result<Self> {
        settings.check()?;
        let (content, members) = (Content::new(&settings, &key, now.saturating_add(1))?, Members::default());
        Ok(Self { id, settings, key, content, members, search: None, serial: now, outbox: VecDeque::new() })
    }

    /// Holds `content`, and gives its name.
    pub fn put(&mut self, content: &[u8]) -> Result<Name> {
        self.content.put(content)
    }

    /// Drops the content of `name`, and says whether it was held.
    pub fn remove(&mut self, name: &Name) -> bool {
        self.content.remove(name)
    }

    /// The others that it takes to be there, and whether it has a table of each.
    pub fn peers(&self) -> impl Iterator<Item = (NodeId, bool)> {
        self.members.present().map(|(id, member)| (id, member.table.is_some()))
    }

    /// Gossips with `known`, which tells it of the rest.
    pub fn join(&mut self, known: NodeId, now: u64) {
        if known != self.id
            && let Ok(member) = self.members.entry(known, self.settings.most_peers)
        {
            member.note_tried(now, self.settings.patience);
            self.send_gossip(known, false);
        }
    }

    /// Gossips with a peer chosen at random. Call it at a steady pace: news takes about log2(peers) rounds.
    pub fn gossip(&mut self, now: u64) {
        self.serial += 1;
        let draw = self.key.digest("gossip", &[&self.serial.to_le_bytes()]);
        let members = self.members.0.iter();
        let chosen = Vec::from_iter(
            members.filter(|(_, member)| !member.is_gone || draw.high().is_multiple_of(ROUNDS_A_RETRY)),
        );
        if let Some(&(&id, _)) = chosen.get(draw.index(chosen.len())) {
            self.join(id, now);
        }
    }

    /// Tells every peer that it is leaving. Give it no more packets after this.
    pub fn leave(&mut self) {
        let farewell = Kind::Farewell.packet(&[&self.content.version.to_le_bytes()]);
        self.outbox.extend(self.members.present().map(|(id, _)| (id, farewell.clone())));
    }

    /// Starts to look for `names`, in place of any search under way.
    pub fn search(&mut self, names: impl IntoIterator<Item = Name>, now: u64) {
        let mut search = Search::default();
        for name in names {
            match self.content.get(&name) {
                Some(content) => _ = search.outcome.found.insert(name, content.into()),
                None => _ = search.open.insert(name, Vec::new()),
            }
        }
        self.search = Some(search);
        self.advance(now);
    }

    /// The outcome of the search, once it is over.
    pub fn take_outcome(&mut self) -> Option<Outcome> {
        self.search.take_if(|search| search.pending.is_empty()).map(|search| search.outcome)
    }

    /// Repeats the questions that have waited too long, and goes on without those who stay silent.
    pub fn tick(&mut self, now: u64) {
        let Some(search) = self.search.as_mut().filter(|search| !search.pending.is_empty()) else { return };
        let late = search
            .pending
            .extract_if(.., |_, pending| now >= pending.sent.saturating_add(self.settings.patience));
        let (again, silent): (Vec<_>, Vec<_>) = late.partition(|(_, pending)| pending.tries < TRIES);
        for (id, _) in silent {
            search.outcome.silent.insert(id);
            self.members.0.entry(id).and_modify(|member| member.is_gone = true);
        }
        again.into_iter().for_each(|(id, pending)| self.ask(id, pending, now));
        self.advance(now);
    }

    /// The next packet to send, and whom to.
    pub fn poll(&mut self) -> Option<(NodeId, Vec<u8>)> {
        self.outbox.pop_front()
    }

    /// Takes a packet that the link says is `from` that peer.
    pub fn receive(&mut self, from: NodeId, packet: &[u8], now: u64) -> Result<(), Reject> {
        let kinds = [Kind::Gossip, Kind::Advert, Kind::Question, Kind::Answer, Kind::Farewell];
        let kind = kinds.into_iter().find(|kind| kind.is_of(packet)).ok_or(Reject::Malformed)?;
        let reader = kind.read(packet)?;
        check(from != self.id, Reject::Unknown)?;
        // A stranger that there is no room to remember is still answered.
        if let Ok(member) = self.members.entry(from, self.settings.most_peers) {
            member.note_heard();
        }
        match kind {
            Kind::Gossip => self.on_gossip(from, reader),
            Kind::Advert => self.on_advert(from, reader),
            Kind::Question => self.on_question(from, reader),
            Kind::Answer => self.on_answer(from, reader, now),
            _ => self.on_farewell(from, reader, now),
        }
    }

    fn send_gossip(&mut self, to: NodeId, is_reply: bool) {
        let mut packet = Kind::Gossip.packet(&[&[is_reply.into(), self.settings.uses_tables.into()]]);
        let others = self.members.0.iter().map(|(&id, member)| (id, member.version, member.is_gone));
        for (id, version, is_gone) in others.chain([(self.id, self.content.version, false)]) {
            packet.extend([&id.to_le_bytes()[..], &version.to_le_bytes(), &[is_gone.into()]].concat());
        }
        self.outbox.push_back((to, packet));
    }

    fn on_gossip(&mut self, from: NodeId, mut reader: Reader<'_>) -> Result<(), Reject> {
        let (is_reply, wants_tables, mut theirs) = (reader.bool()?, reader.bool()?, BTreeMap::new());
        while !reader.rest().is_empty() {
            check(theirs.len() <= self.settings.most_peers, Reject::Malformed)?;
            theirs.insert(reader.u32()?, (reader.u64()?, reader.bool()?));
        }
        // That a peer has gone is not taken on another's word, which could hide its names.
        for (&id, _) in theirs.iter().filter(|&(&id, &(_, is_gone))| id != self.id && !is_gone) {
            _ = self.members.entry(id, self.settings.most_peers);
        }
        let lacks =
            |id, version| wants_tables && id != from && theirs.get(&id).is_none_or(|known| known.0 < version);
        let own = lacks(self.id, self.content.version).then(|| (self.id, self.content.advert().to_vec()));
        let others = self.members.present().filter(|&(id, member)| lacks(id, member.version));
        for (id, advert) in others.filter_map(|(id, member)| Some((id, member.advert()?))).chain(own) {
            self.outbox.push_back((from, Kind::Advert.packet(&[&id.to_le_bytes(), &advert])));
        }
        if !is_reply {
            self.send_gossip(from, true);
        }
        Ok(())
    }

    fn on_advert(&mut self, from: NodeId, mut reader: Reader<'_>) -> Result<(), Reject> {
        let (id, advert) = (reader.u32()?, reader.rest());
        // A table that its owner vouches for in this search must not give way to a relay's.
        let is_checked = (self.search.as_ref())
            .is_some_and(|search| search.checked.contains(&id) || search.pending.contains_key(&id));
        check(id != self.id && self.settings.uses_tables, Reject::Unknown)?;
        let (version, member) = (reader.u64()?, self.members.entry(id, self.settings.most_peers)?);
        check(!is_checked && (id == from || version > member.version), Reject::Untimely)?;
        member.is_gone = false;
        member.accept(advert, &self.settings)
    }

    fn on_question(&mut self, from: NodeId, mut reader: Reader<'_>) -> Result<(), Reject> {
        let (serial, wants_table, known) = (reader.array::<8>()?, reader.bool()?, reader.array::<16>()?);
        let (names, odd) = reader.rest().as_chunks();
        check(odd.is_empty() && names.len() <= MOST_ASKED, Reject::Malformed)?;
        let advert = if wants_table { self.content.advert() } else { &[] };
        let advert = if fingerprint(advert) == known { &[] } else { advert };
        let mut answer = Kind::Answer.packet(&[&serial, &(advert.len() as u32).to_le_bytes(), advert]);
        for content in names.iter().filter_map(|&name| self.content.get(&Name(name))) {
            answer.extend((content.len() as u16).to_le_bytes());
            answer.extend(content);
        }
        self.outbox.push_back((from, answer));
        Ok(())
    }

    fn on_answer(&mut self, from: NodeId, mut reader: Reader<'_>, now: u64) -> Result<(), Reject> {
        let (serial, length) = (reader.u64()?, reader.u32()?);
        let (advert, search) = (reader.take(length as usize)?, self.search.as_mut().ok_or(Reject::Unknown)?);
        let pending =
            search.pending.get(&from).filter(|pending| pending.serial == serial).ok_or(Reject::Unknown)?;
        let (mut lacking, mut found) = (BTreeSet::from_iter(pending.names.iter().copied()), Vec::new());
        while !reader.rest().is_empty() {
            let length = usize::from(u16::from_le_bytes(reader.array()?));
            check(length <= LONGEST_PAYLOAD, Reject::Malformed)?;
            let content = reader.take(length)?;
            found.push((lacking.take(&Name::of(content)).ok_or(Reject::Forged)?, content));
        }
        let is_first = search.checked.insert(from);
        if let Some(member) = self.members.0.get_mut(&from) {
            if member.table.is_some() {
                member.leads += pending.names.len() as u64;
                member.false_leads += lacking.len() as u64;
            }
            if is_first && self.settings.uses_tables && !advert.is_empty() {
                // The rest of the answer stands, even if the table is refused.
                _ = member.accept(advert, &self.settings);
            }
        }
        for (name, content) in found {
            search.open.remove(&name);
            search.outcome.found.insert(name, content.into());
        }
        search.pending.remove(&from);
        self.advance(now);
        Ok(())
    }

    fn on_farewell(&mut self, from: NodeId, mut reader: Reader<'_>, now: u64) -> Result<(), Reject> {
        let version = reader.u64()?;
        reader.end()?;
        self.members.0.entry(from).and_modify(|member| (member.version, member.is_gone) = (version, true));
        if self.search.as_mut().is_some_and(|search| search.pending.remove(&from).is_some()) {
            self.advance(now);
        }
        Ok(())
    }

    /// Starts the search's next round, if the last is over.
    fn advance(&mut self, now: u64) {
        let Some(search) = self.search.as_mut().filter(|search| search.pending.is_empty()) else { return };
        for (id, names) in search.next_round(&self.members, &self.key, self.settings.uses_tables) {
            self.serial += 1;
            self.ask(id, Pending { serial: self.serial, names, tries: 0, sent: now }, now);
        }
    }

    fn ask(&mut self, id: NodeId, pending: Pending, now: u64) {
        let Some(search) = &mut self.search else { return };
        let wants_table = self.settings.uses_tables && !search.checked.contains(&id);
        let known = self.members.0.get(&id).map_or([0; 16], |member| member.fingerprint);
        let mut question =
            Kind::Question.packet(&[&pending.serial.to_le_bytes(), &[wants_table.into()], &known]);
        question.extend(pending.names.iter().flat_map(|name| name.0));
        self.outbox.push_back((id, question));
        search.pending.insert(id, Pending { tries: pending.tries + 1, sent: now, ..pending });
    }
}
