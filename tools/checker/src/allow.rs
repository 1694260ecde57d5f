//! Comments that allow a rule on one line: `aclguard: allow(race-host, free-in-flight)`.

use std::collections::BTreeMap;
use std::sync::Arc;

use aclguard_core::Rule;

use crate::{Diagnostic, Place, parse_rule};

const START: &str = "aclguard: allow(";
const COMMENT_STARTS: [&str; 3] = ["//", "/*", "#"];

struct Allowance {
    name: String,
    /// Where the name is written.
    place: Place,
    is_used: bool,
}

/// By the file and the line that they apply to.
#[derive(Default)]
pub struct Allowances(BTreeMap<(Option<Arc<str>>, usize), Vec<Allowance>>);

impl Allowances {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn read(&mut self, file: &Option<Arc<str>>, text: &str) {
        self.read_from(file, 1, text);
    }

    /// Reads a part of a file, which starts at the line `first`.
    pub fn read_from(&mut self, file: &Option<Arc<str>>, first: usize, text: &str) {
        if text.contains(START) {
            (first..).zip(text.lines()).for_each(|(line, text)| self.read_line(file, line, text));
        }
    }

    /// A comment with no code before it applies to the next line.
    fn read_line(&mut self, file: &Option<Arc<str>>, line: usize, text: &str) {
        if !text.contains(':') {
            return;
        }
        let Some((before, rest)) = text.split_once(START) else { return };
        let comment = COMMENT_STARTS.iter().filter_map(|start| before.find(start)).min();
        let Some((comment, (list, _))) = comment.zip(rest.split_once(')')) else { return };
        let target = line + usize::from(before[..comment].trim().is_empty());
        let mut start = before.len() + START.len();
        for item in list.split(',').take(Rule::ALL.len()) {
            let (name, at) = (item.trim().to_owned(), start + item.len() - item.trim_start().len());
            let place = Place {
                file: file.clone(),
                line,
                text: text.to_owned(),
                span: at..at + name.len(),
            };
            self.0.entry((file.clone(), target)).or_default().push(Allowance {
                name,
                place,
                is_used: false,
            });
            start += item.len() + 1;
        }
    }

    /// Whether a comment on the finding's line, or on that of a call which led there, allows it.
    pub fn allows(&mut self, finding: &Diagnostic) -> bool {
        let mut is_allowed = false;
        for place in [&finding.place].into_iter().chain(finding.callers.iter().map(|it| &it.place))
        {
            let on_line = self.0.get_mut(&(place.file.clone(), place.line)).into_iter().flatten();
            for allowance in on_line.filter(|it| it.name == finding.rule.name()) {
                (allowance.is_used, is_allowed) = (true, true);
            }
        }
        is_allowed
    }

    /// Takes the comments on a line as needed, since we did not check it.
    pub fn trust(&mut self, place: &Place) {
        let on_line = self.0.get_mut(&(place.file.clone(), place.line)).into_iter().flatten();
        on_line.for_each(|it| it.is_used |= Rule::named(&it.name).is_some());
    }

    /// A warning for each that allowed nothing.
    pub fn unused(&self) -> impl Iterator<Item = Diagnostic> {
        let may_be_unused =
            |all: &[Allowance]| all.iter().any(|it| it.name == Rule::AllowUnused.name());
        let lines = self.0.values().filter(move |all| !may_be_unused(all));
        lines.flatten().filter(|it| !it.is_used).map(|Allowance { name, place, .. }| {
            let (message, help) = match parse_rule(name) {
                Ok(rule) => (
                    format!("nothing here draws `{rule}`"),
                    "remove it from the comment".to_owned(),
                ),
                Err(mistake) => (mistake.message, mistake.help),
            };
            Diagnostic::new(Rule::AllowUnused, place.clone(), message, help)
        })
    }
}
