//! What is alive after a call, and what the call changed.

use std::collections::{HashMap, HashSet};

use aclguard_core::Site;
use aclguard_core::internal::{self, Tone};
use serde::Serialize;

/// The most rows that are kept for one kind of object.
const MOST_ROWS: usize = 60;

#[derive(Debug, Serialize)]
pub struct Section {
    pub title: &'static str,
    pub rows: Vec<Row>,
    /// How many are alive, which may be more than there are rows.
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Row {
    pub name: String,
    /// The call that created it, or that put it in this state.
    pub call: Option<usize>,
    pub status: &'static str,
    pub mood: &'static str,
    pub details: Vec<String>,
    pub change: Option<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// The call created it or changed it.
    Changed,
    /// The call ended it. The row tells how it was before.
    Removed,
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
            Row { name, call: site.and_then(&call_at), status, mood, details, change: None }
        };
        let internal::Section { title, rows, more } = section;
        Self { title, count: rows.len() + more, rows: rows.into_iter().map(row).collect() }
    }
}

/// The state to show after a call, given all that is alive before and after it.
pub(super) fn shown(before: &[Section], after: &[Section]) -> Vec<Section> {
    fn rows_of<'a>(state: &'a [Section], title: &str) -> &'a [Row] {
        state.iter().find(|it| it.title == title).map_or(&[], |it| &it.rows)
    }
    let mut titles: Vec<_> = after.iter().map(|it| it.title).collect();
    // A kind whose last object has gone keeps its place for this call.
    for (index, Section { title, .. }) in before.iter().enumerate() {
        if !titles.contains(title) {
            titles.insert(index.min(titles.len()), title);
        }
    }
    let section = |title| {
        let (before, after) = (rows_of(before, title), rows_of(after, title));
        Section { title, rows: compared(before, after), count: after.len() }
    };
    titles.into_iter().map(section).collect()
}

/// At most [`MOST_ROWS`] rows: those that changed, and then the newest.
fn compared(before: &[Row], after: &[Row]) -> Vec<Row> {
    let [old, new] = [before, after].map(HashSet::<_>::from_iter);
    let change = |row| (!old.contains(row)).then_some(Change::Changed);
    let mut rows: Vec<_> = after.iter().map(|row| (row, change(row))).collect();
    // A row that differs has changed if a new one has its name, and has gone otherwise.
    let mut successors = HashMap::<&str, usize>::new();
    for (row, _) in rows.iter().filter(|(_, change)| change.is_some()) {
        *successors.entry(&row.name).or_default() += 1;
    }
    for (index, row) in before.iter().enumerate().filter(|(_, row)| !new.contains(row)) {
        match successors.get_mut(&*row.name) {
            Some(count @ 1..) => *count -= 1,
            _ => rows.insert(index.min(rows.len()), (row, Some(Change::Removed))),
        }
    }
    let mut kept: Vec<_> = (0..rows.len()).rev().collect();
    kept.sort_by_key(|&index| rows[index].1.is_none());
    kept.truncate(MOST_ROWS);
    kept.sort_unstable();
    kept.into_iter().map(|index| Row { change: rows[index].1, ..rows[index].0.clone() }).collect()
}
