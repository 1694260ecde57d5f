//! One finding per line, as JSON.

use std::io::{self, Write};

use aclguard_checker::{Diagnostic, Report};
use serde::Serialize;

use super::Renderer;

pub struct Json<W>(pub W);

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    severity: String,
    rule: &'a str,
    code: Option<i32>,
    message: &'a str,
    help: &'a str,
    related: Vec<Related<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<Fix<'a>>,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    file: &'a str,
    before_line: usize,
    lines: &'a [String],
}

#[derive(Serialize)]
struct Related<'a> {
    /// The file is left out if it is the finding's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    line: usize,
    message: String,
}

impl<W: Write> Renderer for Json<W> {
    fn finding(&mut self, file: &str, diagnostic: &Diagnostic) -> io::Result<()> {
        let own = diagnostic.place.file_or(file);
        let related = diagnostic.other_places().map(|(place, message)| {
            let file = Some(place.file_or(file)).filter(|&file| file != own);
            Related { file, line: place.line, message }
        });
        let line = Line {
            file: own,
            line: diagnostic.place.line,
            column: diagnostic.place.column(),
            severity: diagnostic.severity.to_string(),
            rule: diagnostic.rule.name(),
            code: diagnostic.code.map(|code| code.0),
            message: &diagnostic.message,
            help: &diagnostic.help,
            function: diagnostic.function.as_deref(),
            count: diagnostic.count,
            related: related.collect(),
            fix: diagnostic.fix.as_ref().map(|it| Fix {
                title: &it.title,
                file: it.before.file_or(file),
                before_line: it.before.line,
                lines: &it.lines,
            }),
        };
        serde_json::to_writer(&mut self.0, &line)?;
        writeln!(self.0)
    }

    fn end_file(&mut self, _: &str, _: &Report) -> io::Result<()> {
        self.0.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
