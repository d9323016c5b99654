//! Opening lists, and checking indicators against them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use tamis::file::Stored;
use tamis_input::time::moments;
use tamis_lists::{IndicatorType, LeftOut, Lists, Selection, Trust, Warning};

use crate::answers;
use crate::column::{Holding, text_of};
use crate::error::{Result, invalid, warn};
use crate::waiting::interruptibly;

/// What `tamis.Lists` holds.
#[pyclass(module = "tamis._native", frozen)]
pub(crate) struct Matcher(pub(crate) Arc<tamis_lists::Matcher>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Choices {
    indicators: Vec<String>,
    allow: Vec<PathBuf>,
    confirm: Vec<PathBuf>,
    columns: Vec<String>,
    trust: Vec<String>,
    as_of: Option<String>,
    min_confidence: i64,
    bogons: bool,
    all_entries: bool,
}

#[pymethods]
impl Matcher {
    /// The matcher, how many indicators it looks for, and what its user should hear.
    #[staticmethod]
    fn open(py: Python<'_>, paths: Vec<PathBuf>, choices: Choices) -> Result<(Self, u64, Vec<String>)> {
        let as_of = choices.as_of.filter(|text| !text.eq_ignore_ascii_case("now"));
        let as_of = as_of.map(|text| moments::start(&text)).transpose();
        let least = u8::try_from(choices.min_confidence).ok().filter(|&least| least <= 100);
        let selection = Selection::default()
            .as_of(as_of.map_err(|error| invalid(format_args!("as_of: {error}")))?)
            .min_confidence(least.ok_or_else(|| invalid("min_confidence must be from 0 to 100"))?)
            .bogons(choices.bogons)
            .all_entries(choices.all_entries);
        let options = Lists::options()
            .indicators(choices.indicators)
            .allow(choices.allow)
            .confirm(choices.confirm)
            .columns(choices.columns)
            .select(selection)
            .trust(trusting(&choices.trust)?);
        let lists = interruptibly(py, move |_| Ok(options.open(paths)?))?;
        let (count, warnings) = (lists.indicators(), lists.warnings().iter().flat_map(explain).collect());
        Ok((Self(lists.into_matcher().into()), count, warnings))
    }

    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> Result<Self> {
        Ok(Self(py.detach(|| Stored::from_bytes(bytes)).map(Arc::new)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Bound<'py, PyBytes>,)) {
        (py.get_type::<Self>(), (PyBytes::new(py, &py.detach(|| self.0.to_bytes())),))
    }

    fn is_listed(&self, indicator: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.0.is_listed(&text_of(indicator)?))
    }

    /// The hits, as JSON.
    fn check(&self, indicator: &Bound<'_, PyAny>) -> Result<String> {
        serde_json::to_string(&self.0.check(&text_of(indicator)?)).map_err(invalid)
    }

    fn contains<'py>(&self, column: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        // A column of log lines would otherwise pass, in silence, for indicators that are not listed.
        let starts_with_other_text = OnceLock::<bool>::new();
        let listed = answers::ask(
            column,
            Holding::Texts,
            || Ok(&self.0),
            |matcher, texts, answers| {
                if texts.iter().any(|text| !text.trim_ascii().is_empty()) {
                    starts_with_other_text
                        .get_or_init(|| texts.iter().all(|text| IndicatorType::of(text).is_none()));
                }
                answers.iter_mut().zip(matcher.is_listed_batch(texts)).for_each(|(answer, is)| *answer = is);
            },
        )?;
        if starts_with_other_text.get() == Some(&true) {
            warn(column.py(), "the first rows are not indicators; matches() finds them among other text")?;
        }
        Ok(listed)
    }
}

/// Each of `keys` is a public key, or the name of its file.
pub(crate) fn trusting(keys: &[String]) -> Result<Trust> {
    let keys = keys.iter().map(|key| key.parse().map_err(|error| invalid(format_args!("{key}: {error}"))));
    Ok(Trust::new(keys.collect::<Result<Vec<_>>>()?))
}

fn explain(warning: &Warning) -> Vec<String> {
    let Warning::LeftOut { lists } = warning else {
        let advice =
            if matches!(warning, Warning::OnlyPossible { .. }) { "; confirm= settles them" } else { "" };
        return vec![format!("{warning}{advice}")];
    };
    let part = |count: fn(&LeftOut) -> u64, what: &str, advice: &str| {
        let with_any = Vec::from_iter(lists.iter().filter(|list| count(list) > 0));
        let total = with_any.iter().map(|list| count(list)).reduce(u64::saturating_add)?;
        let others =
            if with_any.len() > 1 { format!(" and {} more", with_any.len() - 1) } else { String::new() };
        Some(format!("{total} {what} in {}{others}; {advice}", with_any[0].list))
    };
    let parts = [
        part(|list| list.bogons, "set aside as bogons", "bogons=True keeps them"),
        part(
            |list| list.not_for_detection.saturating_add(list.of_warninglist),
            "set aside as not for detection",
            "all_entries=True keeps them",
        ),
        part(|list| list.expired, "set aside as expired", "as_of= goes back"),
        part(|list| list.skipped, "skipped", "`tamis build` shows why"),
        part(
            |list| list.unread_details,
            "dates or confidences not understood",
            "write them as 2024-05-01 and 0 to 100",
        ),
    ];
    parts.into_iter().flatten().collect()
}
