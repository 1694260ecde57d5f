//! The lines that a finding may still point at, and the words for what was created on them.

use std::collections::{HashMap, HashSet};
use std::fmt;

use aclguard_core::internal::{Names, Object, Validator};
use aclguard_core::{Finding, Site};

use crate::{Diagnostic, Place};

const FEWEST_TO_FORGET: usize = 4096;

struct Source {
    place: Place,
    /// The variable that received the call's handle or address.
    name: Option<String>,
}

#[derive(Default)]
pub struct Sources {
    lines: HashMap<usize, Source>,
    forget_at: usize,
}

fn line_of(site: Site) -> usize {
    if let Site::Token(line) = site { line } else { 0 }
}

impl Sources {
    pub fn remember(&mut self, place: Place, name: Option<&str>) {
        self.lines.insert(place.line, Source { place, name: name.map(str::to_owned) });
    }

    /// Drops the lines that nothing refers to, once their number has doubled. This is what lets a
    /// trace of any length be read from a pipe in bounded memory.
    pub fn forget_unused(
        &mut self,
        validator: &Validator<'_>,
        open: impl Iterator<Item = usize>,
        eagerly: bool,
    ) {
        if !eagerly && self.lines.len() < self.forget_at.max(FEWEST_TO_FORGET) {
            return;
        }
        let mut used: HashSet<usize> = open.collect();
        let mut visited = 0;
        validator.visit_sites(&mut |site| {
            visited += 1;
            used.insert(line_of(site));
        });
        self.lines.retain(|line, _| used.contains(line));
        self.forget_at = self.lines.len() + self.lines.len().max(visited / 4);
    }

    fn place(&self, site: Site) -> Place {
        let line = line_of(site);
        self.lines
            .get(&line)
            .map_or(Place { line, ..Place::default() }, |source| source.place.clone())
    }

    pub fn describe(&self, finding: &Finding) -> Diagnostic {
        let text = finding.text(self);
        Diagnostic {
            rule: finding.rule(),
            code: finding.code(),
            place: self.place(finding.site()),
            message: text.message().to_string(),
            label: text.label().to_string(),
            note: text.note().map(|note| note.to_string()),
            help: text.help().to_string(),
            related: text
                .related()
                .map(|(site, note)| (self.place(site), note.to_string()))
                .collect(),
        }
    }
}

impl Names for Sources {
    fn object(&self, Object { kind, created }: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines.get(&line_of(created)).and_then(|source| source.name.as_ref()) {
            _ if kind.is_implicit() => write!(f, "the {}", kind.noun()),
            Some(name) => write!(f, "`{name}`"),
            None => write!(f, "the {} of line {}", kind.noun(), line_of(created)),
        }
    }

    fn site(&self, site: Site, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", line_of(site))
    }
}
