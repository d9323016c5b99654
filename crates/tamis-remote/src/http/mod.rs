//! One HTTP request, through the system's proxy and with its certificates.

mod ending;
mod endpoint;
mod retry;

pub(crate) use endpoint::{Endpoint, origin_of};
pub(crate) use retry::{is_passing, retry_after};

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ureq::http::{HeaderMap, Method, Request, Response, StatusCode};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, DefaultConnector};
use ureq::{Agent, Body, Proxy, ProxyProtocol};
use url::{Host, Url};

use ending::{CUT_SHORT, StrictEndings};

const USER_AGENT: &str = concat!("tamis/", env!("CARGO_PKG_VERSION"));
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const LONGEST_CONNECTING: Duration = Duration::from_secs(15);

#[allow(deprecated, reason = "it is the provider that builds with a C compiler alone")]
static TLS: LazyLock<TlsConfig> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build()
});

/// Why a request got no answer. It never holds the URL.
pub(crate) struct Unanswered {
    pub(crate) cause: String,
    /// Whether trying again at once may help.
    pub(crate) is_passing: bool,
}

/// Keeps connections open between requests. It follows no redirect.
pub(crate) struct Client(Agent);

impl Client {
    pub(crate) fn new() -> Self {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            .user_agent(USER_AGENT)
            .tls_config(TLS.clone())
            .timeout_connect(Some(LONGEST_CONNECTING))
            .timeout_per_read(Some(LONGEST_SILENCE));
        let connector = DefaultConnector::new().chain(StrictEndings);
        Self(Agent::with_parts(config.build(), connector, DefaultResolver::default()))
    }

    /// A GET, or a POST of `body`. `timeout` runs until the last byte of the answer.
    pub(crate) fn send(
        &self,
        url: &Url,
        headers: HeaderMap,
        body: Option<&[u8]>,
        timeout: Duration,
    ) -> Result<Response<Body>, Unanswered> {
        let lasting = |cause: &str| Unanswered { cause: cause.into(), is_passing: false };
        let mut request = Request::new(());
        let without_fragment = &url[..url::Position::AfterQuery];
        *request.uri_mut() = without_fragment.parse().map_err(|_| lasting("the URL cannot be sent"))?;
        *request.headers_mut() = headers;
        *request.method_mut() = if body.is_some() { Method::POST } else { Method::GET };
        let proxy = proxy_for(url, request.uri()).map_err(|cause| lasting(&cause))?;
        let sent = match body {
            Some(body) => self.run(request.map(|()| body), proxy, timeout),
            None => self.run(request, proxy, timeout),
        };
        sent.map_err(Unanswered::from)
    }

    fn run(
        &self,
        request: Request<impl ureq::AsSendBody>,
        proxy: Option<Proxy>,
        timeout: Duration,
    ) -> Result<Response<Body>, ureq::Error> {
        self.0.run(self.0.configure_request(request).proxy(proxy).timeout_global(Some(timeout)).build())
    }
}

/// `ureq` would take the proxy of either scheme for both, and go round one that it cannot use.
fn proxy_for(url: &Url, uri: &ureq::http::Uri) -> Result<Option<Proxy>, String> {
    let names = [url.scheme(), "all"].map(|scheme| format!("{scheme}_proxy"));
    let mut names = names.into_iter().flat_map(|name| [name.clone(), name.to_uppercase()]);
    let set = names.find_map(|name| Some((std::env::var(&name).ok().filter(|it| !it.is_empty())?, name)));
    let is_exempt = || is_loopback(url) || Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(uri));
    let Some((proxy, name)) = set.filter(|_| !is_exempt()) else { return Ok(None) };
    let is_usable = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let proxy = Proxy::new(&proxy).ok().filter(is_usable);
    proxy.map(Some).ok_or_else(|| format!("{name} is not the URL of an HTTP or HTTPS proxy"))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

impl From<ureq::Error> for Unanswered {
    fn from(error: ureq::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, UnexpectedEof};
        use ureq::Error::{BadUri, ConnectProxyFailed, HostNotFound, Http, Io, Rustls, Timeout};
        let refused = |cause: &dyn std::fmt::Display| {
            format!("TLS failed: {cause}; SSL_CERT_FILE names the authorities to trust")
        };
        let (cause, is_passing) = match error {
            Timeout(_) => ("it timed out".into(), true),
            HostNotFound => ("the host is not found".into(), true),
            Rustls(cause) => (refused(&cause), false),
            Io(cause) if cause.kind() == InvalidData => (refused(&cause), false),
            Io(cause) if cause.kind() == UnexpectedEof => (CUT_SHORT.into(), true),
            Io(cause) => (cause.to_string(), true),
            ConnectProxyFailed(cause) => (format!("the proxy refused: {cause}"), true),
            BadUri(_) | Http(_) => ("the URL cannot be sent".into(), false),
            other => (other.to_string(), false),
        };
        Self { cause, is_passing }
    }
}

/// Such as `it answered 404 Not Found`. The server's own words are left out.
pub(crate) fn answered(status: StatusCode) -> String {
    format!("it answered {} {}", status.as_u16(), status.canonical_reason().unwrap_or("")).trim_end().into()
}
