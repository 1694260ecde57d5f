//! What the validator shows of its work, for a timeline and for stepping through a program.
//!
//! Nothing here takes part in a verdict.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use super::Validator;
use super::runtime::{self, Grouping, Stream};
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
    pub tone: Tone,
    pub details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Quiet,
    Busy,
    Recording,
    Troubled,
}

/// A description of the state, to which each area adds its sections.
pub(super) struct Report<'a> {
    pub words: Words<'a>,
    /// How many rows a section may have.
    pub most: usize,
    pub sections: Vec<Section>,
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

    pub fn row(self, object: Object, status: (&'static str, Tone)) -> Row {
        Row::new(self.object(object), Some(object.created), status)
    }
}

impl Row {
    pub(super) fn new(
        name: impl fmt::Display,
        site: Option<Site>,
        (status, tone): (&'static str, Tone),
    ) -> Self {
        Self { name: name.to_string(), site, status, tone, details: Vec::new() }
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
        let mut report = Report { words: Words(names), most, sections: Vec::new() };
        runtime::inspect::describe(self, &mut report);
        self.lend_each(&mut |area, base| area.describe(base, &mut report));
        report.sections.retain(|section| !section.rows.is_empty());
        report.sections
    }

    /// The captures, task groups and updates that streams are in.
    pub fn open_scopes(&self) -> Vec<OpenScope> {
        let of_stream = |stream: &Stream| {
            let group = match stream.grouping {
                Grouping::None => None,
                Grouping::Recording { since, .. } => Some((ScopeKind::Group, since)),
                Grouping::Updating { since, .. } => Some((ScopeKind::Update, since)),
            };
            let capture = stream.track.map(|it| (ScopeKind::Capture, it.since));
            let stream = self.order.lane_object(stream.lane);
            capture.into_iter().chain(group).map(move |(kind, since)| OpenScope {
                stream,
                kind,
                since,
            })
        };
        self.streams.values().flat_map(of_stream).collect()
    }
}
