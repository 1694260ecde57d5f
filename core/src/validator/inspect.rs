//! What the validator shows of its work, for a timeline and for stepping through a program.
//!
//! Nothing here takes part in a verdict.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::Validator;
use crate::finding::{Names, Object, Site};
use crate::order::Entry;

/// A stretch of a stream's calls whose tasks do not run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpenScope {
    pub stream: Object,
    pub kind: ScopeKind,
    pub since: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeKind {
    Capture,
    Group,
    Update,
}

/// The live objects of one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub title: &'static str,
    pub rows: Vec<Row>,
    /// How many rows were left out.
    pub more: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub name: String,
    /// The call that created it, or that put it in this state.
    pub site: Option<Site>,
    /// A word or two.
    pub status: &'static str,
    pub mood: Mood,
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    Quiet,
    Busy,
    Recording,
    Troubled,
}

/// The caller's words for objects and sites.
#[derive(Clone, Copy)]
pub(super) struct Words<'a>(&'a dyn Names);

impl<'a> Words<'a> {
    pub fn object(self, object: Object) -> impl fmt::Display + use<'a> {
        fmt::from_fn(move |f| self.0.object(object, f))
    }

    pub fn site(self, site: Site) -> impl fmt::Display + use<'a> {
        fmt::from_fn(move |f| self.0.site(site, f))
    }

    pub fn row(self, object: Object, status: (&'static str, Mood)) -> Row {
        Row::new(self.object(object), Some(object.created), status)
    }
}

impl Row {
    pub(super) fn new(
        name: impl fmt::Display,
        site: Option<Site>,
        (status, mood): (&'static str, Mood),
    ) -> Self {
        Self { name: name.to_string(), site, status, mood, details: Vec::new() }
    }

    pub(super) fn with(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }
}

impl Section {
    /// Describes the last `most` of `items`, which are the newest unless slots were reused.
    pub(super) fn of<T>(
        title: &'static str,
        items: Vec<T>,
        most: usize,
        row: impl FnMut(T) -> Row,
    ) -> Self {
        let more = items.len().saturating_sub(most);
        Self { title, rows: items.into_iter().skip(more).map(row).collect(), more }
    }
}

pub(super) fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    alloc::format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Validator<'_> {
    /// The tasks and edges since the last time. The first time only starts the journal.
    pub fn take_journal(&mut self) -> Vec<Entry> {
        self.order.take_journal()
    }

    /// Everything that is alive, with at most `most` rows of a kind. Empty sections are left out.
    pub fn describe_state(&mut self, names: &dyn Names, most: usize) -> Vec<Section> {
        let words = Words(names);
        let sections = [
            self.describe_runtime(words),
            self.describe_contexts(words, most),
            self.describe_streams(words, most),
            self.describe_events(words, most),
            self.describe_notifies(words, most),
            self.describe_buffers(words, most),
            self.describe_graphs(words, most),
            self.describe_groups(words, most),
            self.describe_models(words, most),
            self.describe_profiler(words),
            self.describe_descriptors(words, most),
        ];
        sections.into_iter().filter(|section| !section.rows.is_empty()).collect()
    }

    fn describe_descriptors(&self, words: Words, most: usize) -> Section {
        Section::of("Other objects", self.descriptors.values().collect(), most, |descriptor| {
            words.row(descriptor.object, ("live", Mood::Quiet)).with([descriptor
                .object
                .kind
                .noun()
                .into()])
        })
    }
}
