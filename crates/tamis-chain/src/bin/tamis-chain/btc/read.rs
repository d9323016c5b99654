//! Opening the files of blocks that users name.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use bitcoin::Block;
use indicatif::ProgressBar;
use tamis_chain::btc::Error;
use tamis_chain::btc::read::Blocks;
use tamis_terminal::input;

/// Gives `visit` each block of `path`, in the file's order.
pub(crate) fn for_each_block(
    path: &Path,
    progress: &ProgressBar,
    mut visit: impl FnMut(Block) -> Result<()>,
) -> Result<()> {
    let is_a_nodes = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"blk"));
    let key = if is_a_nodes { xor_key(&path.with_file_name("xor.dat"))? } else { None };
    // Obfuscated bytes may start like a byte-order mark.
    let stream =
        if key.is_some() { input::open_bytes(path, progress) } else { input::open_text(path, progress) };
    let stream = stream.with_context(|| input::name(path))?;
    for (index, block) in Blocks::with_xor_key(stream, key.unwrap_or_default()).enumerate() {
        let explain = |error| match error {
            Error::Malformed(_) if is_a_nodes && index == 0 => {
                anyhow!("{error}; if the node obfuscates its blocks, its xor.dat must be beside the file")
            }
            error => error.into(),
        };
        visit(block.map_err(explain).with_context(|| input::name(path))?)?;
    }
    Ok(())
}

fn xor_key(path: &Path) -> Result<Option<[u8; 8]>> {
    if !path.exists() {
        return Ok(None);
    }
    let bytes = std::fs::read(path).with_context(|| input::name(path))?;
    let key = bytes.try_into().map_err(|_| anyhow!("{}: a node's key has 8 bytes", input::name(path)))?;
    Ok(Some(key))
}
