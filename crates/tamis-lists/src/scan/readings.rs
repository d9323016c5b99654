//! Every reading of a text: as it stands, without its escapes, and without each layer, which is then
//! read in all these ways itself.

use std::ops::Range;

use super::LONGEST_TEXT;
use super::confirm::Confirmer;
use super::sieve::Sieve;
use super::sites::Site;
use super::view::View;
use crate::Matcher;
use crate::spelling::{Decoded, Layer, Reading};

/// How many layers may be taken off one line in all, and how many may lie on each other. The first
/// keeps the time linear, and the second bounds the copies in memory.
const MOST_LAYERS: usize = 32;
const DEEPEST: usize = 5;
/// What has been taken from under a layer is scanned once there is this much.
const BATCH: usize = 256 << 10;

/// Takes the sites of one view, in order.
pub(super) trait Confirm: FnMut(View<'_>, &mut Confirmer<'_>, &mut dyn Iterator<Item = Site>) {}

impl<F: FnMut(View<'_>, &mut Confirmer<'_>, &mut dyn Iterator<Item = Site>)> Confirm for F {}

pub(super) struct Readings<'a> {
    matcher: &'a Matcher,
    pub(super) sieve: Box<Sieve>,
    spare: Vec<Decoded>,
    /// Set when a line has had more layers than its allowance.
    pub(super) has_left_layers: bool,
}

/// One layer to take off one line.
struct Task {
    layer: Layer,
    /// Whether the line is in the view without escapes.
    is_decoded: bool,
    line: Range<usize>,
    cues: Vec<usize>,
    /// How many more layers may be taken off what this gives.
    allowance: usize,
}

impl<'a> Readings<'a> {
    pub(super) fn new(matcher: &'a Matcher) -> Self {
        Self { matcher, sieve: Box::default(), spare: Vec::new(), has_left_layers: false }
    }

    /// Sifts each reading of `text` and hands over its survivors. Those under layers come last.
    pub(super) fn confirm_each(&mut self, text: &[u8], mut confirm: impl Confirm) {
        assert!(text.len() <= LONGEST_TEXT, "scan at most 2 GiB at a time");
        self.read(View::plain(text), 0, &|_| MOST_LAYERS, &mut confirm);
    }

    fn read(
        &mut self,
        view: View<'_>,
        depth: usize,
        allowance_at: &dyn Fn(usize) -> usize,
        confirm: &mut impl Confirm,
    ) {
        let cues = self.sift(view, true, confirm);
        let mut tasks = tasks_for(view, cues, None, allowance_at, &mut self.has_left_layers);

        let mut decoded = self.buffer();
        let lines = self.sieve.escaped_lines();
        let others: Vec<_> = lines
            .iter()
            .filter_map(|line| Some((line, decoded.append_line(view.text, line.clone(), Reading::ALL)?)))
            .collect();
        let first_readings = decoded.text.len();
        for (line, reading) in others {
            decoded.append_line(view.text, line.clone(), reading);
        }
        let decoded_view = View::without_escapes(&decoded, &view);
        if first_readings > 0 {
            let mut cues = self.sift(decoded_view, false, confirm);
            cues.retain(|&(position, _)| position < first_readings);
            tasks.extend(tasks_for(
                decoded_view,
                cues,
                Some((&decoded, view.text)),
                allowance_at,
                &mut self.has_left_layers,
            ));
        }

        if depth < DEEPEST {
            tasks.sort_by_key(|task| (task.layer, task.is_decoded));
            for tasks in tasks.chunk_by(|a, b| (a.layer, a.is_decoded) == (b.layer, b.is_decoded)) {
                self.read_under(
                    if tasks[0].is_decoded { decoded_view } else { view },
                    tasks,
                    depth + 1,
                    confirm,
                );
            }
        }
        self.spare.push(decoded);
    }

    /// Confirms the sites of `view`, and returns its cues.
    fn sift(&mut self, view: View<'_>, has_escapes: bool, confirm: &mut impl Confirm) -> Vec<(usize, Layer)> {
        let (sifted, tokens) = self.sieve.sift(self.matcher, view.text, has_escapes);
        let mut confirmer = Confirmer::new(self.matcher, view, tokens);
        confirm(view, &mut confirmer, &mut sifted.sites_in_plain_lines());
        confirmer.into_cues()
    }

    fn read_under(&mut self, source: View<'_>, tasks: &[Task], depth: usize, confirm: &mut impl Confirm) {
        let (mut undone, mut allowances) = (self.buffer(), Vec::new());
        for (index, task) in tasks.iter().enumerate() {
            allowances.push((undone.text.len(), task.allowance));
            task.layer.undo(source.text, task.line.clone(), &task.cues, &mut undone);
            if undone.text.len() >= BATCH || (index + 1 == tasks.len() && !undone.text.is_empty()) {
                undone.text.truncate(LONGEST_TEXT);
                let allowance_at =
                    |at| allowances[allowances.partition_point(|&(start, _)| start <= at) - 1].1;
                self.read(View::without_layer(&undone, &source), depth, &allowance_at, confirm);
                undone.clear();
                allowances.clear();
            }
        }
        self.spare.push(undone);
    }

    fn buffer(&mut self) -> Decoded {
        let mut buffer = self.spare.pop().unwrap_or_default();
        buffer.clear();
        buffer
    }
}

/// The layers that `cues` ask for, which share their line's allowance. `escaped` is the map and the
/// source of a view without escapes.
fn tasks_for(
    view: View<'_>,
    mut cues: Vec<(usize, Layer)>,
    escaped: Option<(&Decoded, &[u8])>,
    allowance_at: &dyn Fn(usize) -> usize,
    has_left_layers: &mut bool,
) -> Vec<Task> {
    cues.sort_unstable();
    let (mut tasks, mut rest) = (Vec::new(), &mut cues[..]);
    while let Some(&(first, _)) = rest.first() {
        let line = view.line_around(first);
        let (cues, later) = rest.split_at_mut(rest.partition_point(|&(at, _)| at <= line.end));
        rest = later;
        cues.sort_by_key(|&(_, layer)| layer);
        let layers = || cues.chunk_by(|a, b| a.1 == b.1);

        let spelt =
            escaped.map(|(decoded, text)| (decoded.origin(line.start)..decoded.origin(line.end), text));
        let allowance = allowance_at(spelt.as_ref().map_or(line.start, |(spelt, _)| spelt.start));
        let share = (allowance / layers().count()).saturating_sub(1);
        *has_left_layers |= layers().count() > allowance;
        tasks.extend(layers().take(allowance).map(|cues| {
            let layer = cues[0].1;
            let (is_decoded, line, cues) = match &spelt {
                Some((spelt, text)) if layer.is_outside_escapes() && layer.is_in(&text[spelt.clone()]) => {
                    (false, spelt.clone(), Vec::new())
                }
                _ => (spelt.is_some(), line.clone(), cues.iter().map(|&(at, _)| at).collect()),
            };
            Task { layer, is_decoded, line, cues, allowance: share }
        }));
    }
    tasks
}
