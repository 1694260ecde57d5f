//! One finding per line, as JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::Renderer;
use crate::{Diagnostic, Report};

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
}

#[derive(Serialize)]
struct Related<'a> {
    line: usize,
    message: &'a str,
}

impl<W: Write> Renderer for Json<W> {
    fn finding(&mut self, file: &str, diagnostic: &Diagnostic) -> io::Result<()> {
        let line = Line {
            file,
            line: diagnostic.place.line,
            column: diagnostic.place.column(),
            severity: diagnostic.severity().to_string(),
            rule: diagnostic.rule.name(),
            code: diagnostic.code.map(|code| code.0),
            message: &diagnostic.message,
            help: &diagnostic.help,
            related: diagnostic
                .related
                .iter()
                .map(|(place, message)| Related { line: place.line, message })
                .collect(),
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
