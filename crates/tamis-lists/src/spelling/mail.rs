//! Mail addresses that a forwarder, a mailing list or a directory has put inside another.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;

use crate::indicator::host::is_name_byte;
use crate::indicator::{LONGEST_MAILBOX, is_mailbox_byte};
use crate::runs::{count_leading, count_trailing, head, tail};

/// Forwarders do not keep to RFC 5321's limit.
const LONGEST_LOCAL_PART: usize = 320;
pub(crate) const GUEST_TAG: &[u8] = b"#ext#";

/// An address inside the local part of another.
pub(crate) struct Original {
    /// Where the mailbox may be.
    pub(crate) mailboxes: Vec<Range<usize>>,
    pub(crate) domain: Range<usize>,
    /// False if it may as well be `key=user.name@host`, which names no domain.
    pub(crate) is_certain: bool,
}

/// The run of a local part's bytes around `position`.
pub(crate) fn local_part(text: &[u8], position: usize) -> Range<usize> {
    position - count_trailing(tail(&text[..position], LONGEST_LOCAL_PART), is_mailbox_byte)
        ..position + count_leading(head(&text[position..], LONGEST_LOCAL_PART), is_mailbox_byte)
}

/// The address that the local part at `local` was made from.
pub(crate) fn original(text: &[u8], local: Range<usize>) -> Option<Original> {
    let (lower, after) = (text[local.clone()].to_ascii_lowercase(), &text[local.end..]);
    let Original { mailboxes, domain, is_certain } = guest(&lower).or_else(|| {
        let host = count_leading(after.strip_prefix(b"@")?, is_name_byte);
        let host = lower.len() + 1..lower.len() + 1 + host;
        forwarded(&lower).or_else(|| tagged(&lower, host)).or_else(|| returned(&lower))
    })?;
    let in_text = |span: Range<usize>| local.start + span.start..local.start + span.end;
    let mailboxes = mailboxes.into_iter().map(in_text).collect();
    Some(Original { mailboxes, domain: in_text(domain), is_certain })
}

/// The parts of `span` that end where it does, and start where it does or after one of `joints`.
fn endings(local: &[u8], span: Range<usize>, joints: &[u8]) -> Vec<Range<usize>> {
    let starts = span.start.max(span.end.saturating_sub(LONGEST_MAILBOX))..span.end;
    let is_start = |&start: &usize| start == span.start || joints.contains(&local[start - 1]);
    starts.filter(is_start).map(|start| start..span.end).collect()
}

/// Microsoft Entra's guests: `evil_mail.example#EXT#@tenant`.
fn guest(local: &[u8]) -> Option<Original> {
    let tag = memmem::find(local, GUEST_TAG)?;
    let joint = local[..tag].rfind_byte(b'_')?;
    Some(Original {
        mailboxes: endings(local, 0..joint, b"=/'|#`{"),
        domain: joint + 1..tag,
        is_certain: true,
    })
}

/// The Sender Rewriting Scheme: `SRS0=hash=time=mail.example=evil@forwarder`, which a second
/// forwarder makes `SRS1=hash=forwarder==hash=time=mail.example=evil@second`.
fn forwarded(local: &[u8]) -> Option<Original> {
    let is_tag = |at: &usize| matches!(local[at + 3..], [b'=', ..] | [b'0' | b'1', b'=' | b'+' | b'-', ..]);
    let tag =
        local.windows(3).enumerate().filter(|(_, three)| three == b"srs").map(|(at, _)| at).find(is_tag)?;
    let mut start = tag + 4;
    if local[tag + 3] == b'1' {
        start += local[start..]
            .find("==")
            .or_else(|| local[start..].find("=+"))
            .or_else(|| local[start..].find("=-"))?;
    }
    let domain = local[start..].split(|&byte| byte == b'=').find(|field| field.contains(&b'.'))?;
    let domain_start = domain.as_ptr().addr() - local.as_ptr().addr();
    let domain = domain_start..domain_start + domain.len();
    // The sender may have tagged its own address first.
    Some(Original { mailboxes: endings(local, domain.end + 1..local.len(), b"="), domain, is_certain: true })
}

/// Bounce Address Tag Validation: `prvs=tag=evil@mail.example`. Its first draft put the tag last.
fn tagged(local: &[u8], host: Range<usize>) -> Option<Original> {
    let start = ["prvs=", "prvs1=", "btv1=="]
        .into_iter()
        .find_map(|tag| Some(memmem::find(local, tag.as_bytes())? + tag.len()))?;
    let mut mailboxes = endings(local, start..local.len(), b"=");
    mailboxes.extend(local[start..].rfind_byteset("=/").map(|tag| start..start + tag));
    Some(Original { mailboxes, domain: host, is_certain: false })
}

/// Variable return paths, `list-bounces+evil=mail.example@host`, and the older `evil%mail.example@relay`.
fn returned(local: &[u8]) -> Option<Original> {
    let joint = local.rfind_byteset("=%")?;
    let is_certain = local[joint] == b'%'
        || ["bounce", "return", "+caf_="]
            .iter()
            .any(|word| memmem::find(&local[..joint], word.as_bytes()).is_some());
    Some(Original { mailboxes: endings(local, 0..joint, b"=+-"), domain: joint + 1..local.len(), is_certain })
}
