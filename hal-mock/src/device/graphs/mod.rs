//! Graphs: tasks that are kept instead of run, and queued again by each replay.
//!
//! As in the vendor's runtime, a graph has a stream of its own, here a *lane*, for each stream that
//! took part in its capture. The scheduler runs lanes like any other stream.

mod branches;
mod built;
mod capture;
mod events;
mod groups;
mod listing;
mod modes;
mod replay;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::branches::Branch;
pub(super) use self::events::EventUse;
use self::groups::Group;
pub(super) use self::groups::Grouping;
pub(crate) use self::listing::Listed;
pub(crate) use self::replay::Replay;
use self::replay::Replaying;
use super::task::Signal;
use super::unknown_handle;
use crate::prelude::*;

#[derive(Default)]
pub(crate) struct Graphs {
    by_handle: BTreeMap<RawGraph, Graph>,
    groups: BTreeMap<RawTaskGroup, Group>,
    open_captures: BTreeSet<RawGraph>,
    thread_modes: PerThread<CaptureMode>,
}

impl Graphs {
    pub fn count(&self) -> usize {
        self.by_handle.len()
    }
}

pub(crate) struct Graph {
    context: RawContext,
    /// The origin's comes first.
    lanes: Vec<Lane>,
    /// In the order of their capture, so a wait comes after its record.
    steps: Vec<Step>,
    groups: Vec<RawTaskGroup>,
    /// `None` once the graph can be launched.
    capture: Option<Capture>,
    /// Raised between replays. There is one set of lanes, so replays take turns.
    idle: Signal,
    replaying: Option<Replaying>,
    /// The latest launch on each stream.
    launches: BTreeMap<RawStream, Mark>,
    pub name: String,
}

impl Graph {
    fn new(context: RawContext, capture: Option<Capture>) -> Self {
        let (lanes, steps, groups, idle, launches, name) = Default::default();
        let graph =
            Self { context, lanes, steps, groups, capture, idle, replaying: None, launches, name };
        graph.idle.raise(std::time::Duration::ZERO);
        graph
    }
}

#[derive(Clone, Copy)]
struct Lane {
    handle: RawStream,
    /// The caller's stream whose tasks it holds.
    captured: RawStream,
    /// A replay starts it. Any other lane waits to be activated.
    is_head: bool,
}

struct Step {
    lane: RawStream,
    action: Action,
}

enum Action {
    Run(Task),
    Record {
        awaited: bool,
    },
    /// For the step with this index.
    Wait(usize),
    RecordExternal(RawEvent),
    WaitExternal(RawEvent),
}

struct Capture {
    mode: CaptureMode,
    thread: ThreadKey,
    /// The events that have been recorded in it.
    events: Vec<RawEvent>,
    open_group: Option<(RawStream, RawTaskGroup)>,
    /// Why a task could not be part of a group. The group's end returns it.
    group_failure: Option<Failure>,
    /// Why the capture will give no graph.
    invalidated: Option<String>,
}

/// What a stream has to do with graphs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// Its tasks go to a lane.
    Captured {
        graph: RawGraph,
        lane: RawStream,
    },
    /// Its tasks go to a lane of a graph that is built by hand.
    Bound {
        graph: RawGraph,
        lane: RawStream,
    },
    /// It is the graph's, and the caller cannot name it.
    Lane(RawGraph),
}

stored!(RawGraph, Graph, "graph", graphs.by_handle);
stored!(RawTaskGroup, Group, "task group", graphs.groups);

impl State {
    fn graph(&self, handle: RawGraph) -> Outcome<&Graph> {
        self.graphs.by_handle.get(&handle).ok_or_else(|| unknown_handle("graph", handle.0))
    }

    /// A graph of the current context.
    fn own_graph(&self, handle: RawGraph) -> Outcome<&Graph> {
        let graph = self.graph(handle)?;
        let reason = format_args!("graph {:#x} belongs to another context", handle.0);
        require(graph.context == self.current_context()?.0, AclCode::RT_MODEL_CONTEXT, reason)?;
        Ok(graph)
    }

    /// A graph of the current context whose capture has ended.
    fn finished_graph(&self, handle: RawGraph) -> Outcome<&Graph> {
        let graph = self.own_graph(handle)?;
        let reason = format_args!("the capture of graph {:#x} has not ended", handle.0);
        require(graph.capture.is_none(), AclCode::RT_MODEL_CAPTURED, reason)?;
        Ok(graph)
    }

    /// The launches that have to end before the caller may destroy the graph.
    pub fn launches_in_flight(&mut self, handle: RawGraph) -> Outcome<Vec<Mark>> {
        if let Err(failure) = self.graph(handle) {
            return self.invalid_release(failure);
        }
        let launches = self.finished_graph(handle)?.launches.values();
        Ok(launches.filter(|launch| launch.end().is_none()).cloned().collect())
    }

    /// Another thread may have launched or destroyed the graph while this one waited for it.
    pub fn destroy_graph(&mut self, handle: RawGraph) -> Outcome {
        let reason = format_args!("graph {:#x} has been launched again", handle.0);
        require(self.launches_in_flight(handle)?.is_empty(), AclCode::RT_MODEL_RUNNING, reason)?;
        self.remove_graph(handle);
        Ok(())
    }

    /// Returns how many graphs the context had.
    pub(super) fn remove_graphs_of(&mut self, context: RawContext) -> usize {
        let owned = self.graphs.by_handle.iter().filter(|(_, graph)| graph.context == context);
        let handles: Vec<RawGraph> = owned.map(|(handle, _)| *handle).collect();
        handles.iter().for_each(|handle| self.remove_graph(*handle));
        handles.len()
    }

    fn remove_graph(&mut self, handle: RawGraph) {
        self.close_capture(handle);
        let Some(graph) = self.graphs.by_handle.remove(&handle) else { return };
        graph.lanes.iter().for_each(|lane| self.remove_lane(lane));
        for step in graph.steps {
            if let Action::Run(task) = step.action {
                self.discarded.push(task);
            }
        }
        for group in graph.groups.iter().filter_map(|group| self.graphs.groups.remove(group)) {
            self.discarded.extend(group.kernels);
        }
    }
}
