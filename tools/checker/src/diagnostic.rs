//! What a check yields.

use std::collections::{BTreeMap, BTreeSet};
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
    /// The rule's, or a warning if the finding rests on what code out of sight may do.
    pub severity: Severity,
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
    /// The variables of the streams that it names.
    pub streams: Vec<String>,
    pub fix: Option<Fix>,
}

/// Lines whose insertion ends a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fix {
    pub title: String,
    /// The line that they go before, which may be the one after the last.
    pub before: Place,
    pub lines: Vec<String>,
}

impl Diagnostic {
    /// One with no more than a message and a help.
    pub fn new(rule: Rule, place: Place, message: String, help: String) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            code: None,
            place,
            message,
            label: String::new(),
            note: None,
            help,
            related: Vec::new(),
            callers: Vec::new(),
            function: None,
            count: None,
            streams: Vec::new(),
            fix: None,
        }
    }

    /// Changes each of its sentences.
    pub fn reword(&mut self, change: impl Fn(&str) -> String) {
        let own = [&mut self.message, &mut self.label, &mut self.help].into_iter();
        let related = self.related.iter_mut().map(|(_, note)| note);
        own.chain(&mut self.note).chain(related).for_each(|text| *text = change(text));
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
    /// Findings that the baseline lists.
    pub in_baseline: u64,
    /// Calls with an argument or a file that we could not see.
    pub with_unknowns: u64,
    /// The handles among those arguments in words, by file and line.
    pub unknown_handles: BTreeSet<(Option<Arc<str>>, usize, String)>,
    /// Only source code has it.
    pub coverage: Option<Coverage>,
    /// Calls of functions whose meaning we do not know, by name.
    pub unmodelled: Tally,
    /// What a reader assumed or skipped, in words.
    pub notes: Vec<String>,
    /// The first few places that were reached but not checked in full: the file, the line and why.
    /// The line is 0 if there is none.
    pub skipped: BTreeSet<(Option<Arc<str>>, usize, String)>,
}

/// How many of the AscendCL calls in a program's text lie on a path that was followed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub reached: usize,
    pub missed: Vec<Place>,
}

impl Coverage {
    pub fn total(&self) -> usize {
        self.reached + self.missed.len()
    }

    /// It is rounded down, so that only all of them are 100.
    pub fn percent(&self) -> usize {
        (100 * self.reached).checked_div(self.total()).unwrap_or(100)
    }
}

impl Summary {
    /// This keeps the summary small, whatever the input holds.
    pub const MOST_UNKNOWN_HANDLES: usize = 100;
    pub const MOST_SKIPPED: usize = 100;

    pub fn count_of(&mut self, severity: Severity) -> &mut u64 {
        if severity == Severity::Error { &mut self.errors } else { &mut self.warnings }
    }

    pub fn note_unknown_handle(&mut self, place: &Place, words: impl FnOnce() -> String) {
        if self.unknown_handles.len() < Self::MOST_UNKNOWN_HANDLES {
            self.unknown_handles.insert((place.file.clone(), place.line, words()));
        }
    }

    pub fn note_skipped(&mut self, place: &Place, reason: &str) {
        if self.skipped.len() < Self::MOST_SKIPPED {
            self.skipped.insert((place.file.clone(), place.line, reason.to_owned()));
        }
    }

    /// Adds what another run of the same input skipped.
    pub fn add_skipped(&mut self, run: &Self) {
        let room = Self::MOST_SKIPPED.saturating_sub(self.skipped.len());
        self.skipped.extend(run.skipped.iter().take(room).cloned());
    }

    /// Adds what another run of the same input called.
    pub fn add_calls(&mut self, run: Self) {
        self.add_skipped(&run);
        self.calls += run.calls;
        self.with_unknowns += run.with_unknowns;
        self.unmodelled.add(&run.unmodelled);
        let room = Self::MOST_UNKNOWN_HANDLES.saturating_sub(self.unknown_handles.len());
        self.unknown_handles.extend(run.unknown_handles.into_iter().take(room));
    }
}

/// How often each name came up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<String, u64>);

impl Tally {
    /// This keeps the tally small, whatever the input holds.
    const MOST_NAMES: usize = 1024;
    const MOST_SHOWN: usize = 5;
    const OTHERS: &str = "others";

    pub fn count(&mut self, name: &str, times: u64) {
        if let Some(count) = self.0.get_mut(name) {
            *count += times;
        } else {
            let name = if self.0.len() < Self::MOST_NAMES { name } else { Self::OTHERS };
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
        let known = self.0.keys().filter(|name| *name != Self::OTHERS);
        let mut names: Vec<_> = known.take(Self::MOST_SHOWN).cloned().collect();
        let more = self.0.len() - names.len();
        let at_least = if self.0.contains_key(Self::OTHERS) { "at least " } else { "" };
        names.extend((more > 0).then(|| format!("and {at_least}{more} more")));
        names.join(", ")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub summary: Summary,
    /// Checking stops at the first of these; the rest are further mistakes in the text.
    pub input_errors: Vec<InputError>,
}
