//! What a check gives the page.

use aclguard_checker::timeline::Timeline;
use aclguard_checker::{Diagnostic, InputError, Place, Report};
use aclguard_report::render;
use serde::Serialize;

/// Further ones are only counted.
const MOST_FINDINGS: usize = 1000;

#[derive(Default, Serialize)]
pub struct Outcome {
    findings: Vec<Finding>,
    problems: Vec<Problem>,
    calls: u64,
    errors: u64,
    warnings: u64,
    /// What the absence of findings does not cover.
    notes: Vec<String>,
    timeline: Timeline,
}

/// A stretch of a line, in UTF-16 units as the editor counts them.
#[derive(Serialize)]
struct Spot {
    line: usize,
    from: usize,
    to: usize,
}

#[derive(Serialize)]
struct Finding {
    rule: &'static str,
    severity: String,
    code: Option<i32>,
    spot: Spot,
    message: String,
    label: String,
    note: Option<String>,
    help: String,
    related: Vec<Related>,
    callers: Vec<Related>,
    /// Places in other files, such as the source of a traced program.
    elsewhere: Vec<Elsewhere>,
}

#[derive(Serialize)]
struct Related {
    spot: Spot,
    message: String,
}

#[derive(Serialize)]
struct Elsewhere {
    place: String,
    message: String,
}

/// A mistake in the text itself.
#[derive(Serialize)]
struct Problem {
    spot: Option<Spot>,
    message: String,
    help: Option<String>,
}

impl From<&Place> for Spot {
    fn from(Place { line, text, span, .. }: &Place) -> Self {
        let units = |byte| text[..text.floor_char_boundary(byte)].encode_utf16().count();
        Self { line: *line, from: units(span.start), to: units(span.end) }
    }
}

impl Outcome {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        if self.findings.len() == MOST_FINDINGS {
            return;
        }
        let (mut related, mut callers, mut elsewhere) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (place, message)) in diagnostic.other_places().enumerate() {
            if place.file.is_some() {
                elsewhere.push(Elsewhere { place: place.file_and_line(""), message });
            } else {
                let is_related = index < diagnostic.related.len();
                let list = if is_related { &mut related } else { &mut callers };
                list.push(Related { spot: place.into(), message });
            }
        }
        self.findings.push(Finding {
            rule: diagnostic.rule.name(),
            severity: diagnostic.severity.to_string(),
            code: diagnostic.code.map(|code| code.0),
            spot: (&diagnostic.place).into(),
            message: diagnostic.message,
            label: diagnostic.label,
            note: diagnostic.note,
            help: diagnostic.help,
            related,
            callers,
            elsewhere,
        });
    }

    pub fn end(self, Report { summary, input_errors }: &Report, timeline: Timeline) -> Self {
        let problem = |InputError { place, message, help }: &InputError| Problem {
            spot: place.as_ref().map(Spot::from),
            message: message.clone(),
            help: help.clone(),
        };
        Self {
            findings: self.findings,
            problems: input_errors.iter().map(problem).collect(),
            calls: summary.calls,
            errors: summary.errors,
            warnings: summary.warnings,
            notes: render::unchecked("", summary),
            timeline,
        }
    }
}
