//! Finding the host of a URL that may lack its scheme.

use std::net::Ipv4Addr;
use std::ops::Range;

/// Where the user, host and port lie. Stored models depend on this, so it never changes.
#[inline]
pub(crate) fn authority(url: &[u8]) -> Range<usize> {
    let end_from = |start: usize| {
        memchr::memchr3(b'/', b'?', b'#', &url[start..]).map_or(url.len(), |length| start + length)
    };
    let first = end_from(0);
    if url[..first].ends_with(b":") && url[first..].starts_with(b"//") {
        first + 2..end_from(first + 2)
    } else {
        0..first
    }
}

/// The registered domain of a URL, with or without its scheme; or its host, if it has none.
///
/// Pages of one site look alike, so a rate measured on a site that the model has seen is too low.
///
/// ```
/// assert_eq!(tamis_learn::site("https://me@News.Example.co.uk:8080/a"), b"example.co.uk");
/// assert_eq!(tamis_learn::site("www.bad.example/to/http://other.example"), b"bad.example");
/// assert_eq!(tamis_learn::site("192.0.2.7:81/a"), b"192.0.2.7");
/// assert_eq!(tamis_learn::site("http://[2001:db8::1]:81/"), b"[2001:db8::1]");
/// ```
pub fn site(url: impl AsRef<[u8]>) -> Vec<u8> {
    let host = host(url.as_ref()).to_ascii_lowercase();
    if host.starts_with(b"[") || str::from_utf8(&host).is_ok_and(|host| host.parse::<Ipv4Addr>().is_ok()) {
        return host;
    }
    tamis_suffixes::registered(&host).unwrap_or(host)
}

/// Without its user, port and final dot.
pub(crate) fn host(url: &[u8]) -> &[u8] {
    let url = url.trim_ascii();
    let authority = &url[authority(url)];
    let host = &authority[memchr::memrchr(b'@', authority).map_or(0, |at| at + 1)..];
    if let (true, Some(end)) = (host.starts_with(b"["), memchr::memchr(b']', host)) {
        return &host[..=end];
    }
    let host = &host[..memchr::memchr(b':', host).unwrap_or(host.len())];
    host.strip_suffix(b".").unwrap_or(host)
}
