//! The requests of one feed: redirects, retries, and the limits on their time and size together.

use std::io::{self, Cursor, Read};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use ureq::Body;
use ureq::http::{HeaderMap, HeaderValue, Response, StatusCode};
use url::Url;

use super::Failure;
use super::config::Server;
use crate::http::{self, Client, Endpoint, Unanswered, origin_of};

const MOST_REDIRECTS: usize = 10;
const MOST_CONFIRMATIONS: usize = 2;
/// Before the second attempt, and before the third.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// A server that asks for longer is left to a later run.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What makes a request conditional.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
}

#[derive(Default)]
pub(super) struct Request<'a> {
    pub(super) accept: Option<&'static str>,
    /// JSON to post.
    pub(super) body: Option<&'a [u8]>,
    pub(super) validators: Validators,
    /// Whether asking again might give the next page in place of this one, unless the server invites it.
    pub(super) moves_on: bool,
}

pub(super) struct Answer {
    headers: HeaderMap,
    /// Whether it came over TLS, whose end is announced.
    is_secure: bool,
    pub(super) body: Vec<u8>,
}

impl Answer {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn validators(&self) -> Validators {
        // A file that changed in the second in which it was sent may change again under the same date.
        let last_modified = self.header("last-modified").filter(|&date| Some(date) != self.header("date"));
        Validators { etag: self.header("etag").map(Into::into), last_modified: last_modified.map(Into::into) }
    }

    /// Whether it would have shown if the connection had ended early.
    pub(super) fn is_framed(&self) -> bool {
        ["content-length", "transfer-encoding", "content-encoding"]
            .iter()
            .any(|name| self.header(name).is_some())
    }

    fn lines(&self) -> usize {
        self.body.iter().filter(|&&byte| byte == b'\n').count()
    }

    /// The body, which must be `what`.
    pub(super) fn object(&self, what: &str) -> Result<Map<String, Value>, Failure> {
        let json = self.body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&self.body);
        match serde_json::from_slice(json) {
            Ok(Value::Object(object)) => Ok(object),
            Ok(Value::Array(values)) if values.is_empty() => Ok(Map::new()),
            Err(error) if error.is_eof() => Err("the answer is cut short".into()),
            _ => Err(format!("the answer is not {what}").into()),
        }
    }
}

pub(super) struct Session<'a> {
    client: Client,
    pub(super) endpoint: &'a Endpoint,
    pub(super) server: &'a Server,
    deadline: Instant,
    bytes_left: u64,
}

enum Setback {
    Passing(Failure),
    Lasting(Failure),
}

impl From<Unanswered> for Setback {
    fn from(Unanswered { cause, is_passing }: Unanswered) -> Self {
        if is_passing { Self::Passing(cause.into()) } else { Self::Lasting(cause.into()) }
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(server: &'a Server, endpoint: &'a Endpoint) -> Self {
        let deadline = Instant::now() + server.timeout;
        Self { client: Client::new(), endpoint, server, deadline, bytes_left: server.max_size }
    }

    /// The feed's URL without any of `endings`, and then with `rest`. Its query stays.
    pub(super) fn url_of(&self, endings: &[&str], rest: &str) -> Url {
        let (mut url, path) = (self.endpoint.url.clone(), self.endpoint.url.path().trim_end_matches('/'));
        let base = endings.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
        url.set_path(&format!("{base}{rest}"));
        url
    }

    /// For a request with no validators.
    pub(super) fn fetch(&mut self, url: &Url, request: &Request<'_>) -> Result<Answer, Failure> {
        self.fetch_if_changed(url, request)?.ok_or_else(|| http::answered(StatusCode::NOT_MODIFIED).into())
    }

    pub(super) fn fetch_if_changed(
        &mut self,
        url: &Url,
        request: &Request<'_>,
    ) -> Result<Option<Answer>, Failure> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let failure = match self.attempt(url, request) {
                Ok(answer) => return Ok(answer),
                Err(Setback::Lasting(failure)) => return Err(failure),
                Err(Setback::Passing(failure)) if request.moves_on && failure.pause.is_none() => {
                    return Err(failure);
                }
                Err(Setback::Passing(failure)) => failure,
            };
            let pause = pauses.next().map(|pause| pause.max(failure.pause.unwrap_or_default()));
            match pause.filter(|&pause| pause <= LONGEST_PAUSE && pause < self.time_left()) {
                Some(pause) => std::thread::sleep(pause),
                None => return Err(failure),
            }
        }
    }

    /// Asks again for an `answer` of no stated length, until two in a row have as many lines. Over plain HTTP, a server
    /// that dies closes its connection just as one that has finished does.
    pub(super) fn confirm(&mut self, url: &Url, mut answer: Answer) -> Result<Answer, Failure> {
        for _ in 0..MOST_CONFIRMATIONS {
            if answer.is_framed() || answer.is_secure {
                return Ok(answer);
            }
            let lines = answer.lines();
            self.bytes_left += answer.body.len() as u64;
            drop(answer);
            answer = self.fetch(url, &Request::default())?;
            if answer.is_framed() || answer.lines() == lines {
                return Ok(answer);
            }
        }
        Err("the answer states no length, and has another number of lines each time, as if it were cut"
            .into())
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn attempt(&mut self, url: &Url, request: &Request<'_>) -> Result<Option<Answer>, Setback> {
        let lasting = |cause: String| Setback::Lasting(cause.into());
        let (mut url, mut is_trusted) = (url.clone(), true);
        for _ in 0..=MOST_REDIRECTS {
            if self.time_left().is_zero() {
                return Err(lasting("it timed out".into()));
            }
            let response =
                self.client.send(&url, self.headers(request, is_trusted), request.body, self.time_left())?;
            let status = response.status();
            match status.as_u16() {
                200 | 203 | 204 => return self.read(response, url.scheme() == "https").map(Some),
                304 if request.validators != Validators::default() => return Ok(None),
                301..=303 | 307 | 308 => {
                    let location =
                        response.headers().get("location").map(|it| tamis_input::to_text(it.as_bytes()));
                    let next = location.and_then(|location| url.join(&location).ok());
                    let next =
                        next.ok_or_else(|| lasting(format!("{}, and no URL", http::answered(status))))?;
                    is_trusted &= self.endpoint.trusts(&next);
                    self.check_redirect(&url, &next, is_trusted, request).map_err(lasting)?;
                    url = next;
                }
                code => {
                    let advice = match code {
                        401 | 403 if !is_trusted => {
                            format!(" at {}, to which no secret is sent on", origin_of(&url))
                        }
                        401 | 403 => "; check the feed's credentials".into(),
                        _ => String::new(),
                    };
                    let failure = Failure {
                        cause: http::answered(status) + &advice,
                        pause: http::retry_after(response.headers()),
                    };
                    return Err(if http::is_passing(status) {
                        Setback::Passing(failure)
                    } else {
                        Setback::Lasting(failure)
                    });
                }
            }
        }
        Err(lasting(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    fn check_redirect(
        &self,
        from: &Url,
        to: &Url,
        is_trusted: bool,
        request: &Request<'_>,
    ) -> Result<(), String> {
        let fault = match to.scheme() {
            "http" if from.scheme() == "https" => "from HTTPS to plain HTTP",
            "http" | "https" if is_trusted => return Ok(()),
            "http" | "https" if self.endpoint.is_betrayed_by(to) => {
                "to another host with a secret in the URL"
            }
            "http" | "https" if request.body.is_some() => "a search to another host",
            "http" | "https" => return Ok(()),
            _ => return Err("it redirects to a URL that is not HTTP".into()),
        };
        Err(format!("it redirects {fault}; if {} is right, put that in the feed's URL", origin_of(to)))
    }

    fn headers(&self, request: &Request<'_>, is_trusted: bool) -> HeaderMap {
        let Validators { etag, last_modified } = &request.validators;
        let own = [
            ("accept", request.accept),
            ("accept-encoding", Some("gzip")),
            ("content-type", request.body.map(|_| "application/json")),
            ("if-none-match", etag.as_deref()),
            ("if-modified-since", last_modified.as_deref()),
        ];
        let mut headers = if is_trusted { self.endpoint.headers.clone() } else { HeaderMap::new() };
        for (name, value) in own {
            if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
                headers.entry(name).or_insert(value);
            }
        }
        headers
    }

    fn read(&mut self, response: Response<Body>, is_secure: bool) -> Result<Answer, Setback> {
        let (parts, body) = response.into_parts();
        let (left, limit) = (self.bytes_left, self.server.max_size);
        let too_large =
            || Setback::Lasting(format!("it is larger than its `max_size` of {limit} bytes").into());
        if body.content_length().is_some_and(|length| length > left) {
            return Err(too_large());
        }
        let read_all = |stream: &mut dyn Read| -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            stream.take(left.saturating_add(1)).read_to_end(&mut bytes).map(|_| bytes)
        };
        let body =
            read_all(&mut body.into_reader()).map_err(|cause| Unanswered::from(ureq::Error::from(cause)))?;
        let mut answer = Answer { headers: parts.headers, is_secure, body };
        if answer.body.len() as u64 <= left
            && answer.header("content-encoding").is_some_and(|it| it != "identity")
        {
            let unpacked =
                tamis_input::decompress_or_zip(Cursor::new(answer.body)).and_then(|mut it| read_all(&mut it));
            answer.body = unpacked.map_err(|cause| Setback::Lasting(cause.into()))?;
        }
        self.bytes_left = left.checked_sub(answer.body.len() as u64).ok_or_else(too_large)?;
        Ok(answer)
    }
}
