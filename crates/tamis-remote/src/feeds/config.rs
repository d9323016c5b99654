//! The file that names the feeds.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tamis_input::units;
use toml::Spanned;

use crate::http::Endpoint;
use crate::{Error, Result};

const LONGEST_NAME: usize = 64;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_MAX_SIZE: u64 = 1 << 30;
const LONGEST_TIME: Duration = Duration::from_secs(100 * 365 * 86_400);

/// The feeds of one list, from a TOML file with a `[[feed]]` table for each.
pub struct Feeds(pub(super) Vec<Feed>);

tamis::brief_debug!(Feeds);

pub(super) struct Feed {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) confidence: Option<u8>,
    pub(super) tags: Vec<String>,
    pub(super) expire: Option<Duration>,
    pub(super) allows: bool,
    pub(super) columns: Vec<String>,
}

pub(super) enum Place {
    Path(PathBuf),
    Server(Box<Server>),
}

pub(super) struct Server {
    pub(super) protocol: Protocol,
    url: String,
    user: Option<String>,
    password: Option<String>,
    token: Option<String>,
    headers: BTreeMap<String, String>,
    /// Where the files of secrets are looked for.
    folder: PathBuf,
    pub(super) filter: Map<String, Value>,
    pub(super) timeout: Duration,
    pub(super) max_size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    File,
    Taxii,
    MispServer,
    MispFeed,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    feed: Vec<Spanned<Table>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [[feed]] table")]
struct Table {
    name: String,
    url: Option<String>,
    path: Option<PathBuf>,
    taxii: Option<String>,
    misp: Option<String>,
    misp_feed: Option<String>,
    user: Option<String>,
    password: Option<String>,
    token: Option<String>,
    headers: BTreeMap<String, String>,
    #[serde(deserialize_with = "filter")]
    filter: Map<String, Value>,
    #[serde(deserialize_with = "confidence")]
    confidence: Option<u8>,
    #[serde(deserialize_with = "words")]
    tags: Vec<String>,
    #[serde(deserialize_with = "time")]
    expire: Option<Duration>,
    allow: bool,
    #[serde(deserialize_with = "words")]
    column: Vec<String>,
    #[serde(deserialize_with = "time")]
    timeout: Option<Duration>,
    #[serde(deserialize_with = "size")]
    max_size: Option<u64>,
}

impl Feeds {
    /// Reads the file at `path`. Secrets are read later, so that one which is missing fails only its feed.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = tamis_input::read_text(path).map_err(|cause| Error::of_file(path, cause))?;
        let folder = path.parent().filter(|_| !tamis_input::is_pipe(path)).unwrap_or(Path::new(""));
        Self::parse(&tamis_input::to_text(&text), folder).map_err(|cause| Error::of_file(path, cause))
    }

    /// Reads `text`, whose relative paths start at `folder`. An error names the line, and quotes no value.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, String> {
        let at = |offset: usize, cause: &str| {
            format!("line {}: {cause}", 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count())
        };
        let file: File = toml::from_str(text).map_err(|error| {
            let start = error.span().unwrap_or_default().start;
            match text.get(start..).is_some_and(|rest| rest.starts_with(['\u{a0}', '“', '”', '‘', '’']))
            {
                true => at(start, "it has a no-break space or a curly quote; type a plain one"),
                false => at(start, &without_value(error.message())),
            }
        })?;
        let (mut feeds, mut names) = (Vec::new(), HashSet::new());
        for table in file.feed {
            let start = table.span().start;
            let feed = table.into_inner().check(folder).map_err(|cause| at(start, cause))?;
            if !names.insert(feed.name.to_lowercase()) {
                return Err(at(start, &format!("two feeds are named {}", feed.name)));
            }
            feeds.push(feed);
        }
        match feeds.iter().any(|feed| !feed.allows) {
            true => Ok(Self(feeds)),
            false => Err("it has no feed to look for; add a [[feed]] table with a name and a url".into()),
        }
    }

    /// Their names, in the file's order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|feed| feed.name.as_str())
    }
}

/// A value of the wrong type may be a secret.
fn without_value(message: &str) -> String {
    match message.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((found, _)) if found.starts_with("map") => {
            "a feed starts with [[feed]], and only `headers` and `filter` are tables".into()
        }
        Some((_, expected)) => format!("expected {expected}"),
        None => message.into(),
    }
}

impl Table {
    fn check(self, folder: &Path) -> Result<Feed, &'static str> {
        let Self { name, path, user, password, token, headers, filter, timeout, max_size, .. } = self;
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err("a feed needs a `name`, of up to 64 bytes");
        }
        let urls = [
            (Protocol::File, self.url),
            (Protocol::Taxii, self.taxii),
            (Protocol::MispServer, self.misp),
            (Protocol::MispFeed, self.misp_feed),
        ];
        let mut urls = urls.into_iter().filter_map(|(protocol, url)| Some((protocol, url?)));
        let logs_in = user.is_some() || password.is_some();
        let place = match (path, urls.next(), urls.next()) {
            (Some(_), None, _)
                if logs_in
                    || token.is_some()
                    || !headers.is_empty()
                    || timeout.is_some()
                    || max_size.is_some()
                    || !filter.is_empty() =>
            {
                return Err(
                    "a `path` takes no `user`, `password`, `token`, `headers`, `filter`, `timeout` or `max_size`",
                );
            }
            (Some(path), None, _) if path.to_string_lossy().contains("://") => {
                return Err("a URL goes in `url`, not in `path`");
            }
            (Some(path), None, _) => Place::Path(folder.join(path)),
            (None, Some((protocol, _)), None) if protocol != Protocol::MispServer && !filter.is_empty() => {
                return Err("only a `misp` server takes a `filter`; any other has it in its URL");
            }
            (None, Some(_), None) if user.is_none() && logs_in => return Err("a `password` needs a `user`"),
            (None, Some(_), None) if logs_in && token.is_some() => {
                return Err("give a `user` or a `token`, not both");
            }
            (None, Some((protocol, url)), None) => {
                let (timeout, max_size) =
                    (timeout.unwrap_or(DEFAULT_TIMEOUT), max_size.unwrap_or(DEFAULT_MAX_SIZE));
                let folder = folder.into();
                let server = Server {
                    protocol,
                    url,
                    user,
                    password,
                    token,
                    headers,
                    folder,
                    filter,
                    timeout,
                    max_size,
                };
                Place::Server(Box::new(server))
            }
            _ => return Err("a feed needs exactly one of `url`, `path`, `taxii`, `misp` and `misp_feed`"),
        };
        let Self { confidence, tags, expire, allow: allows, column: columns, .. } = self;
        Ok(Feed { name, place, confidence, tags, expire, allows, columns })
    }
}

impl Server {
    /// Reads its secrets.
    pub(super) fn endpoint(&self) -> Result<Endpoint, String> {
        let mut endpoint = Endpoint::new(&self.url, &self.folder)?;
        let mut secrets = std::mem::take(&mut endpoint.secrets);
        let mut expand = |setting: &str| secrets.expand(setting, &self.folder);
        let headers = self.headers.iter().map(|(name, value)| Ok((name, expand(value)?)));
        let headers = headers.collect::<Result<Vec<_>, String>>()?;
        let [user, password, token] =
            [&self.user, &self.password, &self.token].map(|it| it.as_deref().map(&mut expand).transpose());
        endpoint.secrets = secrets;
        if let Some(user) = user? {
            endpoint.log_in(&user, &password?.unwrap_or_default())?;
        }
        if let Some(token) = token? {
            let scheme = if self.protocol == Protocol::MispServer { "" } else { "Bearer " };
            endpoint.secrets.add(&token);
            endpoint.set_header("authorization", &format!("{scheme}{token}"))?;
        }
        for (name, value) in headers {
            endpoint.set_header(name, &value)?;
        }
        Ok(endpoint)
    }
}

/// A string or a number, as text.
fn scalar<E: serde::de::Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(E::custom("expected a string or a number")),
    }
}

/// JSON has a date as a string, where TOML would give a table of its own.
fn filter<'de, D: Deserializer<'de>>(from: D) -> Result<Map<String, Value>, D::Error> {
    let as_json = |value: toml::Value| match value {
        toml::Value::Datetime(time) => Ok(time.to_string().into()),
        value => serde_json::to_value(value).map_err(D::Error::custom),
    };
    toml::Table::deserialize(from)?.into_iter().map(|(name, value)| Ok((name, as_json(value)?))).collect()
}

fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(from)? {
        Value::Array(values) => values.into_iter().map(scalar).collect(),
        value => scalar(value).map(|word| vec![word]),
    }
}

fn confidence<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u8>, D::Error> {
    let confidence = scalar::<D::Error>(Value::deserialize(from)?)?.trim_end_matches('%').parse().ok();
    let confidence = confidence.filter(|confidence| *confidence <= 100);
    confidence.map(Some).ok_or_else(|| D::Error::custom("expected a whole number from 0 to 100"))
}

/// `expire = 30` could as well be days as seconds, so a unit is required.
fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    let text = scalar::<D::Error>(Value::deserialize(from)?)?;
    let time = units::duration(&text).ok().filter(|_| text.parse::<f64>().is_err());
    let time = time.filter(|time| !time.is_zero() && *time <= LONGEST_TIME);
    time.map(Some).ok_or_else(|| D::Error::custom("expected a time with its unit, such as \"90s\" or \"7d\""))
}

fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    units::size(&scalar::<D::Error>(Value::deserialize(from)?)?).map(Some).map_err(D::Error::custom)
}
