//! What is known of one failure.

use std::collections::BTreeSet;

use aclguard_core::Rule;

use super::calls::{Call, Library, Naming};
use super::clock::Time;
use super::scan::{Detail, Mention};
use super::unspaced::Quote;
use crate::explain::code::Code;

const MOST_PROCESSES: usize = 4096;
/// A failure and its report are not further apart than this.
pub const NEARBY_SECONDS: i64 = 10;
/// The most lines from a headline, or from a program's report, to a line that belongs to it.
pub const NEARBY_LINES: usize = 60;

/// Where, when and by whom a failure is told.
#[derive(Clone, Default)]
pub struct Sightings {
    /// The report that first tells of it, then its place there: the program's own line is printed
    /// before the text of `aclGetRecentErrMsg`, but is the newest.
    pub order: (usize, bool, usize),
    /// The first and the last.
    pub lines: (usize, usize),
    pub processes: BTreeSet<u64>,
    pub thread: Option<u64>,
    /// The first and the last time at which CANN wrote of it.
    pub written: Option<(Time, Time)>,
    pub printed: Option<Time>,
    /// The program reported it, so it did not go unnoticed.
    pub is_raised: bool,
    pub is_recent_error: bool,
    /// A library of CANN met it, in a call of its own.
    pub is_of_library: bool,
    pub is_about_media: bool,
}

impl Sightings {
    pub fn add(&mut self, other: Self) {
        self.order = self.order.min(other.order);
        self.lines = (self.lines.0.min(other.lines.0), self.lines.1.max(other.lines.1));
        if self.processes.len() < MOST_PROCESSES {
            self.processes.extend(other.processes);
        }
        self.thread = self.thread.or(other.thread);
        self.written = match (self.written, other.written) {
            (Some(one), Some(other)) => Some((one.0.min(other.0), one.1.max(other.1))),
            (one, other) => one.or(other),
        };
        self.printed = self.printed.or(other.printed);
        self.is_raised |= other.is_raised;
        self.is_recent_error |= other.is_recent_error;
        self.is_about_media |= other.is_about_media;
        self.is_of_library |= other.is_of_library;
    }

    pub fn span(&self) -> Option<(Time, Time)> {
        self.written.or(self.printed.map(|time| (time, time)))
    }

    pub fn may_share_process(&self, other: &Self) -> bool {
        self.processes.is_empty()
            || other.processes.is_empty()
            || !self.processes.is_disjoint(&other.processes)
    }

    pub fn may_share_thread(&self, other: &Self) -> bool {
        self.may_share_process(other) && self.thread.zip(other.thread).is_none_or(|(a, b)| a == b)
    }

    pub fn is_near(&self, other: &Self) -> bool {
        let is_close = match self.span().zip(other.span()) {
            Some((one, other)) => {
                one.0.seconds_since(other.1).max(other.0.seconds_since(one.1)) <= NEARBY_SECONDS
            }
            None => {
                self.lines.0 < other.lines.1 + NEARBY_LINES
                    && other.lines.0 < self.lines.1 + NEARBY_LINES
            }
        };
        is_close && self.may_share_process(other)
    }
}

#[derive(Clone)]
pub struct Record {
    /// The most telling code.
    pub code: Option<Code>,
    pub is_inferred: bool,
    /// The vaguer code that the program got in its place.
    pub reported_as: Option<Code>,
    /// The line that gives the code, if it arose inside the call and may not be its result.
    pub inner_line: Option<usize>,
    pub call: Option<Call>,
    pub naming: Naming,
    pub message_id: Option<String>,
    pub quote: Quote,
    pub details: Vec<Detail>,
    pub seen: Sightings,
}

impl Record {
    pub fn new(mention: Mention, message_id: Option<String>, seen: Sightings) -> Self {
        let Mention { code, is_inferred, call, naming, detail, quote } = mention;
        let (reported_as, inner_line, details) = (None, None, Vec::from_iter(detail));
        Self {
            code,
            is_inferred,
            reported_as,
            inner_line,
            call,
            naming,
            message_id,
            quote,
            details,
            seen,
        }
    }

    /// Whether a mention says nothing new.
    pub fn repeats(&self, mention: &Mention, is_raised: bool) -> bool {
        (self.code, self.naming, self.seen.is_raised) == (mention.code, mention.naming, is_raised)
            && self.call == mention.call
            && self.details.first().map(|it| (it.rules, &it.message_id))
                == mention.detail.as_ref().map(|it| (it.rules, &it.message_id))
    }

    /// The code that the call returned, as far as the log tells.
    pub fn result(&self) -> Option<Code> {
        self.reported_as.or(self.code)
    }

    pub fn is_noise(&self) -> bool {
        self.call.as_ref().is_some_and(Call::fetches_messages)
    }

    pub fn is_fault(&self) -> bool {
        self.code.is_some_and(Code::is_device_fault)
    }

    pub fn is_load(&self) -> bool {
        let is_of_load = |rule: Rule| rule.name().starts_with("load-");
        let only_loads = |code: Code| matches!(code.number(), 145002 | 145006);
        match &self.call {
            Some(call) => call.loads_model(),
            None => self.rules().any(is_of_load) || self.code.is_some_and(only_loads),
        }
    }

    pub fn is_bad_model_id(&self) -> bool {
        self.code.is_some_and(Code::is_bad_model_id)
            || self.rules().any(|rule| rule == Rule::ModelIdInvalid)
    }

    /// The rules that the log's own words point to.
    pub fn rules(&self) -> impl Iterator<Item = Rule> {
        self.details.iter().flat_map(|detail| detail.rules).copied()
    }

    /// The library that the program called, as far as the log tells.
    pub fn library(&self) -> Option<Library> {
        let of_call = self.call.as_ref().map(Call::library);
        let of_details = || self.details.iter().find_map(|detail| detail.library);
        of_call.or_else(|| self.result()?.library()).or_else(of_details)
    }

    /// How likely its call is the one that the program made.
    fn directness(&self) -> Option<(bool, bool, Naming, bool)> {
        let call = self.call.as_ref()?;
        let is_own_word = self.seen.is_raised && self.naming == Naming::Named;
        let is_known = matches!(call, Call::Known(_));
        Some((call.library() != Library::Runtime, is_own_word, self.naming, is_known))
    }

    /// Takes in another record of the same failure, which may tell of it from further inside.
    pub fn absorb(&mut self, inner: Self) {
        let is_same_call = matches!((&self.call, &inner.call), (Some(a), Some(b)) if a.may_be(b));
        let is_deeper = self.call.is_some() && inner.call.is_some() && !is_same_call;
        let takes_call = inner.directness() > self.directness();
        let is_same_level = self.code == inner.code && !is_deeper;
        let takes_quote =
            if is_same_level { inner.quote.line < self.quote.line } else { takes_call };
        self.absorb_code(&inner, is_same_call);
        if takes_quote {
            self.quote = inner.quote;
        }
        if takes_call {
            (self.call, self.naming) = (inner.call, inner.naming);
        }
        self.message_id = inner.message_id.or(self.message_id.take());
        self.details.extend(inner.details);
        self.seen.add(inner.seen);
    }

    fn absorb_code(&mut self, inner: &Self, is_same_call: bool) {
        let Some(code) = inner.code else { return };
        let inner_line = inner.inner_line.or(Some(inner.quote.line));
        match self.result() {
            None => {
                (self.code, self.is_inferred) = (inner.code, inner.is_inferred);
                self.reported_as = inner.reported_as;
                self.inner_line = if is_same_call { inner.inner_line } else { inner_line };
            }
            Some(_) if self.code == inner.code => {
                self.is_inferred &= inner.is_inferred;
                self.reported_as = self.reported_as.or(inner.reported_as);
                if self.reported_as.is_some() {
                    self.inner_line = self.inner_line.or(inner.inner_line);
                }
            }
            Some(result) if code.is_generic() => {
                if inner.seen.is_raised && !result.is_generic() {
                    self.reported_as = inner.code;
                }
            }
            Some(result) => {
                if result.may_stand_for(code) && !self.is_fault() {
                    (self.code, self.is_inferred) = (inner.code, inner.is_inferred);
                    (self.reported_as, self.inner_line) = (Some(result), inner_line);
                }
            }
        }
    }
}
