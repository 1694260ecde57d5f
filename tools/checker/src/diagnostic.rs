//! What a check yields.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use aclguard_core::{Rule, Severity};
use aclguard_hal::AclCode;

/// A stretch of one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file's name, or `None` for the input itself.
    pub file: Option<Arc<str>>,
    /// Lines count from 1. It is 0 in a binary with no debug information.
    pub line: usize,
    /// The line, or nothing if it cannot be shown.
    pub text: String,
    /// The bytes of `text` that the place covers.
    pub span: Range<usize>,
}

impl Place {
    /// The name of its file, given that of the input.
    pub fn file_or<'a>(&'a self, input: &'a str) -> &'a str {
        self.file.as_deref().unwrap_or(input)
    }

    /// The place in words, such as `main.c:12`.
    pub fn file_and_line(&self, input: &str) -> String {
        let file = self.file_or(input);
        if self.line == 0 { file.to_owned() } else { format!("{file}:{}", self.line) }
    }

    /// The column in characters, counted from 1.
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

/// A place in the program that led to a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    /// The function that is called there. `None` for a load or a store of the CPU.
    pub function: Option<String>,
    pub place: Place,
}

/// A finding in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub rule: Rule,
    pub code: Option<AclCode>,
    pub place: Place,
    pub message: String,
    /// The words that are printed under the call. They may be empty.
    pub label: String,
    /// What the vendor's runtime does.
    pub note: Option<String>,
    pub help: String,
    pub related: Vec<(Place, String)>,
    /// The calls that led to `place`, innermost first.
    pub callers: Vec<Caller>,
    /// In a running program: the function that made the call, if it has a name.
    pub function: Option<String>,
    /// In a running program: how often the same calls drew it, once that is known.
    pub count: Option<u64>,
}

impl Diagnostic {
    pub fn severity(&self) -> Severity {
        self.rule.severity()
    }

    /// The related places and then the callers, for formats that have one list.
    pub fn other_places(&self) -> impl Iterator<Item = (&Place, String)> {
        let callers = self.callers.iter().map(|Caller { function, place }| {
            let note = match function {
                Some(function) => format!("`{function}` was called from here"),
                None => "the CPU made the access here".to_owned(),
            };
            (place, note)
        });
        self.related.iter().map(|(place, note)| (place, note.clone())).chain(callers)
    }
}

/// Why the input could not be read or parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// This is `None` if the error concerns the file as a whole.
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
    pub unmodelled: Tally,
    /// What a reader assumed or skipped, in words.
    pub notes: Vec<String>,
}

impl Summary {
    /// Adds the counts of another run of the same input.
    pub fn add(&mut self, run: &Self) {
        self.calls += run.calls;
        self.errors += run.errors;
        self.warnings += run.warnings;
        self.allowed += run.allowed;
        self.with_unknowns += run.with_unknowns;
        self.unmodelled.add(&run.unmodelled);
    }
}

/// How often each name came up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<String, u64>);

impl Tally {
    /// This keeps the tally small, whatever the input holds.
    const MOST_NAMES: usize = 1024;
    const MOST_SHOWN: usize = 5;

    pub fn count(&mut self, name: &str, times: u64) {
        if let Some(count) = self.0.get_mut(name) {
            *count += times;
        } else {
            let name = if self.0.len() < Self::MOST_NAMES { name } else { "others" };
            *self.0.entry(name.to_owned()).or_default() += times;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn add(&mut self, other: &Self) {
        for (name, count) in &other.0 {
            self.count(name, *count);
        }
    }

    /// The first few names.
    pub fn names(&self) -> String {
        let mut names: Vec<_> = self.0.keys().take(Self::MOST_SHOWN).cloned().collect();
        let more = self.0.len() - names.len();
        names.extend((more > 0).then(|| format!("and {more} more")));
        names.join(", ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub summary: Summary,
    /// Checking stops at the first of these; the rest are further mistakes in the text.
    pub input_errors: Vec<InputError>,
}
