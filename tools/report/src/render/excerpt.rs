//! Draws a message over scattered lines of a file, in rustc's manner.
//!
//! The usual libraries for this want the whole text between the lines, which a streamed file does
//! not have.

use std::fmt::Write;

use aclguard_checker::Place;
use aclguard_checker::words::printable;
use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

/// Of a longer line, only this many characters are shown on each side of the first mark.
const MOST_CONTEXT: usize = 160;

pub(super) const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const FRAME: Style = AnsiColor::BrightBlue.on_default().bold();
const EMPHASIS: Style = Style::new().bold();

pub(super) struct Excerpt<'a> {
    pub heading: String,
    pub colour: Style,
    pub message: &'a str,
    pub file: &'a str,
    /// The places with their labels. The first is where the message stands.
    pub marks: Vec<(&'a Place, &'a str)>,
    pub footers: Vec<(&'static str, &'a str)>,
}

fn shown(text: &str) -> String {
    printable(text).replace('\t', "    ")
}

/// The line as it is printed, and the columns that its span starts at and covers.
fn lay_out(Place { text, span, .. }: &Place) -> (String, usize, usize) {
    let (before, rest) = text.split_at_checked(span.start).unwrap_or(("", text));
    let (marked, after) = rest.split_at_checked(span.len()).unwrap_or(("", rest));
    let head = |text: &str| match text.char_indices().nth(MOST_CONTEXT) {
        Some((cut, _)) => format!("{}...", shown(&text[..cut])),
        None => shown(text),
    };
    let before = match before.char_indices().nth_back(MOST_CONTEXT) {
        Some((cut, _)) => format!("...{}", shown(&before[cut..])),
        None => shown(before),
    };
    let marked = head(marked);
    (format!("{before}{marked}{}", head(after)), before.width(), marked.width().max(1))
}

impl Excerpt<'_> {
    /// `styled` adds terminal colours.
    pub fn render(&self, styled: bool) -> String {
        let paint = |style: Style, text: &str| {
            if styled { format!("{style}{text}{style:#}") } else { text.to_owned() }
        };
        let heading = paint(self.colour, &self.heading);
        let mut out = format!("{heading}: {}", paint(EMPHASIS, &printable(self.message)));
        let gutter =
            self.marks.iter().map(|(place, _)| place.line.to_string().len()).max().unwrap_or(1);
        let frame = |number: &str, sign: &str| paint(FRAME, &format!("{number:>gutter$} {sign}"));
        if let Some((main, _)) = self.marks.first() {
            let place = printable(&main.file_and_line(self.file));
            _ = write!(out, "\n{:gutter$}{} {place}", "", paint(FRAME, "-->"));
            if main.line > 0 {
                _ = write!(out, ":{}", main.column());
            }
        }
        let mut marks = Vec::from_iter(self.marks.iter().enumerate());
        marks.retain(|(_, (place, _))| !place.text.is_empty());
        let mut last_file = self.marks.first().and_then(|(main, _)| main.file.as_ref());
        marks.sort_by_key(|(_, (place, _))| {
            (place.file.as_ref() != last_file, place.file.as_ref(), place.line)
        });
        let mut last_line = None;
        for (index, (place, label)) in marks {
            let (line, start, width) = lay_out(place);
            if std::mem::replace(&mut last_file, place.file.as_ref()) != place.file.as_ref() {
                let file = printable(place.file_or(self.file));
                _ = write!(out, "\n{:gutter$}{} {file}:{}", "", paint(FRAME, ":::"), place.line);
                last_line = None;
            }
            if last_line.replace(place.line) != Some(place.line) {
                _ = write!(out, "\n{} {}", frame(&place.line.to_string(), "|"), line.trim_end());
            }
            let (style, sign) = if index == 0 { (self.colour, "^") } else { (FRAME, "-") };
            let underline = paint(style, format!("{} {label}", sign.repeat(width)).trim_end());
            _ = write!(out, "\n{} {:start$}{underline}", frame("", "|"), "");
        }
        for (title, text) in &self.footers {
            _ = write!(out, "\n{} {}: {}", frame("", "="), paint(EMPHASIS, title), printable(text));
        }
        out
    }
}
