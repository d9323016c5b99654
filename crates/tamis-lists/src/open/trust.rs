//! Using a file only if a known author signed it, in minisign's format.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use minisign::{PublicKey, SignatureBox};
use tamis_input as input;

use super::accepted::{self, Signature};

/// Keys and signatures are a few lines; a trusted comment may have 8 KiB.
const LONGEST_KEY_FILE: u64 = 16 << 10;
/// A signed file is held in memory whole.
const LONGEST_SIGNED_FILE: u64 = 16 << 30;

/// The keys of which one must have signed each file. With none, as by default, any file will do.
///
/// It remembers what it has accepted, and then refuses an older file at the same path.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    keys: Vec<TrustedKey>,
    memory: Option<PathBuf>,
}

/// A minisign public key. It is parsed from its base64, or from the name of its file.
#[derive(Clone, Debug)]
pub struct TrustedKey(PublicKey);

/// A file whose signature was good.
#[non_exhaustive]
pub struct Signed {
    /// The file as it is stored. Use these bytes: what is at the path may have changed since.
    pub bytes: Vec<u8>,
    /// The number of the key that signed it.
    pub key_id: String,
    /// The comment that was signed with it.
    pub comment: String,
}

tamis::brief_debug!(Signed: key_id, comment);

/// Why a file is not trusted, or a key cannot be used. Each `signature` is the name of its file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum TrustError {
    /// Standard input cannot be verified.
    #[error("only a file can be trusted, with its signature beside it")]
    NotFile,
    /// The signature is missing or unreadable.
    #[error("cannot read its signature, {signature}: {cause}")]
    NoSignature { signature: String, cause: io::Error },
    /// The signature's file holds something else.
    #[error("{signature} is not a minisign signature: {cause}")]
    NotSignature { signature: String, cause: String },
    /// Someone else signed it.
    #[error("its signature is by key {key_id}, which is not trusted")]
    UnknownKey { key_id: String },
    /// The signature is not that of these bytes.
    #[error("bad signature: the file or {signature} changed after key {key_id} signed it; fetch both again")]
    BadSignature { signature: String, key_id: String },
    /// A later file has been accepted in its place.
    #[error(
        "it was signed before one that has already been accepted here; fetch the newest, or to go back to it, sign it again or delete {record}"
    )]
    Superseded { record: String },
    /// There is no telling whether a later one has.
    #[error(
        "cannot remember in {folder} which signatures were accepted: {cause}; set XDG_STATE_HOME to a folder that can be written"
    )]
    CannotRemember { folder: String, cause: io::Error },
    /// It cannot be held in memory.
    #[error("it is longer than the limit of 16 GiB for a signed file")]
    TooLong,
    /// A key is neither spelt out nor in a file.
    #[error("not a minisign public key, nor a file that can be read: {0}")]
    NoKey(io::Error),
    /// A key's file holds something else.
    #[error("the file holds no minisign public key; name the .pub file")]
    NotKey,
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Trust {
    /// Trusts what any of `keys` signed. It remembers in `accepted` under `$STATE_DIRECTORY`, or else
    /// under `$XDG_STATE_HOME/tamis` or `~/.local/state/tamis`.
    pub fn new(keys: impl IntoIterator<Item = TrustedKey>) -> Self {
        Self { keys: keys.into_iter().collect(), memory: accepted::usual_folder() }
    }

    /// Remembers what it has accepted in `folder`.
    #[must_use]
    pub fn remembering_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { memory: Some(folder.into()), ..self }
    }

    /// Reads `path` once and verifies what was read. With no key it reads nothing and gives `None`.
    ///
    /// The bytes are copied and not mapped, since a map would follow later writes to the file.
    pub fn read(&self, path: &Path) -> Result<Option<Signed>, TrustError> {
        if self.keys.is_empty() {
            return Ok(None);
        }
        if input::is_standard_input(path) {
            return Err(TrustError::NotFile);
        }
        let (file, signature_path) = (File::open(path)?, signature_path(path));
        let name = || signature_path.display().to_string();
        let signature = read_key_file(&signature_path)
            .map_err(|cause| TrustError::NoSignature { signature: name(), cause })?;
        let signature = SignatureBox::from_string(&signature)
            .map_err(|cause| TrustError::NotSignature { signature: name(), cause: cause.to_string() })?;
        let key_id = key_id(signature.keynum());
        let Some(TrustedKey(key)) = self.keys.iter().find(|key| key.0.keynum() == signature.keynum()) else {
            return Err(TrustError::UnknownKey { key_id });
        };

        let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
        if length > LONGEST_SIGNED_FILE {
            return Err(TrustError::TooLong);
        }
        bytes.try_reserve_exact(length as usize).map_err(io::Error::other)?;
        file.take(LONGEST_SIGNED_FILE).read_to_end(&mut bytes)?;
        let (quiet, print, allow_legacy) = (true, false, true);
        if minisign::verify(key, &signature, Cursor::new(&bytes), quiet, print, allow_legacy).is_err() {
            return Err(TrustError::BadSignature { signature: name(), key_id });
        }
        let comment = signature.trusted_comment().unwrap_or_default();
        let (shown, time) = accepted::split_comment(&comment);
        let homeless =
            || TrustError::CannotRemember { folder: "~".into(), cause: io::ErrorKind::NotFound.into() };
        let key_ids: Vec<_> = self.keys.iter().map(|key| self::key_id(key.0.keynum())).collect();
        // All but the first line, which is a comment that anyone can change.
        let text = signature.into_string();
        let name = shown.split('\t').find_map(|field| field.strip_prefix("file:"));
        let signature = Signature {
            key_id: &key_id,
            time,
            name,
            bytes: text.split_once('\n').unwrap_or_default().1.as_bytes(),
        };
        accepted::admit(self.memory.as_ref().ok_or_else(homeless)?, path, &signature, &key_ids)?;
        Ok(Some(Signed { bytes, key_id, comment: shown.into() }))
    }
}

impl FromStr for TrustedKey {
    type Err = TrustError;

    fn from_str(text: &str) -> Result<Self, TrustError> {
        // A key comes before a file of that name, which anyone who can write here could have made.
        if let (true, Ok(key)) = (text.starts_with("RW"), PublicKey::from_base64(text)) {
            return Ok(Self(key));
        }
        let file = read_key_file(Path::new(text)).map_err(TrustError::NoKey)?;
        PublicKey::from_base64(file.lines().last().unwrap_or_default())
            .map(Self)
            .map_err(|_| TrustError::NotKey)
    }
}

/// Where the signature of `path` lies.
pub fn signature_path(path: &Path) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(".minisig");
    name.into()
}

/// A key's number as minisign prints it.
pub fn key_id(keynum: &[u8]) -> String {
    keynum.iter().rev().map(|byte| format!("{byte:02X}")).collect()
}

/// The lines of a key or a signature, without the empty ones and the spaces that pasting adds.
pub fn read_key_file(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    input::as_text(File::open(path)?).take(LONGEST_KEY_FILE).read_to_end(&mut bytes)?;
    let text = input::to_text(&bytes);
    let lines = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    // The space after a comment's colon is part of the format, even if the comment is empty.
    let lines = lines.map(|line| if line.contains("comment: ") { line.trim_start() } else { line.trim() });
    Ok(lines.collect::<Vec<_>>().join("\n"))
}
