//! A feed that is one file at a URL.

use std::path::Path;

use super::Failure;
use super::edition::{Edition, Text};
use super::session::{Request, Session, Validators};

/// `None` if it has not changed. `scratch` is where the file lies while it is read.
pub(super) fn read(
    session: &mut Session<'_>,
    validators: Validators,
    columns: &[String],
    scratch: &Path,
) -> Result<Option<Edition>, Failure> {
    let request = Request { validators, ..Request::default() };
    let Some(answer) = session.fetch_if_changed(&session.endpoint.url, &request)? else { return Ok(None) };
    let answer = session.confirm(&session.endpoint.url, answer)?;
    if answer.body.trim_ascii().is_empty() {
        return Err("the answer is empty".into());
    }
    if answer.header("content-type").is_some_and(|media| media.starts_with("application/taxii+json")) {
        return Err("it is a page of a TAXII collection; name it with `taxii`, not `url`".into());
    }
    let (text, validators) = (Text::of(&answer.body, answer.is_framed()), answer.validators());
    let written =
        std::fs::write(scratch, answer.body).map_err(|cause| format!("{}: {cause}", scratch.display()));
    let edition = written
        .map_err(Failure::from)
        .and_then(|()| Edition::of_files(&[scratch.into()], columns, &tamis_input::name(scratch)));
    let _ = std::fs::remove_file(scratch);
    let mut edition = edition?;
    (edition.facts.text, edition.validators) = (text, validators);
    Ok(Some(edition))
}
