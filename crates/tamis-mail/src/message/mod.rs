//! A parsed message, and the views of it that the detectors share.

mod banner;
mod cues;
mod footer;
pub(crate) mod html;
mod own_text;
pub(crate) mod words;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::LazyLock;

use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::parsers::MessageStream;
use mail_parser::{HeaderName, HeaderValue, MessageParser, MessagePart, MimeHeaders, PartType};
use tamis_input::mail::{LARGEST_MESSAGE, check_parts, is_envelope, transfer_decoded};

use crate::{Error, Result};
pub(crate) use own_text::{OwnText, Passage};

/// Other headers are only located, and parsed if something asks for them.
static PARSER: LazyLock<MessageParser> =
    LazyLock::new(|| MessageParser::new().with_mime_headers().default_header_ignore());

const MOST_SALVAGED_LINES: usize = 1_000_000;

/// One message, with its MIME parts decoded.
pub struct Message<'a> {
    envelope: &'a [u8],
    parsed: mail_parser::Message<'a>,
    own_text: OnceCell<OwnText>,
}

tamis::brief_debug!(Message<'_>);

impl<'a> Message<'a> {
    /// The most bytes that a message may have.
    pub const LARGEST: usize = LARGEST_MESSAGE;

    /// Parses `raw`, which may start with an mbox's `From ` line.
    ///
    /// # Errors
    /// [`Error::Malformed`] if it has no header, or is past a limit.
    pub fn parse(raw: &'a [u8]) -> Result<Self> {
        if raw.len() > Self::LARGEST {
            return Err(Error::Malformed("it is larger than the limit of 128 MiB"));
        }
        if memchr::memchr(b'\n', raw.trim_ascii_end()).is_none() && raw.trim_ascii().contains(&b'\r') {
            return Err(Error::Malformed("its lines end in CR alone; convert them with `tr '\\r' '\\n'`"));
        }
        let (envelope, raw) = split_envelope(raw);
        check_parts(raw).map_err(Error::Malformed)?;
        let parsed = PARSER.parse(raw).filter(|parsed| has_header(raw) && !parsed.parts.is_empty());
        let mut parsed = parsed.ok_or(Error::Malformed("it has no header, so it is not mail"))?;
        if parsed.parts.iter().any(|part| part.is_encoding_problem) {
            mend(&mut parsed);
        }
        Ok(Self { envelope, parsed, own_text: OnceCell::new() })
    }

    /// What can be had of a message that is past a limit of [`Self::parse`]: its header, and its body as
    /// one text that is not decoded. That is enough for its sender, its relays and its plain links.
    #[doc(hidden)]
    pub fn salvage(raw: &'a [u8]) -> Option<Self> {
        let (envelope, raw) = split_envelope(raw);
        let lines = raw.split_inclusive(|&byte| byte == b'\n').take(MOST_SALVAGED_LINES);
        let length = lines.take_while(|line| !line.trim_ascii().is_empty()).map(<[u8]>::len).sum();
        let (header, body) = raw.split_at(length);
        let mut parsed = PARSER.parse_headers(header).filter(|_| has_header(header))?;
        parsed.parts.first_mut()?.body = PartType::Text(String::from_utf8_lossy(body));
        Some(Self { envelope, parsed, own_text: OnceCell::new() })
    }

    /// The `Message-ID`, without its angle brackets.
    pub fn id(&self) -> Option<String> {
        self.parse_header(HeaderName::MessageId, MessageStream::parse_id)?.as_text().map(Into::into)
    }

    /// The decoded `Subject`.
    pub fn subject(&self) -> Option<String> {
        self.decoded_header(HeaderName::Subject)
    }

    /// The first address in `From`.
    pub fn sender(&self) -> Option<String> {
        let from = self.parse_header(HeaderName::From, MessageStream::parse_address)?;
        from.as_address()?.first()?.address().map(Into::into)
    }

    /// When it arrived, in seconds since 1970: by the latest `Received`, or else by `Date`, which
    /// the sender chose.
    pub fn time(&self) -> Option<u64> {
        let seconds = |text: &[u8]| {
            let date = MessageStream::new(text).parse_date().into_datetime().filter(|date| date.is_valid());
            date?.to_timestamp().try_into().ok()
        };
        let received = self.raw_headers(HeaderName::Received).next();
        received
            .and_then(|text| seconds(&text[memchr::memrchr(b';', text)? + 1..]))
            .or_else(|| seconds(self.raw_headers(HeaderName::Date).next()?))
    }

    /// Whether a part is cut short or wrongly encoded. What could be read of it is still used.
    pub fn is_damaged(&self) -> bool {
        // The parser finds a problem, too, in a message that is only a header.
        let has_body = self.parsed.parts.len() > 1 || !self.parsed.parts[0].is_empty();
        has_body && self.parts().any(|part| part.is_encoding_problem)
    }

    /// Whether it says that it answers another.
    pub(crate) fn is_reply(&self) -> bool {
        let is_marked = |subject: &[u8]| {
            let start = subject.trim_ascii_start().get(..3).unwrap_or_default();
            [b"re:", b"aw:"].iter().any(|mark| start.eq_ignore_ascii_case(*mark))
        };
        self.is_in_thread() || self.raw_headers(HeaderName::Subject).any(is_marked)
    }

    /// Whether it names the message that it answers, as a mail program's reply does.
    pub(crate) fn is_in_thread(&self) -> bool {
        [HeaderName::InReplyTo, HeaderName::References]
            .into_iter()
            .any(|name| self.raw_headers(name).next().is_some())
    }

    pub(crate) fn envelope(&self) -> &[u8] {
        self.envelope
    }

    pub(crate) fn raw_headers(&self, name: HeaderName<'static>) -> impl Iterator<Item = &[u8]> {
        raw_headers(&self.parsed, name)
    }

    /// Every header of this name, decoded, with those of attached messages.
    pub(crate) fn decoded_headers(&self, name: HeaderName<'static>) -> impl Iterator<Item = Cow<'_, str>> {
        let texts = self.messages().flat_map(move |message| raw_headers(message, name.clone()));
        texts.filter_map(|text| MessageStream::new(text).parse_unstructured().into_text())
    }

    pub(crate) fn decoded_header(&self, name: HeaderName<'static>) -> Option<String> {
        self.parse_header(name, MessageStream::parse_unstructured)?.into_text().map(Into::into)
    }

    fn parse_header<'b>(
        &'b self,
        name: HeaderName<'static>,
        parse: fn(&mut MessageStream<'b>) -> HeaderValue<'b>,
    ) -> Option<HeaderValue<'b>> {
        self.raw_headers(name).next().map(|text| parse(&mut MessageStream::new(text)))
    }

    /// This message and those attached to it, at any depth.
    fn messages(&self) -> impl Iterator<Item = &mail_parser::Message<'a>> {
        let mut pending = vec![&self.parsed];
        std::iter::from_fn(move || {
            let message = pending.pop()?;
            pending.extend(message.parts.iter().rev().filter_map(MessagePart::message));
            Some(message)
        })
    }

    /// Every part, with those of attached messages.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &MessagePart<'a>> {
        self.messages().flat_map(|message| &message.parts)
    }

    /// The bytes of each part that is no message, where [`text_of`] may not show what a browser would:
    /// it is binary, attached, or not in the charset that it was read in.
    pub(crate) fn files(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.messages().flat_map(|message| {
            message.parts.iter().filter_map(|part| match &part.body {
                PartType::Binary(bytes) | PartType::InlineBinary(bytes) => Some(Cow::Borrowed(&**bytes)),
                PartType::Text(text) | PartType::Html(text) if is_attached(part) || text.contains('\0') => {
                    transfer_decoded(&message.raw_message, part)
                }
                _ => None,
            })
        })
    }

    /// The bytes of each attachment as a reader would save them, so text is in its own charset.
    pub(crate) fn attachments(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.messages().enumerate().flat_map(|(index, message)| {
            // Hashing messages within messages would read the same bytes once for each level.
            message.parts.iter().filter(move |part| index == 0 || !part.is_message()).filter_map(|part| {
                if part.is_binary() {
                    Some(part.contents().into())
                } else if !part.is_multipart() && is_attached(part) {
                    transfer_decoded(&message.raw_message, part)
                } else {
                    None
                }
            })
        })
    }

    /// The text of each part that a reader is shown. Of two alternatives that is the HTML, so a
    /// decoy in the other hides nothing.
    pub(crate) fn shown_texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let parsed = &self.parsed;
        let shown = if parsed.html_body.is_empty() { &parsed.text_body } else { &parsed.html_body };
        shown.iter().filter_map(|&part| text_of(parsed.parts.get(part as usize)?))
    }

    pub(crate) fn own_text(&self) -> &OwnText {
        self.own_text.get_or_init(|| OwnText::new(self.shown_texts()))
    }
}

/// An mbox's `From ` line, if there is one, and the message.
fn split_envelope(raw: &[u8]) -> (&[u8], &[u8]) {
    let raw = raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw);
    let first_line = memchr::memchr(b'\n', raw).map_or(raw.len(), |end| end + 1);
    raw.split_at(if is_envelope(raw) { first_line } else { 0 })
}

fn is_attached(part: &MessagePart<'_>) -> bool {
    part.attachment_name().is_some() || part.content_disposition().is_some_and(|it| it.is_attachment())
}

fn raw_headers<'a>(
    message: &'a mail_parser::Message<'_>,
    name: HeaderName<'static>,
) -> impl Iterator<Item = &'a [u8]> {
    let headers = message.parts.iter().take(1).flat_map(|part| &part.headers);
    let named = headers.filter(move |header| header.name == name);
    named.filter_map(|header| {
        message.raw_message.get(header.offset_start as usize..header.offset_end as usize)
    })
}

/// The text of a part, without markup.
pub(crate) fn text_of<'a>(part: &'a MessagePart<'_>) -> Option<Cow<'a, str>> {
    match &part.body {
        PartType::Text(text) => Some(Cow::Borrowed(text)),
        PartType::Html(html) => Some(html::to_text(html).into()),
        _ => None,
    }
}

/// Whether a line before the first blank one is a field. The parser takes any text for a header.
pub(crate) fn has_header(raw: &[u8]) -> bool {
    let lines = raw.split(|&byte| byte == b'\n').take_while(|line| !line.trim_ascii().is_empty());
    lines.filter_map(|line| Some(line[..memchr::memchr(b':', line)?].trim_ascii_end())).any(|name| {
        name.first().is_some_and(u8::is_ascii_alphabetic)
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
    })
}

/// The parser leaves a damaged part undecoded and out of the body. Mail programs show it, so a
/// sender could hide there.
fn mend(message: &mut mail_parser::Message<'_>) {
    let mut mended_body = Vec::new();
    for (part, number) in message.parts.iter_mut().zip(0..).filter(|(part, _)| part.is_encoding_problem) {
        let Some(bytes) = transfer_decoded(&message.raw_message, part) else { continue };
        let content_type = part.content_type();
        if content_type.is_some_and(|kind| !matches!(kind.ctype(), "text" | "multipart")) {
            part.body = PartType::Binary(bytes.into_owned().into());
            continue;
        }
        let decoder = content_type.and_then(|kind| charset_decoder(kind.attribute("charset")?.as_bytes()));
        let text = decoder.map_or_else(|| String::from_utf8_lossy(&bytes).into(), |decode| decode(&bytes));
        let is_html = part.is_content_type("text", "html");
        part.body = if is_html { PartType::Html(text.into()) } else { PartType::Text(text.into()) };
        if part.attachment_name().is_none() {
            mended_body.push((number, is_html));
        }
    }
    // An alternative that was cut short has lost its list of parts, so any part may be in it.
    let (mut alternatives, mut has_lost_list) = (HashSet::new(), false);
    for parent in message.parts.iter().filter(|part| part.is_content_type("multipart", "alternative")) {
        let parts = parent.sub_parts().unwrap_or_default();
        has_lost_list |= parts.is_empty();
        alternatives.extend(parts.iter().copied());
    }
    let is_alternative = |part: &u32| has_lost_list || alternatives.contains(part);
    for (number, is_html) in mended_body {
        let mut shown = std::mem::take(&mut message.html_body);
        if shown.is_empty() {
            shown.clone_from(&message.text_body);
        }
        shown.retain(|other| *other != number && !(is_html && is_alternative(other)));
        shown.push(number);
        message.html_body = shown;
    }
}
