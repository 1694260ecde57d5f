//! The lines that close a file's report.

use aclguard_checker::words::{counted, printable};
use aclguard_checker::{Report, Summary};

const MOST_HANDLES: usize = Summary::MOST_UNKNOWN_HANDLES / 5;

pub fn summary(file: &str, Report { summary, input_errors }: &Report) -> String {
    let Summary { calls, errors, warnings, allowed, in_baseline, .. } = *summary;
    let mut counts = vec![counted(errors, "error"), counted(warnings, "warning")];
    counts.extend((allowed > 0).then(|| format!("{allowed} allowed")));
    counts.extend((in_baseline > 0).then(|| format!("{in_baseline} in the baseline")));
    let outcome = match (input_errors.is_empty(), calls) {
        (true, 0) if errors == 0 => "no AscendCL call found, so nothing was checked".to_owned(),
        (false, 0) => "not checked".to_owned(),
        (true, _) => format!("{} in {}", counts.join(", "), counted(calls, "call")),
        (false, _) => {
            format!("checking stopped early; {} in {}", counts.join(", "), counted(calls, "call"))
        }
    };
    format!("{}: {outcome}", printable(file))
}

/// A pasted text has no name.
fn before_line(file: &str) -> String {
    if file.is_empty() { "line ".to_owned() } else { format!("{}:", printable(file)) }
}

/// What the absence of findings does not cover.
pub fn unchecked(file: &str, summary: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(coverage) = &summary.coverage {
        let sites = counted(coverage.total() as u64, "call site");
        notes.push(format!("reached {} of {sites} ({}%)", coverage.reached, coverage.percent()));
        for places in coverage.missed.chunk_by(|one, next| one.file == next.file) {
            let mut lines: Vec<_> = places.iter().map(|place| place.line.to_string()).collect();
            lines.dedup();
            notes.push(format!(
                "not reached: {}{}",
                before_line(places[0].file_or(file)),
                lines.join(", ")
            ));
        }
    }
    if !summary.unmodelled.is_empty() {
        let calls = counted(summary.unmodelled.total(), "call");
        notes.push(format!("{calls} not modelled: {}", summary.unmodelled.names()));
    }
    if summary.with_unknowns > 0 {
        let calls = counted(summary.with_unknowns, "call");
        notes.push(format!("{calls} with an unknown value or file, on which nothing is reported"));
    }
    for (own, line, name) in summary.unknown_handles.iter().take(MOST_HANDLES) {
        notes.push(format!(
            "unknown handle at {}{line}: {name}",
            before_line(own.as_deref().unwrap_or(file))
        ));
    }
    if summary.unknown_handles.len() > MOST_HANDLES {
        notes.push("more handles are unknown".to_owned());
    }
    notes.extend(summary.notes.iter().map(|note| printable(note)));
    notes
}
