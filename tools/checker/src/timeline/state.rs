//! What is alive after a call.

use aclguard_core::Site;
use aclguard_core::internal::{self, Tone};
use serde::Serialize;

/// The most rows that are kept for one kind of object.
pub(super) const MOST_ROWS: usize = 60;

#[derive(Debug, Serialize)]
pub struct Section {
    pub title: &'static str,
    pub rows: Vec<Row>,
    /// How many rows were left out.
    pub more: usize,
}

#[derive(Debug, Serialize)]
pub struct Row {
    pub name: String,
    /// The call that created it, or that put it in this state.
    pub call: Option<usize>,
    pub status: &'static str,
    pub mood: &'static str,
    pub details: Vec<String>,
}

impl Section {
    pub(super) fn new(section: internal::Section, call_at: impl Fn(Site) -> Option<usize>) -> Self {
        let row = |internal::Row { name, site, status, tone, details }| {
            let mood = match tone {
                Tone::Quiet => "quiet",
                Tone::Busy => "busy",
                Tone::Recording => "recording",
                Tone::Troubled => "troubled",
            };
            Row { name, call: site.and_then(&call_at), status, mood, details }
        };
        let internal::Section { title, rows, more } = section;
        Self { title, rows: rows.into_iter().map(row).collect(), more }
    }
}
