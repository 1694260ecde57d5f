//! The calls that a finding may still point at, and the words for what they created.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use aclguard_core::internal::{self, Names, Object, Validator};
use aclguard_core::{Finding, Rule, Site};

use crate::{Caller, Diagnostic, Place};

const FEWEST_TO_FORGET: usize = 4096;

/// A call site, with what is known of it.
#[derive(Default)]
pub struct Source {
    pub place: Place,
    /// The variable that received the call's handle or address.
    pub name: Option<String>,
    pub callers: Option<Rc<Chain>>,
    pub trust: Trust,
}

/// The calls that led somewhere, innermost first.
pub struct Chain {
    caller: Caller,
    outer: Option<Rc<Chain>>,
    /// A hash of the whole chain.
    pub fingerprint: u64,
}

impl Chain {
    pub fn new(caller: Caller, outer: Option<Rc<Self>>) -> Rc<Self> {
        let path = (&caller, outer.as_ref().map(|outer| outer.fingerprint));
        let fingerprint = BuildHasherDefault::<DefaultHasher>::default().hash_one(path);
        Rc::new(Self { caller, outer, fingerprint })
    }
}

/// Which findings on a call can be believed.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    #[default]
    Full,
    /// It takes an object that code out of our sight made or handled.
    Foreign,
    /// What it created has escaped to code out of our sight.
    Escaped,
    /// The program does not make this call: it stands for what code out of our sight did.
    Assumed,
}

#[derive(Default)]
pub struct Sources {
    /// This is no hash table, since one doubles once it has seen enough removals.
    calls: BTreeMap<usize, Source>,
    forget_at: usize,
}

pub fn token_of(site: Site) -> usize {
    if let Site::Token(token) = site { token } else { 0 }
}

impl Sources {
    pub fn remember(&mut self, token: usize, source: Source) {
        self.calls.insert(token, source);
    }

    pub fn distrust(&mut self, token: usize, trust: Trust) {
        if let Some(source) = self.calls.get_mut(&token) {
            source.trust = source.trust.max(trust);
        }
    }

    /// Drops the calls that nothing refers to, once their number has doubled. This is what lets a
    /// trace of any length be read from a pipe in bounded memory.
    pub fn forget_unused(
        &mut self,
        validator: &Validator<'_>,
        open: impl Iterator<Item = usize>,
        eagerly: bool,
    ) {
        if !eagerly && self.calls.len() < self.forget_at.max(FEWEST_TO_FORGET) {
            return;
        }
        let mut used: HashSet<usize> = open.collect();
        let mut visited = 0;
        validator.visit_sites(&mut |site| {
            visited += 1;
            used.insert(token_of(site));
        });
        self.calls.retain(|token, _| used.contains(token));
        self.forget_at = self.calls.len() + self.calls.len().max(visited / 4);
    }

    pub fn get(&self, site: Site) -> Option<&Source> {
        self.calls.get(&token_of(site))
    }

    fn trust(&self, site: Site) -> Trust {
        self.get(site).map_or(Trust::Full, |source| source.trust)
    }

    pub fn trusts(&self, finding: &Finding) -> bool {
        match self.trust(finding.site()) {
            // A stand-in does not say which allocator the real memory came from.
            _ if matches!(finding.rule(), Rule::DvppMemoryKind | Rule::CpuDeviceMemory)
                && finding.related().any(|site| self.trust(site) == Trust::Assumed) =>
            {
                false
            }
            Trust::Full => true,
            Trust::Foreign => internal::holds_for_foreign_objects(finding.rule()),
            Trust::Escaped | Trust::Assumed => false,
        }
    }

    fn place(&self, site: Site) -> Place {
        let lost = || Place { line: token_of(site), ..Place::default() };
        self.get(site).map_or_else(lost, |source| source.place.clone())
    }

    pub fn seen_from_input(&self) -> impl Names {
        static INPUT: Place = Place { file: None, line: 0, text: String::new(), span: 0..0 };
        SeenFrom { sources: self, place: &INPUT }
    }

    pub fn describe(&self, finding: &Finding) -> Diagnostic {
        let place = self.place(finding.site());
        let names = SeenFrom { sources: self, place: &place };
        let text = finding.text(&names);
        let innermost = self.get(finding.site()).and_then(|source| source.callers.as_deref());
        Diagnostic {
            rule: finding.rule(),
            code: finding.code(),
            message: text.message().to_string(),
            label: text.label().to_string(),
            note: text.note().map(|note| note.to_string()),
            help: text.help().to_string(),
            related: text
                .related()
                .filter(|&(site, _)| self.trust(site) != Trust::Assumed)
                .map(|(site, note)| (self.place(site), note.to_string()))
                .collect(),
            callers: std::iter::successors(innermost, |chain| chain.outer.as_deref())
                .map(|chain| chain.caller.clone())
                .collect(),
            place: place.clone(),
            function: None,
            count: None,
        }
    }
}

/// Words for a reader who is looking at `place`.
struct SeenFrom<'a> {
    sources: &'a Sources,
    place: &'a Place,
}

impl Names for SeenFrom<'_> {
    fn object(&self, Object { kind, created }: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sources.get(created).and_then(|source| source.name.as_ref()) {
            _ if kind.is_implicit() => write!(f, "the {}", kind.noun()),
            Some(name) => write!(f, "`{name}`"),
            None => write!(f, "the {} of ", kind.noun()).and_then(|()| self.site(created, f)),
        }
    }

    fn site(&self, site: Site, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { file, line, .. } = self.sources.place(site);
        match file.filter(|file| Some(file) != self.place.file.as_ref()) {
            Some(file) => write!(f, "{}:{line}", file.rsplit('/').next().unwrap_or(&file)),
            None => write!(f, "line {line}"),
        }
    }
}
