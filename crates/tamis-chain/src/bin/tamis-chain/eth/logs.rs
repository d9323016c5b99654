use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde_json::json;
use tamis_chain::eth::{Block, Document, Hash, Log, LogFilter, LogQuery, Receipts, topic};
use tamis_terminal::output::{self, Output};
use tamis_terminal::{Status, input};

use super::read::documents;
use super::to_hex;
use crate::from_hex;

/// Find logs by address and topic, skipping blocks by their blooms
///
/// A log must meet every flag, and any one value of a flag that is repeated. A topic is 32 bytes in
/// hex, an address, or an event's signature. A block whose bloom matches and whose receipts were not
/// given is printed as a candidate. Exits 0 if a log or a candidate was found, and 1 if not.
#[derive(Args)]
#[command(after_help = "Examples:
  tamis-chain eth logs --topic0 'Transfer(address,address,uint256)' receipts.json
  tamis-chain eth logs --address 0x00000000219ab540356cbb839cbe05303d7705fa --json blocks/")]
pub(super) struct Arguments {
    /// Files or folders of blocks, headers and receipts
    files: Vec<PathBuf>,
    /// More such files
    #[arg(long, value_name = "FILE")]
    receipts: Vec<PathBuf>,
    /// The contract that wrote the log
    #[arg(long, value_parser = from_hex::<20>)]
    address: Vec<[u8; 20]>,
    /// A topic at any position
    #[arg(long, value_parser = topic)]
    topic: Vec<Hash>,
    /// The first topic, which names the event
    #[arg(long, value_name = "TOPIC", value_parser = topic)]
    topic0: Vec<Hash>,
    /// The second topic
    #[arg(long, value_name = "TOPIC", value_parser = topic)]
    topic1: Vec<Hash>,
    /// The third topic
    #[arg(long, value_name = "TOPIC", value_parser = topic)]
    topic2: Vec<Hash>,
    /// The fourth topic
    #[arg(long, value_name = "TOPIC", value_parser = topic)]
    topic3: Vec<Hash>,
    /// The first block to search
    #[arg(long, value_name = "BLOCK")]
    from: Option<u64>,
    /// The last block to search
    #[arg(long, value_name = "BLOCK")]
    to: Option<u64>,
}

impl Arguments {
    fn query(&self) -> Result<LogQuery> {
        let mut query = LogQuery::default();
        self.address.iter().for_each(|&address| query.add_address(address));
        self.topic.iter().for_each(|&topic| query.add_topic(topic));
        for (position, topics) in [&self.topic0, &self.topic1, &self.topic2, &self.topic3].iter().enumerate()
        {
            topics.iter().try_for_each(|&topic| query.add_topic_at(position, topic))?;
        }
        Ok(query)
    }
}

/// What one kind of filter cost, over the blocks whose receipts were given.
#[derive(Default)]
struct Cost {
    skipped: u64,
    read: u64,
    read_in_vain: u64,
}

impl Cost {
    fn count(&mut self, passes: bool, has_logs: bool) {
        self.skipped += u64::from(!passes);
        self.read += u64::from(passes);
        self.read_in_vain += u64::from(passes && !has_logs);
    }
}

enum Seen {
    Header { number: u64, is_candidate: bool },
    Receipts,
}

struct Search<'a> {
    arguments: &'a Arguments,
    query: LogQuery,
    output: Output,
    json: bool,
    seen: HashMap<Hash, Seen>,
    logs: u64,
    bloom: Cost,
    ours: Cost,
}

pub(super) fn run(arguments: &Arguments, json: bool) -> Result<Status> {
    ensure!(arguments.from.unwrap_or(0) <= arguments.to.unwrap_or(u64::MAX), "--from is after --to");
    let named = input::or_standard_input(&[&arguments.files[..], &arguments.receipts].concat());
    input::check_read_once(&named, false)?;
    let paths: Vec<_> = input::files_in(&named).collect::<Result<_>>()?;
    let progress = output::progress_beside_output(&paths);
    let (seen, bloom, ours) = Default::default();
    let (query, output) = (arguments.query()?, Output::new());
    let mut search = Search { arguments, query, output, json, seen, logs: 0, bloom, ours };
    let mut latest: Option<Box<Block>> = None;
    for path in &paths {
        for document in documents(path, &progress)? {
            match document? {
                Document::Block(block) => {
                    search.header(&block);
                    if let Some(receipts) = block.receipts() {
                        search.receipts(receipts, Some(&block))?;
                    }
                    latest = Some(block);
                }
                Document::Receipts(receipts) => {
                    let is_owner = |block: &&Block| match receipts.block_hash() {
                        Some(hash) => hash == block.hash(),
                        None => receipts.are_of(block),
                    };
                    search.receipts(&receipts, latest.as_deref().filter(is_owner))?;
                }
                _ => bail!("{}: it holds something other than blocks and receipts", input::name(path)),
            }
        }
    }
    search.finish()
}

impl Search<'_> {
    fn is_in_range(&self, number: u64) -> bool {
        (self.arguments.from.unwrap_or(0)..=self.arguments.to.unwrap_or(u64::MAX)).contains(&number)
    }

    fn header(&mut self, block: &Block) {
        if self.is_in_range(block.number()) {
            let is_candidate = self.query.passes_bloom(block.logs_bloom());
            self.seen.entry(block.hash()).or_insert(Seen::Header { number: block.number(), is_candidate });
        }
    }

    fn receipts(&mut self, receipts: &Receipts, block: Option<&Block>) -> Result<()> {
        let number = block.map(Block::number).or(receipts.block_number());
        let hash = block.map(Block::hash).or(receipts.block_hash());
        let has_range = self.arguments.from.or(self.arguments.to).is_some();
        ensure!(number.is_some() || !has_range, "receipts in RLP name no block; put each after its block");
        if number.is_some_and(|number| !self.is_in_range(number))
            || matches!(hash.and_then(|hash| self.seen.insert(hash, Seen::Receipts)), Some(Seen::Receipts))
        {
            return Ok(());
        }
        // The receipts' own bloom is the header's, unless one of them is wrong; it then misses nothing.
        let bloom = receipts.logs_bloom();
        if let Some(block) = block.filter(|block| *block.logs_bloom() != bloom) {
            output::warn(format_args!(
                "block {}: its receipts do not give its bloom; run `eth verify`",
                block.number()
            ));
        }
        let (passes, before) = (self.query.passes_bloom(&bloom), self.logs);
        if passes {
            let hashes = block.map(Block::transaction_hashes).unwrap_or_default();
            for mut log in receipts.logs() {
                if self.query.matches(&log) {
                    log.transaction_hash =
                        log.transaction_hash.or(hashes.get(log.transaction_index).copied());
                    self.print(&log, number, hash)?;
                }
            }
        }
        self.bloom.count(passes, self.logs > before);
        self.ours.count(self.query.passes_filter(&LogFilter::new(receipts)), self.logs > before);
        Ok(())
    }

    fn print(&mut self, log: &Log<'_>, number: Option<u64>, hash: Option<Hash>) -> std::io::Result<()> {
        self.logs += 1;
        let (address, data) = (to_hex(log.address), to_hex(log.data));
        let topics: Vec<_> = log.topics.iter().map(to_hex).collect();
        if !self.json {
            let number = number.map_or("?".into(), |number| number.to_string());
            let (transaction, index, topics) = (log.transaction_index, log.index, topics.join(","));
            return writeln!(self.output, "{number}\t{transaction}\t{index}\t{address}\t{topics}\t{data}");
        }
        self.output.json(&json!({
            "kind": "log",
            "block": number,
            "block_hash": hash.map(to_hex),
            "transaction_index": log.transaction_index,
            "transaction_hash": log.transaction_hash.map(to_hex),
            "log_index": log.index,
            "address": address,
            "topics": topics,
            "data": data,
        }))
    }

    fn finish(mut self) -> Result<Status> {
        let (mut candidates, mut ruled_out) = (Vec::new(), 0);
        for (hash, seen) in &self.seen {
            match seen {
                Seen::Header { number, is_candidate: true } => candidates.push((number, to_hex(hash))),
                Seen::Header { .. } => ruled_out += 1,
                Seen::Receipts => {}
            }
        }
        candidates.sort_unstable();
        for (number, hash) in &candidates {
            match self.json {
                true => {
                    self.output.json(&json!({ "kind": "candidate", "block": number, "block_hash": hash }))?
                }
                false => writeln!(self.output, "{number}\tcandidate\t{hash}")?,
            }
        }
        let (logs, unread, bloom, ours) = (self.logs, candidates.len() as u64, &self.bloom, &self.ours);
        let (blocks, skipped) = (bloom.skipped + bloom.read + ruled_out + unread, bloom.skipped + ruled_out);
        if self.json {
            self.output.json(&json!({
                "kind": "summary",
                "logs": logs,
                "blocks": blocks,
                "skipped": skipped,
                "candidates": unread,
                "read": bloom.read,
                "read_in_vain": bloom.read_in_vain,
                "ours": { "read": ours.read, "read_in_vain": ours.read_in_vain },
            }))?;
        }
        self.output.flush()?;
        if !self.json {
            output::note(format_args!(
                "logs {logs}; blocks {blocks}, skipped {skipped}, without receipts {unread}, read {}, in vain {} \
                 (our filter of equal size: read {}, in vain {})",
                bloom.read, bloom.read_in_vain, ours.read, ours.read_in_vain
            ));
        }
        Ok((logs + unread > 0).into())
    }
}
