//! Blocks, receipts and proofs in JSON, told apart by their fields.

use std::io::BufRead;

use alloy_consensus::{EMPTY_OMMER_ROOT_HASH, Eip658Value, Header};
use alloy_eips::Encodable2718;
use alloy_primitives::{B256, Bloom, Bytes, U8, U64};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Document, Piece, Pieces, rlp};
use crate::eth::block::{Envelope, Transaction, Transactions, Uncles};
use crate::eth::labels::Labels;
use crate::eth::receipts::Receipt;
use crate::eth::{AccountProof, Block, InclusionProof, Receipts};
use crate::json_values::{JsonValues, Step};
use crate::{Error, Result};

const TRANSACTION_LABELS: &[&str] =
    &["hash", "from", "v", "yParity", "gasPrice", "blockHash", "blockNumber", "transactionIndex"];
const LOG_LABELS: &[&str] = &["logIndex", "transactionHash", "blockHash", "blockNumber", "transactionIndex"];
const RECEIPT_LABELS: &[&str] = &[
    "from",
    "to",
    "contractAddress",
    "gasUsed",
    "effectiveGasPrice",
    "transactionHash",
    "blockHash",
    "blockNumber",
    "transactionIndex",
];

pub(super) fn values() -> JsonValues {
    JsonValues::of_at_most(64).held_whole()
}

/// Reads one value or the end of a list. False at the end of the file.
pub(super) fn read(values: &mut JsonValues, reader: &mut impl BufRead, pieces: &mut Pieces) -> Result<bool> {
    match values.next(reader)? {
        Step::Value(value) => parse(&value, pieces)?,
        Step::EndOfList => pieces.push_back(Piece::EndOfList),
        Step::EndOfText => return Ok(false),
    }
    Ok(true)
}

fn parse(value: &Value, pieces: &mut Pieces) -> Result<()> {
    let has = |name| value.get(name).is_some();
    let document = match value {
        Value::Null => {
            return Err(Error::malformed("it is null, so the node does not have what was asked for"));
        }
        Value::String(_) => return rlp::parse(&whole::<Bytes>(value, "it")?, pieces),
        Value::Array(values) => {
            values.iter().try_for_each(|value| parse(value, pieces))?;
            pieces.push_back(Piece::EndOfList);
            return Ok(());
        }
        _ if !value["error"].is_null() => {
            return Err(Error::malformed(format!("the node answered with the error {}", value["error"])));
        }
        _ if has("result") => return parse(&value["result"], pieces),
        _ if has("cumulativeGasUsed") => {
            pieces.push_back(Piece::Receipt(receipt(value)?.into()));
            return Ok(());
        }
        _ if has("parentHash") => Document::Block(block(value)?.into()),
        _ if has("nodes") => Document::InclusionProof(whole::<InclusionProof>(value, "the proof")?),
        _ if has("header") => Document::Block(block_in_parts(value)?.into()),
        _ if has("accountProof") || has("proof") => Document::AccountProof(account_proof(value)?.into()),
        _ => return Err(Error::malformed("it is not a block, a receipt or a proof")),
    };
    pieces.push_back(Piece::Document(document));
    Ok(())
}

fn whole<T: DeserializeOwned>(value: &Value, name: &str) -> Result<T> {
    T::deserialize(value).map_err(|error| Error::malformed(format!("{name} is malformed: {error}")))
}

fn field<T: DeserializeOwned>(object: &Value, name: &str) -> Result<T> {
    whole(&object[name], &format!("`{name}`"))
}

fn each<T>(values: &[Value], name: &str, read: impl Fn(&Value) -> Result<T>) -> Result<Vec<T>> {
    let at = |(index, value)| read(value).map_err(|error| error.at(format_args!("{name} {index}")));
    values.iter().enumerate().map(at).collect()
}

fn block(object: &Value) -> Result<Block> {
    let mut block = Block::of_header(whole::<Header>(object, "the header")?);
    block.labels = Labels::of(object, &["hash"])?;
    block.transactions = match &object["transactions"] {
        Value::Null => Transactions::Absent,
        Value::Array(values) if values.first().is_none_or(Value::is_object) => {
            Transactions::Whole(each(values, "transaction", transaction)?)
        }
        _ => Transactions::Hashes(field(object, "transactions")?),
    };
    block.uncles = match field::<Option<Vec<B256>>>(object, "uncles")? {
        None => Uncles::Absent,
        Some(hashes) if hashes.is_empty() => Uncles::ListHash(EMPTY_OMMER_ROOT_HASH),
        Some(_) => Uncles::Named,
    };
    block.withdrawals = field(object, "withdrawals")?;
    Ok(block)
}

fn transaction(object: &Value) -> Result<Transaction> {
    let envelope: Envelope = whole(object, "it")?;
    Ok(Transaction { encoded: envelope.encoded_2718(), labels: Labels::of(object, TRANSACTION_LABELS)? })
}

/// The parts that peers and archives keep apart, each in hex.
fn block_in_parts(object: &Value) -> Result<Block> {
    let mut block = rlp::header(&field::<Bytes>(object, "header")?)?;
    block.labels = Labels::of(object, &["hash"])?;
    if let Some(body) = field::<Option<Bytes>>(object, "body")? {
        block = rlp::with_body(block, &rlp::list(&body)?)?;
    }
    let receipts = field::<Option<Bytes>>(object, "receipts")?;
    block.receipts = receipts.map(|bytes| rlp::receipts(&bytes).map(Receipts)).transpose()?;
    Ok(block)
}

fn receipt(object: &Value) -> Result<Receipt> {
    let root = field::<Option<Bytes>>(object, "root")?.filter(|root| !root.is_empty());
    let root =
        root.map(|root| B256::try_from(&root[..]).map_err(|_| Error::malformed("`root` is not a hash")));
    let status = match field::<Option<U8>>(object, "status")?.map(|status| status.to::<u8>()) {
        Some(2..) => return Err(Error::malformed("`status` is not 0 or 1")),
        status => status.map(|status| Eip658Value::Eip658(status == 1)),
    };
    let mut outcomes = root.transpose()?.map(Eip658Value::PostState).into_iter().chain(status);
    let logs = object["logs"].as_array().ok_or_else(|| Error::malformed("a receipt has no `logs`"))?;
    Ok(Receipt {
        transaction_type: field::<Option<U8>>(object, "type")?.map_or(0, |kind| kind.to()),
        outcome: outcomes
            .next()
            .ok_or_else(|| Error::malformed("a receipt has no `status` and no `root`"))?,
        other_outcome: outcomes.next(),
        cumulative_gas_used: field::<U64>(object, "cumulativeGasUsed")?.to(),
        logs: each(logs, "log", |log| whole(log, "it"))?,
        stated_bloom: field::<Option<Bloom>>(object, "logsBloom")?.map(Box::new),
        labels: Labels::of(object, RECEIPT_LABELS)?,
        log_labels: each(logs, "log", |log| Labels::of(log, LOG_LABELS))?,
    })
}

/// The node's answer, alone or as `proof` beside its `stateRoot`.
fn account_proof(object: &Value) -> Result<AccountProof> {
    let answer = object.get("proof").map_or(object, |proof| proof.get("result").unwrap_or(proof));
    Ok(AccountProof { answer: whole(answer, "the proof")?, state_root: field(object, "stateRoot")? })
}
