//! Sizes in flags.

use parse_size::Config;

/// `16M`, `512KiB`, `1.5g` or plain bytes. As in GNU's tools, `M` and `MiB` are 2^20, and `MB` is 10^6.
pub(crate) fn parse(text: &str) -> Result<u64, &'static str> {
    let units = if text.ends_with(['b', 'B']) { Config::new() } else { Config::new().with_binary() };
    units.parse_size(text).map_err(|_| "expected a size such as 512K, 64M or 2G")
}
