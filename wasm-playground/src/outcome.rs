//! What a check gives the page.

use std::collections::BTreeMap;
use std::sync::Arc;

use aclguard_checker::timeline::Timeline;
use aclguard_checker::{Diagnostic, InputError, Place, Report, Summary};
use aclguard_report::render;
use serde::Serialize;

use crate::language;
use crate::program::{Program, Sources};

#[derive(Serialize)]
pub struct Outcome {
    language: &'static str,
    findings: Vec<Finding>,
    problems: Vec<Problem>,
    calls: u64,
    errors: u64,
    warnings: u64,
    skipped: Vec<Skipped>,
    /// What the absence of findings does not cover.
    notes: Vec<String>,
    timeline: Timeline,
}

/// A stretch of a line, in UTF-16 units as the editor counts them.
#[derive(Serialize)]
struct Spot {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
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
    fix: Option<Fix>,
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

#[derive(Serialize)]
struct Fix {
    title: String,
    before: Spot,
    lines: Vec<String>,
}

/// A mistake in the text itself.
#[derive(Serialize)]
struct Problem {
    spot: Option<Spot>,
    message: String,
    help: Option<String>,
}

/// Something that was not checked, or not in full.
#[derive(Serialize)]
struct Skipped {
    spot: Option<Spot>,
    reason: String,
}

impl From<&Place> for Spot {
    fn from(Place { file, line, text, span }: &Place) -> Self {
        let units = |byte| text[..text.floor_char_boundary(byte)].encode_utf16().count();
        let file = file.as_deref().map(str::to_owned);
        Self { file, line: *line, from: units(span.start), to: units(span.end) }
    }
}

impl Finding {
    fn new(diagnostic: Diagnostic, sources: &Sources) -> Self {
        let (mut related, mut callers, mut elsewhere) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (place, message)) in diagnostic.other_places().enumerate() {
            if sources.has(&place.file) {
                let is_related = index < diagnostic.related.len();
                let list = if is_related { &mut related } else { &mut callers };
                list.push(Related { spot: place.into(), message });
            } else {
                elsewhere.push(Elsewhere { place: place.file_and_line(""), message });
            }
        }
        let fix = (diagnostic.fix).map(|it| Fix {
            title: it.title,
            before: (&it.before).into(),
            lines: it.lines,
        });
        Self {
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
            fix,
        }
    }
}

/// In the order of the text, with the most telling reason for each line.
fn skipped(summary: &Summary) -> Vec<Skipped> {
    let mut lines = BTreeMap::<(Option<Arc<str>>, usize), String>::new();
    let mut unplaced = Vec::new();
    for (file, line, reason) in &summary.skipped {
        if *line == 0 {
            unplaced.push(reason.clone());
        } else {
            lines.insert((file.clone(), *line), reason.clone());
        }
    }
    for (file, line, name) in &summary.unknown_handles {
        lines.insert((file.clone(), *line), format!("unknown handle {name}"));
    }
    for place in summary.coverage.iter().flat_map(|it| &it.missed) {
        lines.insert((place.file.clone(), place.line), "not reached".to_owned());
    }
    if summary.skipped.len() == Summary::MOST_SKIPPED {
        unplaced.push("further places, which are not listed".to_owned());
    }
    let placed = lines.into_iter().map(|((file, line), reason)| Skipped {
        spot: Some((&Place { file, line, ..Place::default() }).into()),
        reason,
    });
    placed.chain(unplaced.into_iter().map(|reason| Skipped { spot: None, reason })).collect()
}

impl Outcome {
    pub fn new(
        program: &Program<'_>,
        findings: Vec<Diagnostic>,
        Report { summary, input_errors }: &Report,
        timeline: Timeline,
    ) -> Self {
        let problem = |InputError { place, message, help }: &InputError| Problem {
            spot: place.as_ref().map(Spot::from),
            message: message.clone(),
            help: help.clone(),
        };
        let notes = program.chip_conflict().into_iter().chain(render::unchecked("", summary));
        Self {
            language: language::name_of(program.language),
            findings: findings.into_iter().map(|it| Finding::new(it, program.sources)).collect(),
            problems: input_errors.iter().map(problem).collect(),
            calls: summary.calls,
            errors: summary.errors,
            warnings: summary.warnings,
            skipped: skipped(summary),
            notes: notes.collect(),
            timeline,
        }
    }
}
