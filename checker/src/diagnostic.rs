//! What a check yields.

use std::collections::BTreeMap;
use std::ops::Range;

use aclguard_core::{Rule, Severity};
use aclguard_hal::AclCode;

/// A stretch of one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// From 1.
    pub line: usize,
    /// The line, or nothing if it cannot be shown.
    pub text: String,
    /// Bytes of `text`.
    pub span: Range<usize>,
}

impl Place {
    /// In characters, from 1.
    pub fn column(&self) -> usize {
        self.column_at(self.span.start)
    }

    pub fn end_column(&self) -> usize {
        self.column_at(self.span.end)
    }

    fn column_at(&self, byte: usize) -> usize {
        1 + self.text.char_indices().take_while(|(index, _)| *index < byte).count()
    }
}

/// A finding in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub rule: Rule,
    pub code: Option<AclCode>,
    pub place: Place,
    pub message: String,
    /// For under the call; may be empty.
    pub label: String,
    /// What the vendor's runtime does.
    pub note: Option<String>,
    pub help: String,
    pub related: Vec<(Place, String)>,
}

impl Diagnostic {
    pub fn severity(&self) -> Severity {
        self.rule.severity()
    }
}

/// Why the input could not be read or parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// `None` if it concerns the file as a whole.
    pub place: Option<Place>,
    pub message: String,
    pub help: Option<String>,
}

/// What was checked, and what was not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub calls: u64,
    pub errors: u64,
    pub warnings: u64,
    /// Findings of allowed rules.
    pub allowed: u64,
    /// Calls with an argument or a file that we could not see.
    pub with_unknowns: u64,
    /// Calls of functions whose meaning we do not know, by name.
    pub unmodelled: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub summary: Summary,
    /// Checking stops at the first of these; the rest are further mistakes in the text.
    pub input_errors: Vec<InputError>,
}
