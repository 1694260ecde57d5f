//! A program as lanes of calls and tasks, drawn from what the validator reports as it goes.
//!
//! Calls are known by their number, which is also the only measure of time.

pub mod chrome;
mod recording;
mod state;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use recording::{Played, Recording};
use serde::{Serialize, Serializer};
pub use state::{Change, Row, Section};

/// Collects the timeline of every program that is checked with it in its `Options`.
#[derive(Clone, Debug)]
pub struct Recorder {
    timeline: Arc<Mutex<Timeline>>,
    most_calls: usize,
    states: Range<usize>,
}

impl Recorder {
    pub fn new(most_calls: usize) -> Self {
        Self { timeline: Arc::default(), most_calls, states: 0..0 }
    }

    /// Also keeps the state after each of these calls.
    pub fn with_states(self, states: Range<usize>) -> Self {
        Self { states, ..self }
    }

    /// What has been recorded since the last time.
    pub fn take(&self) -> Timeline {
        std::mem::take(&mut self.lock())
    }

    /// Names the program that is played next.
    pub fn name_next_run(&self, name: &str) {
        self.lock().next_run = Some(name.to_owned());
    }

    fn lock(&self) -> MutexGuard<'_, Timeline> {
        self.timeline.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Timeline {
    /// Source with no `main` is played as several programs, one after another.
    pub runs: Vec<Run>,
    pub lanes: Vec<Lane>,
    pub calls: Vec<Call>,
    pub edges: Vec<Edge>,
    pub spans: Vec<Span>,
    pub marks: Vec<Mark>,
    /// The calls past the recorder's limit.
    pub omitted: usize,
    #[serde(skip)]
    pub states: Vec<Vec<Section>>,
    #[serde(skip)]
    next_run: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    /// Its entry point, unless that is `main` or the top level.
    pub name: Option<String>,
    pub first: usize,
}

#[derive(Debug, Serialize)]
pub struct Lane {
    pub name: String,
    pub kind: LaneKind,
    pub run: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LaneKind {
    Thread,
    Stream,
}

#[derive(Debug, Serialize)]
pub struct Call {
    /// The function's name, as the program spells it.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "file_name")]
    pub file: Option<Arc<str>>,
    pub line: usize,
    /// Where its name starts, in UTF-16 units from 0, as a page counts.
    pub from: usize,
    /// The lane of its thread.
    pub lane: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// The code with which it fails, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<i32>,
    /// The call of another thread that let it return.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<usize>,
    /// It never returns. The calls after it are checked as if it had.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hangs: bool,
}

fn file_name<S: Serializer>(file: &Option<Arc<str>>, serializer: S) -> Result<S::Ok, S::Error> {
    file.as_deref().serialize(serializer)
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub lane: usize,
    pub kind: TaskKind,
    pub label: String,
    /// The first few buffers that it uses, in words.
    pub uses: Vec<String>,
    /// It went into a graph, and did not run.
    pub captured: bool,
    /// The call after which it is known to be over.
    pub over: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TaskKind {
    /// A copy or a fill.
    Copy,
    /// A kernel, a model or a replay.
    Compute,
    /// A record, a wait or a reset.
    Signal,
    Callback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Edge {
    pub kind: EdgeKind,
    pub from: usize,
    pub to: usize,
    /// The call that brought it about: a wait may be released long after it was queued.
    pub at: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EdgeKind {
    /// From a record to a stream's wait.
    Event,
    /// From a task to the host's wait for it.
    Sync,
    /// From a callback's launch to its entry.
    Callback,
    /// From a task to a task or a call that nothing orders after it.
    Race,
}

#[derive(Debug, Serialize)]
pub struct Span {
    pub kind: SpanKind,
    pub lane: usize,
    pub from: usize,
    /// The call that ended it, or the last of its run.
    pub to: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SpanKind {
    Capture,
    Group,
    Update,
}

/// A finding.
#[derive(Debug, Serialize)]
pub struct Mark {
    pub call: usize,
    pub rule: &'static str,
    pub severity: String,
    pub message: String,
    /// The earlier calls that it involves.
    pub related: Vec<usize>,
}
