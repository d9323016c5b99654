//! The questions that a t-digest answers.

use super::{Centroid, between};
use crate::sketch::Estimate;

/// The values of a [`TDigest`](super::TDigest) at one time. Each answer costs a binary search.
#[derive(Clone)]
pub struct Quantiles {
    total: u64,
    curve: Vec<Point>,
    /// The centroids' least values in order, each with the weight up to and with it. And so for their greatest.
    least: Vec<Point>,
    greatest: Vec<Point>,
}

crate::brief_debug!(Quantiles: total);

#[derive(Clone, Copy, Debug)]
struct Point {
    position: f64,
    value: f64,
}

impl Quantiles {
    pub(super) fn new(centroids: &[Centroid], total: u64) -> Self {
        Self {
            total,
            curve: curve(centroids),
            least: steps(centroids, |centroid| centroid.least),
            greatest: steps(centroids, |centroid| centroid.greatest),
        }
    }

    /// The number of values.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The least value that a `share` of all are at or below: 0 gives the least, 0.5 the median
    /// and 1 the greatest. `None` if there are no values or the share is not from 0 to 1.
    pub fn quantile(&self, share: f64) -> Option<Estimate> {
        // Rounding can put a product just above the whole number that it should be.
        let rank = (share * self.total as f64 * (1.0 - 2.0 * f64::EPSILON)).ceil() as u64;
        (0.0..=1.0).contains(&share).then(|| self.by_rank(rank.saturating_sub(1)))?
    }

    /// The value that has `rank` others before it in order, or `None` if there are too few.
    #[doc(hidden)]
    pub fn by_rank(&self, rank: u64) -> Option<Estimate> {
        let position = (rank < self.total).then_some(rank as f64 + 0.5)?;
        let [lower, upper] = [&self.least, &self.greatest].map(|steps| {
            steps[steps.partition_point(|step| step.position < position).min(steps.len() - 1)].value
        });
        let value = match rank {
            0 => lower,
            _ if rank == self.total - 1 => upper,
            _ => interpolate(&self.curve, position, |point| (point.position, point.value)),
        };
        Some(Estimate { value: value.max(lower).min(upper), lower, upper })
    }

    /// The share of the values that are at or below `value`, or `None` if there are none.
    pub fn share_up_to(&self, value: f64) -> Option<Estimate> {
        let total = self.least.last().filter(|_| !value.is_nan())?.position;
        let [lower, upper] = [&self.greatest, &self.least].map(|steps| {
            steps[..steps.partition_point(|step| step.value <= value)]
                .last()
                .map_or(0.0, |step| step.position)
        });
        let value = interpolate(&self.curve, value, |point| (point.value, point.position));
        Some(Estimate { value: value.max(lower).min(upper), lower, upper }.map(|weight| weight / total))
    }
}

fn steps(centroids: &[Centroid], end: fn(&Centroid) -> f64) -> Vec<Point> {
    let mut steps: Vec<_> =
        centroids.iter().map(|centroid| Point { position: centroid.weight, value: end(centroid) }).collect();
    steps.sort_by(|a, b| a.value.total_cmp(&b.value));
    let mut reached = 0.0;
    for step in &mut steps {
        reached += step.position;
        step.position = reached;
    }
    steps
}

/// Points on the way from the least value to the greatest.
fn curve(centroids: &[Centroid]) -> Vec<Point> {
    let at = |position, value| Point { position, value };
    let mut points = vec![at(0.0, centroids.iter().map(|centroid| centroid.least).fold(f64::MAX, f64::min))];
    let mut start = 0.0;
    for centroid in centroids {
        if centroid.is_one_value() {
            points.extend([at(start, centroid.mean), at(start + centroid.weight, centroid.mean)]);
        } else {
            points.push(at(start + centroid.weight / 2.0, centroid.mean));
        }
        start += centroid.weight;
    }
    points.push(at(start, centroids.iter().map(|centroid| centroid.greatest).fold(f64::MIN, f64::max)));
    points
}

/// The second of the `axes` where the first is `x`.
fn interpolate(points: &[Point], x: f64, axes: fn(&Point) -> (f64, f64)) -> f64 {
    let after = points.partition_point(|point| axes(point).0 <= x);
    let [from, to] = [after.saturating_sub(1), after.min(points.len() - 1)].map(|index| axes(&points[index]));
    let span = to.0 / 2.0 - from.0 / 2.0;
    if span > 0.0 { between(from.1, to.1, (x / 2.0 - from.0 / 2.0) / span) } else { from.1 }
}
