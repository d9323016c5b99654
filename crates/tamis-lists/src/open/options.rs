//! The choices in opening lists, and what follows from them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tamis_input::{self as input, Progress};

use super::file::Held;
use super::opening::{Opening, Use};
use super::{Compiled, Lists, OpenError, Trust, Warning};
use crate::indicator::Indicator;
use crate::{Authority, Builder, List, Matcher, Selection};

const TYPED: &str = "command line";
const UNREADABLE: &str = "its entries cannot be read back";

/// How lists are opened. Each choice but the last three adds to those of its kind.
///
/// ```no_run
/// use tamis_lists::{Lists, Trust};
///
/// let lists = Lists::options()
///     .allow(["office.txt"])
///     .confirm(["full.tamis"])
///     .trust(Trust::new(["feed.pub".parse()?]))
///     .open(["small.tamis"])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct OpenOptions {
    indicators: Vec<String>,
    pub(super) allow: Vec<PathBuf>,
    pub(super) confirm: Vec<PathBuf>,
    authorities: Vec<Arc<dyn Authority>>,
    pub(super) columns: Vec<String>,
    pub(super) selection: Selection,
    pub(super) trust: Trust,
    pub(super) progress: Progress,
    refuses_filters: bool,
}

tamis::brief_debug!(OpenOptions: refuses_filters);

impl OpenOptions {
    /// Looks for these too, as a list named `command line` would. One that is no indicator is an error.
    pub fn indicators(mut self, indicators: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.indicators.extend(indicators.into_iter().map(Into::into));
        self
    }

    /// Never reports what these lists match. They must be exact.
    pub fn allow(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.allow.extend(owned(paths));
        self
    }

    /// Settles the possible hits of compact lists and filters against these exact lists.
    pub fn confirm(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        self.confirm.extend(owned(paths));
        self
    }

    /// As [`Self::confirm`], against a list that is held elsewhere.
    pub fn authority(mut self, authority: Arc<dyn Authority>) -> Self {
        self.authorities.push(authority);
        self
    }

    /// In tables that have them, lists these columns, by name or by number from 1.
    pub fn columns(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns.extend(names.into_iter().map(Into::into));
        self
    }

    /// Refuses compact lists and filters, for a caller that reads the [entries](Matcher::entries) back.
    pub fn exact(self) -> Self {
        Self { refuses_filters: true, ..self }
    }

    /// Sets which entries count.
    pub fn select(self, selection: Selection) -> Self {
        Self { selection, ..self }
    }

    /// Refuses every file that none of these keys signed.
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    /// Tells `progress` of the bytes of raw lists as they are read.
    pub fn progress(self, progress: Progress) -> Self {
        Self { progress, ..self }
    }

    /// Opens the lists at `paths`, as [`Lists::open`] does.
    pub fn open(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Lists, OpenError> {
        let paths = owned(paths);
        check_read_once(&[&paths[..], &self.allow, &self.confirm].concat())?;
        let (mut opening, mut matcher) = (Opening::new(self), Matcher::new());
        matcher.select(self.selection);

        let mut listed = opening.open_each(&paths, Use::Listing)?;
        listed.extend(self.typed_list()?.map(|list| Held::Exact(Box::new(list))));
        let indicators = listed.iter().map(Held::len).sum();
        let only_possible: Vec<_> = listed.iter().filter_map(Held::only_possible).collect();
        if self.confirm.is_empty() && self.authorities.is_empty() {
            opening.warnings.extend(only_possible);
        } else if only_possible.is_empty() {
            opening.warnings.push(Warning::NothingToConfirm);
        }
        let mut filters = Vec::new();
        for held in listed {
            let name = held.name_of_filter().map(|(name, is_compact)| (name.to_owned(), is_compact));
            match self.refuses_filters {
                true => matcher.add(held.into_exact(UNREADABLE)?),
                false => held.add_to(&mut matcher),
            }
            filters.extend(name.map(|name| (matcher.listed.len() - 1, name)));
        }
        for held in opening.open_each(&self.allow, Use::Allowing)? {
            matcher.allow(held.into_exact("its false positives would hide real hits")?);
        }
        for held in opening.open_each(&self.confirm, Use::Confirming)? {
            matcher.confirm_with(held.into_exact("it cannot make a hit certain")?);
        }
        self.authorities.iter().for_each(|authority| matcher.confirm_with_authority(authority.clone()));
        if let Some((_, (name, _))) = filters.iter().find(|(_, (_, is_compact))| *is_compact)
            && self.selection.doubts(Some(0))
            && self.confirm.is_empty()
        {
            return Err(OpenError::NoConfidence { name: name.clone() });
        }
        if !self.confirm.is_empty() && self.authorities.is_empty() {
            for (_, (name, is_compact)) in
                filters.into_iter().filter(|(store, _)| !matcher.is_covered(*store))
            {
                // Another program's filter may hold lines that are no indicators, which no list explains.
                if is_compact {
                    return Err(OpenError::OtherEdition { name });
                }
                opening.warnings.push(Warning::PartlyConfirmed { name });
            }
        }

        Ok(Lists { matcher, indicators, warnings: opening.finish()?.1 })
    }

    fn typed_list(&self) -> Result<Option<List>, OpenError> {
        if self.indicators.is_empty() {
            return Ok(None);
        }
        let (mut builder, mut seen) = (Builder::new(), HashSet::new());
        // What is asked for by name is never set aside.
        builder.select(Selection::default().bogons(true).all_entries(true));
        for text in &self.indicators {
            let indicator = Indicator::parse(text.trim().as_bytes()).filter(|_| !text.trim().contains('\n'));
            // Each is read alone, since several URLs with commas would pass for a table.
            let is_read = indicator.is_some_and(|indicator| {
                !seen.insert(indicator.to_key())
                    || builder
                        .read(TYPED, text.as_bytes())
                        .is_ok_and(|report| report.source.entries.total() > 0)
            });
            if !is_read {
                let cause = "it is not a domain, URL, address, range, file hash or mail address";
                return Err(input::Error::new(text, std::io::Error::other(cause)).into());
            }
        }
        Ok(Some(builder.build()?))
    }

    /// Compiles the lists at `paths` into one that can be saved. Lists to allow and to confirm
    /// with have no part in it.
    pub fn compile(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Compiled, OpenError> {
        let paths = owned(paths);
        check_read_once(&paths)?;
        let (mut opening, mut earlier_sources) = (Opening::new(self), Vec::new());
        let mut builder = opening.builder(Use::Compiling);
        for held in opening.open_into(&paths, Use::Compiling, &mut builder)? {
            let list = held.into_exact(UNREADABLE)?;
            builder.add_list(&list)?;
            earlier_sources.extend_from_slice(list.sources());
        }
        let list = builder.build()?;
        opening.left_out.extend(list.left_out(&self.selection));
        let (reports, warnings) = opening.finish()?;
        Ok(Compiled { list, reports, earlier_sources, warnings })
    }
}

fn owned(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| path.as_ref().into()).collect()
}

fn check_read_once(paths: &[PathBuf]) -> input::Result<()> {
    input::check_read_once(paths, false).map_err(|cause| input::Error::new("-", cause))
}
