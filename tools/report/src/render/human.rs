//! Findings with their lines of source, for people.

use std::io::{self, Write};

use aclguard_checker::words::{counted, printable};
use aclguard_checker::{Caller, Diagnostic, Fix, InputError, Report};
use aclguard_core::{Rule, Severity};

use super::Renderer;
use super::excerpt::{ERROR, Excerpt, WARNING};
use super::summary::{summary, unchecked};

/// Every later call breaks these too, so only a file's first finding of each is shown.
const SHOWN_ONCE: [Rule; 2] = [Rule::InitMissing, Rule::InitAfterFinalize];

pub struct Human<W> {
    out: W,
    styled: bool,
    seen: [u64; SHOWN_ONCE.len()],
}

impl<W: Write> Human<W> {
    /// `styled` adds terminal colours.
    pub fn new(out: W, styled: bool) -> Self {
        Self { out, styled, seen: [0; SHOWN_ONCE.len()] }
    }
}

pub fn input_error(file: &str, error: &InputError, styled: bool) -> String {
    let InputError { place, message, help } = error;
    let message = if place.is_some() { message } else { &format!("{file}: {message}") };
    let marks = place.iter().map(|place| (place, "")).collect();
    let footers = help.iter().map(|help| ("help", help.as_str())).collect();
    Excerpt { heading: "error".to_owned(), colour: ERROR, message, file, marks, footers }
        .render(styled)
}

impl<W: Write> Renderer for Human<W> {
    fn finding(&mut self, file: &str, diagnostic: &Diagnostic) -> io::Result<()> {
        let Diagnostic { rule, place, message, label, note, help, related, .. } = diagnostic;
        if let Some(index) = SHOWN_ONCE.iter().position(|once| once == rule) {
            self.seen[index] += 1;
            if self.seen[index] > 1 {
                return Ok(());
            }
        }
        let function = diagnostic.function.iter().map(|function| format!("`{function}`"));
        let callers = diagnostic.callers.iter().map(|Caller { function, place }| {
            let place = place.file_and_line(file);
            match function {
                Some(function) => format!("`{function}`, called at {place}"),
                None => format!("the program's code at {place}"),
            }
        });
        let callers: Vec<_> = function.chain(callers).collect();
        let without_source: Vec<_> = related
            .iter()
            .filter(|(place, _)| place.file.is_some() && place.text.is_empty())
            .map(|(place, note)| format!("{}: {note}", place.file_and_line(file)))
            .collect();
        let others = related.iter().map(|(place, note)| (place, note.as_str()));
        let excerpt = Excerpt {
            heading: format!("{}[{rule}]", diagnostic.severity),
            colour: if diagnostic.severity == Severity::Error { ERROR } else { WARNING },
            message,
            file,
            marks: [(place, label.as_str())].into_iter().chain(others).collect(),
            footers: callers
                .iter()
                .map(|caller| ("in", caller.as_str()))
                .chain(without_source.iter().map(|related| ("see", related.as_str())))
                .chain(note.iter().map(|note| ("note", note.as_str())))
                .chain([("help", help.as_str())])
                .collect(),
        };
        writeln!(self.out, "{}", excerpt.render(self.styled))?;
        if let Some(Fix { title, before, lines }) = &diagnostic.fix {
            let (name, line) = (printable(before.file_or(file)), before.line);
            writeln!(self.out, "fix: {}\n--- {name}\n+++ {name}", printable(title))?;
            writeln!(self.out, "@@ -{},0 +{line},{} @@", line - 1, lines.len())?;
            lines.iter().try_for_each(|line| writeln!(self.out, "+{}", printable(line)))?;
        }
        writeln!(self.out)
    }

    fn end_file(&mut self, file: &str, report: &Report) -> io::Result<()> {
        writeln!(self.out, "{}", summary(file, report))?;
        let seen = SHOWN_ONCE.into_iter().zip(std::mem::take(&mut self.seen));
        for (rule, count) in seen.filter(|(_, count)| *count > 1) {
            let more = counted(count - 1, "more call");
            writeln!(self.out, "  {rule} is shown once, and holds for {more}")?;
        }
        unchecked(file, &report.summary)
            .iter()
            .try_for_each(|note| writeln!(self.out, "  {note}"))?;
        self.out.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
