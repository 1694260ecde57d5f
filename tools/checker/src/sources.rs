//! The calls that a finding may still point at, and the words for what they created.

use std::cell::RefCell;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use aclguard_core::internal::{self, Names, Object, ObjectKind, Validator};
use aclguard_core::{Finding, Rule, Severity, Site};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::words::replace_words;
use crate::{Caller, Diagnostic, Place};

const FEWEST_TO_FORGET: usize = 4096;
/// A forgotten call keeps this much room for the text of a later one.
const SPARE_TEXT: usize = 256;
/// Stands for an unknown size, so that its multiples compare. It is larger than any known one beside it.
pub const UNIT: u64 = 1 << 33;

/// A call site, with what is known of it.
#[derive(Default)]
pub struct Source {
    pub place: Place,
    /// The variable that received the call's handle or address.
    pub name: Option<String>,
    pub callers: Option<Rc<Chain>>,
    pub trust: Trust,
    /// It stands for what a function out of sight may do, so it can draw only a warning.
    pub is_doubtful: bool,
    /// What [`UNIT`] stands for in its sizes: a number times an unknown value of this name.
    pub unit: Option<(u64, String)>,
}

/// The calls that led somewhere, innermost first.
pub struct Chain {
    pub(crate) caller: Caller,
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
    /// The token of each call, in order, and its index in `slots`.
    calls: Vec<(usize, usize)>,
    slots: Vec<Source>,
    /// The slots of forgotten calls. Using them again saves allocating each line's text.
    spare: Vec<usize>,
    forget_at: usize,
}

pub fn token_of(site: Site) -> usize {
    if let Site::Token(token) = site { token } else { 0 }
}

impl Sources {
    /// Remembers a call, of which nothing is known yet.
    #[inline]
    pub fn remember(&mut self, token: usize) -> &mut Source {
        let slot = self.spare.pop().unwrap_or_else(|| {
            self.slots.push(Source::default());
            self.slots.len() - 1
        });
        match self.position(token) {
            Ok(index) => {
                let earlier = std::mem::replace(&mut self.calls[index].1, slot);
                self.slots[earlier].clear();
                self.spare.push(earlier);
            }
            Err(index) => self.calls.insert(index, (token, slot)),
        }
        &mut self.slots[slot]
    }

    #[inline]
    fn position(&self, token: usize) -> Result<usize, usize> {
        match self.calls.last() {
            Some(last) if last.0 < token => Err(self.calls.len()),
            _ => self.calls.binary_search_by_key(&token, |it| it.0),
        }
    }

    fn get_mut(&mut self, token: usize) -> Option<&mut Source> {
        self.position(token).ok().map(|index| &mut self.slots[self.calls[index].1])
    }

    pub fn distrust(&mut self, token: usize, trust: Trust) {
        if let Some(source) = self.get_mut(token) {
            source.trust = source.trust.max(trust);
        }
    }

    pub fn rename(&mut self, token: usize, name: String) {
        if let Some(source) = self.get_mut(token) {
            source.name = Some(name);
        }
    }

    /// Whether the number of calls has doubled since unused ones were last forgotten.
    pub fn have_piled_up(&self) -> bool {
        self.calls.len() >= self.forget_at.max(FEWEST_TO_FORGET)
    }

    /// Drops the calls that nothing refers to. This is what lets a trace of any length be read from
    /// a pipe in bounded memory.
    pub fn forget_unused(&mut self, validator: &Validator<'_>, open: impl Iterator<Item = usize>) {
        let mut used = FxHashSet::with_capacity_and_hasher(self.calls.len(), FxBuildHasher);
        used.extend(open);
        let mut visited = 0;
        validator.visit_sites(&mut |site| {
            visited += 1;
            used.insert(token_of(site));
        });
        self.calls.retain(|&(token, slot)| {
            let is_used = used.contains(&token);
            if !is_used {
                self.slots[slot].clear();
                self.spare.push(slot);
            }
            is_used
        });
        self.forget_at = self.calls.len() + self.calls.len().max(visited / 4);
    }

    pub fn get(&self, site: Site) -> Option<&Source> {
        self.position(token_of(site)).ok().map(|index| &self.slots[self.calls[index].1])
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
        SeenFrom { sources: self, place: &INPUT, objects: RefCell::default() }
    }

    /// Names each object by itself, so that its name does not depend on what else is alive.
    pub fn each_alone(&self) -> impl Names {
        struct Alone<'a>(&'a Sources);
        impl Names for Alone<'_> {
            fn object(&self, object: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.seen_from_input().object(object, f)
            }

            fn site(&self, site: Site, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.seen_from_input().site(site, f)
            }
        }
        Alone(self)
    }

    pub fn describe(&self, finding: &Finding) -> Diagnostic {
        let place = self.place(finding.site());
        let names = SeenFrom { sources: self, place: &place, objects: RefCell::default() };
        let text = finding.text(&names);
        // Two objects with one name are told apart, so all must be known before any is named.
        _ = format!("{}{}{}", text.message(), text.label(), text.help());
        text.related().for_each(|(_, note)| _ = note.to_string());
        let involved =
            || [finding.site()].into_iter().chain(finding.related()).filter_map(|it| self.get(it));
        let is_doubtful = involved().any(|it| it.is_doubtful);
        let streams =
            names.objects.borrow().clone().into_iter().filter(|it| it.kind == ObjectKind::Stream);
        let mut diagnostic = Diagnostic {
            rule: finding.rule(),
            severity: if is_doubtful { Severity::Warning } else { finding.severity() },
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
            callers: self.get(finding.site()).map(Source::all_callers).unwrap_or_default(),
            place: place.clone(),
            function: None,
            count: None,
            streams: streams.filter_map(|it| self.get(it.created)?.name.clone()).collect(),
            fix: None,
        };
        if let Some(unit) = involved().find_map(|it| it.unit.as_ref()) {
            diagnostic
                .reword(|text| replace_words(text, |word| in_units(word.parse().ok()?, unit)));
        }
        if is_doubtful {
            diagnostic.note =
                Some("this is assumed of a function whose body is not in sight".to_owned());
        }
        diagnostic
    }
}

fn in_units(number: u64, (scale, unit): &(u64, String)) -> Option<String> {
    let rest =
        if number.is_multiple_of(UNIT) { String::new() } else { format!(" + {}", number % UNIT) };
    match (number / UNIT).checked_mul(*scale)? {
        0 => None,
        1 => Some(format!("`{unit}{rest}`")),
        times => Some(format!("`{times} * {unit}{rest}`")),
    }
}

impl Source {
    /// Forgets everything, but keeps the room of a short text.
    #[inline]
    fn clear(&mut self) {
        let Self {
            place: Place { file, line, text, span },
            name,
            callers,
            trust,
            is_doubtful,
            unit,
        } = self;
        (*file, *line, *span, *name, *callers, *trust, *is_doubtful, *unit) = Default::default();
        text.clear();
        text.shrink_to(SPARE_TEXT);
    }

    pub(crate) fn all_callers(&self) -> Vec<Caller> {
        let chain = std::iter::successors(self.callers.as_deref(), |chain| chain.outer.as_deref());
        chain.map(|chain| chain.caller.clone()).collect()
    }

    /// Its own place, and then those of its callers.
    fn places(&self) -> impl Iterator<Item = &Place> {
        let callers =
            std::iter::successors(self.callers.as_deref(), |chain| chain.outer.as_deref());
        [&self.place].into_iter().chain(callers.map(|chain| &chain.caller.place))
    }
}

/// Words for a reader who is looking at `place`.
struct SeenFrom<'a> {
    sources: &'a Sources,
    place: &'a Place,
    /// Those that have been named so far.
    objects: RefCell<Vec<Object>>,
}

impl SeenFrom<'_> {
    fn place(&self, Place { file, line, .. }: &Place, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match file.as_ref().filter(|&file| Some(file) != self.place.file.as_ref()) {
            Some(file) => write!(f, "{}:{line}", file.rsplit('/').next().unwrap_or(file)),
            None => write!(f, "line {line}"),
        }
    }

    /// Another object that would get the same words.
    fn namesake(&self, object: Object, own: &Source) -> Option<(Site, &Source)> {
        let objects = self.objects.borrow();
        let others =
            objects.iter().filter(|it| it.kind == object.kind && it.created != object.created);
        let mut others = others.filter_map(|it| Some((it.created, self.sources.get(it.created)?)));
        others.find(|(_, it)| it.name == own.name && (own.name.is_some() || it.place == own.place))
    }
}

impl Names for SeenFrom<'_> {
    fn object(&self, object: Object, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Object { kind, created } = object;
        if kind.is_implicit() {
            return write!(f, "the {}", kind.noun());
        }
        if !self.objects.borrow().contains(&object) {
            self.objects.borrow_mut().push(object);
        }
        let source = self.sources.get(created);
        let name = source.and_then(|it| it.name.as_ref());
        let words = name.map_or_else(|| kind.noun().to_owned(), |name| format!("`{name}`"));
        let Some((own, (other_site, other))) =
            source.and_then(|it| Some((it, self.namesake(object, it)?)))
        else {
            return match name {
                Some(_) => f.write_str(&words),
                None => write!(f, "the {words} of ").and_then(|()| self.site(created, f)),
            };
        };
        let differs =
            |(own, other): &(&Place, &Place)| (&own.file, own.line) != (&other.file, other.line);
        let (order, place) = match own.places().zip(other.places()).find(differs) {
            Some((place, _)) => ("", place),
            None if token_of(created) < token_of(other_site) => ("earlier ", &own.place),
            None => ("later ", &own.place),
        };
        write!(f, "the {order}{words} of ").and_then(|()| self.place(place, f))
    }

    fn site(&self, site: Site, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place(&self.sources.place(site), f)
    }
}
