//! What the pages of all reports share: one file that fetches nothing, in which text stays text.

use std::io::{self, Write};

/// `text` with what could steer a terminal, or break or reorder a line, spelt out. Tabs stay.
pub fn shown(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(character.escape_unicode()),
            _ if character.is_control() && character != '\t' => {
                shown.extend(character.encode_utf8(&mut [0; 4]).as_bytes().escape_ascii().map(char::from));
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// Text from outside, for the content of an element.
pub fn escaped(text: &str) -> String {
    html_escape::encode_text(&shown(text)).into_owned()
}

/// Starts a page with its `title`. The browser will run only the script whose SHA-256 is `script_hash`.
pub fn write_head(page: &mut dyn Write, title: &str, script_hash: Option<&str>) -> io::Result<()> {
    let scripts = script_hash.map(|hash| format!("; script-src 'sha256-{hash}'")).unwrap_or_default();
    let policy = format!("default-src 'none'; style-src 'unsafe-inline'{scripts}");
    write!(page, "{}", start(title))?;
    writeln!(page, "<meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">")?;
    writeln!(page, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">")?;
    writeln!(page, "<style>\n{}</style>\n<h1>{}</h1>", include_str!("page.css"), escaped(title))
}

/// What a page with this `title` starts with.
pub(super) fn start(title: &str) -> String {
    let title = escaped(&title.to_lowercase());
    format!("<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>Tamis: {title}</title>\n")
}

/// A row of headline figures, each under its name.
pub fn write_figures(page: &mut dyn Write, figures: &[(&str, String)]) -> io::Result<()> {
    writeln!(page, "<dl>")?;
    for (name, figure) in figures {
        writeln!(page, "<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(figure))?;
    }
    writeln!(page, "</dl>")
}

/// A chart of `columns`, with a red line for each of `marks`: its place in columns, and what it is.
pub(super) fn write_chart(
    page: &mut dyn Write,
    caption: &str,
    columns: &[u64],
    marks: &[(f64, String)],
) -> io::Result<()> {
    const HEIGHT: f64 = 100.0;
    let (width, peak) = (columns.len(), columns.iter().copied().max().unwrap_or(0).max(1));
    writeln!(page, "<figure><figcaption>{}</figcaption>", escaped(caption))?;
    write!(page, "<svg viewBox=\"0 0 {width} {HEIGHT}\" preserveAspectRatio=\"none\" role=\"img\" ")?;
    write!(page, "aria-label=\"Chart over time\"><path d=\"M0 {HEIGHT}")?;
    for &column in columns {
        // One hit beside a million must still be seen.
        let height = (HEIGHT * column as f64 / peak as f64).max(if column > 0 { 1.5 } else { 0.0 });
        write!(page, "V{:.1}h1", HEIGHT - height)?;
    }
    writeln!(page, "V{HEIGHT}z\"/>")?;
    for (place, title) in marks {
        let (x, title) = (place.min(width as f64), escaped(title));
        writeln!(page, "<line x1=\"{x:.2}\" x2=\"{x:.2}\" y2=\"{HEIGHT}\"><title>{title}</title></line>")?;
    }
    writeln!(page, "</svg></figure>")
}

/// The line under charts: when they start, how to read them, and when they end.
pub(super) fn write_axis(page: &mut dyn Write, start: &str, legend: &str, end: &str) -> io::Result<()> {
    let [start, legend, end] = [start, legend, end].map(escaped);
    writeln!(page, "<p class=\"axis quiet\"><span>{start}</span><span>{legend}</span><span>{end}</span></p>")
}
