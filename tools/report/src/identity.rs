//! What a finding is known by from one check to the next, though its lines move.

use aclguard_checker::{Diagnostic, Place};
use crc::{CRC_64_XZ, Crc};
use serde::{Deserialize, Serialize};

/// Baselines store these, so the way in which they are made must not change.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    pub file: String,
    pub rule: String,
    /// The line's code, without blanks or a comment.
    pub code: String,
    /// The same for the calls that led there, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<String>,
}

fn code(Place { text, span, .. }: &Place) -> String {
    let after = text.get(span.end..).unwrap_or_default();
    let comment = ["//", "/*", "#"].iter().filter_map(|start| after.find(start)).min();
    text[..comment.map_or(text.len(), |at| span.end + at)].split_whitespace().collect()
}

impl Identity {
    pub fn of(input: &str, finding: &Diagnostic) -> Self {
        let (place, file) = (&finding.place, finding.place.file_or(input));
        // With no debug information the file is a binary and an offset, which each build changes.
        let file = if place.line == 0 {
            file.rsplit_once('+').map_or(file, |(binary, _)| binary)
        } else {
            file
        };
        let own = if place.text.is_empty() {
            finding.function.clone().unwrap_or_default()
        } else {
            code(place)
        };
        let callers = finding.callers.iter().map(|it| code(&it.place)).filter(|it| !it.is_empty());
        Self {
            file: file.to_owned(),
            rule: finding.rule.name().to_owned(),
            code: own,
            callers: callers.collect(),
        }
    }

    /// It leaves out the file's folder, which depends on where the command was run.
    pub fn hash(&self) -> u64 {
        static CRC: Crc<u64> = Crc::<u64>::new(&CRC_64_XZ);
        let name = self.file.rsplit(['/', '\\']).next().unwrap_or_default();
        CRC.checksum([name, &self.rule, &self.code, &self.callers.join("\n")].join("\n").as_bytes())
    }
}
