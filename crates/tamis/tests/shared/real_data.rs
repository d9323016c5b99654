//! Where every crate's tests find the real data.

use std::io::Write;
use std::path::PathBuf;

/// A path in the real data, or `None` with a notice if `TAMIS_TEST_DATA` is unset.
pub(crate) fn real_data(path: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("TAMIS_TEST_DATA");
    if folder.is_none() {
        // Written directly, because the harness hides `eprintln!` of a test that passes.
        let _ = writeln!(std::io::stderr(), "skipped: TAMIS_TEST_DATA is unset, so {path} is not tested");
    }
    Some(PathBuf::from(folder?).join(path))
}
