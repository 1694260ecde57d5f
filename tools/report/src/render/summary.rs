//! The lines that close a file's report.

use aclguard_checker::words::{counted, printable};
use aclguard_checker::{Report, Summary};

pub fn summary(file: &str, Report { summary, input_errors }: &Report) -> String {
    let Summary { calls, errors, warnings, allowed, .. } = *summary;
    let mut counts = vec![counted(errors, "error"), counted(warnings, "warning")];
    counts.extend((allowed > 0).then(|| format!("{allowed} allowed")));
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

/// What the absence of findings does not cover.
pub fn unchecked(summary: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    if !summary.unmodelled.is_empty() {
        let calls = counted(summary.unmodelled.total(), "call");
        notes.push(format!("{calls} not modelled: {}", summary.unmodelled.names()));
    }
    if summary.with_unknowns > 0 {
        let calls = counted(summary.with_unknowns, "call");
        notes.push(format!("{calls} with an unknown value or file, on which nothing is reported"));
    }
    notes.extend(summary.notes.iter().map(|note| printable(note)));
    notes
}
