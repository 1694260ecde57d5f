//! The findings that are believed, each shown once unless the user has allowed it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use aclguard_checker::allow::Allowances;
use aclguard_checker::shown::{MOST_PATHS, Shown};
use aclguard_checker::{Diagnostic, Files, Options, Summary};

pub struct Verdict<'a> {
    pub options: &'a Options,
    pub files: &'a dyn Files,
    emit: &'a mut dyn FnMut(Diagnostic),
    pub allowances: Allowances,
    shown: Shown,
    pub has_left_out_paths: bool,
    pub summary: Summary,
}

impl<'a> Verdict<'a> {
    pub fn new(
        options: &'a Options,
        files: &'a dyn Files,
        emit: &'a mut dyn FnMut(Diagnostic),
    ) -> Self {
        let (allowances, shown, summary) = Default::default();
        Self { options, files, emit, allowances, shown, has_left_out_paths: false, summary }
    }

    /// Returns whether the user gets to see it, now or earlier.
    pub fn add(&mut self, finding: Diagnostic) -> bool {
        let is_allowed =
            self.allowances.allows(&finding) || self.options.allowed.contains(&finding.rule);
        let callers = BuildHasherDefault::<DefaultHasher>::default().hash_one(&finding.callers);
        if self.shown.admit(finding.rule, &finding.place, Some(callers)) {
            if is_allowed {
                self.summary.allowed += 1;
            } else {
                *self.summary.count_of(finding.severity) += 1;
                (self.emit)(finding);
            }
        }
        !is_allowed
    }

    pub fn end(mut self) -> Summary {
        if self.has_left_out_paths || self.shown.has_left_out_paths {
            let note =
                format!("showed a finding for only the first {MOST_PATHS} paths that lead to it");
            self.summary.notes.push(note);
        }
        self.summary
    }
}
