//! Bar charts in SVG, for the docs.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// Draws one bar for each label. Ours are darker.
pub(crate) fn bars(
    path: &Path,
    title: &str,
    bars: &[(String, f64)],
    is_ours: fn(&str) -> bool,
) -> Result<()> {
    const ROW: i32 = 28;
    const LABELS: i32 = 250;
    const LONGEST: f64 = 400.0;
    let area = SVGBackend::new(path, (720, (ROW * (bars.len() as i32 + 2)) as u32)).into_drawing_area();
    area.fill(&WHITE)?;
    let font = |side| TextStyle::from(("sans-serif", 17)).pos(Pos::new(side, VPos::Center));
    area.draw_text(title, &font(HPos::Center), (360, ROW * 3 / 4))?;
    let most = bars.iter().map(|bar| bar.1).fold(0.0, f64::max);
    for ((label, value), row) in bars.iter().zip(2..) {
        let (middle, end) = (row * ROW, LABELS + (LONGEST * value / most).ceil() as i32);
        let colour = if is_ours(label) { RGBColor(31, 95, 168) } else { RGBColor(175, 175, 175) };
        area.draw(&Rectangle::new([(LABELS, middle - 10), (end, middle + 10)], colour.filled()))?;
        area.draw_text(label, &font(HPos::Right), (LABELS - 8, middle))?;
        let decimals = usize::from(*value < 100.0);
        area.draw_text(&format!("{value:.decimals$}"), &font(HPos::Left), (end + 8, middle))?;
    }
    Ok(area.present()?)
}
