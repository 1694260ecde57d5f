//! Launching a graph, and running it as one task of the launch stream.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Action, Role};
use crate::device::streams::Queued;
use crate::device::task::Signal;
use crate::prelude::*;

/// One launch of a graph.
///
/// The marks of its tasks bear the stream and serial of the launch, since that is where their faults
/// go and what a wait for them has to follow.
#[derive(Clone)]
pub(crate) struct Replay {
    pub(in crate::device) graph: RawGraph,
    pub(in crate::device) graph_idle: Signal,
    tasks: Vec<(RawStream, Queued)>,
}

impl Replay {
    pub(in crate::device) fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.tasks.iter().map(|(_, queued)| &queued.mark)
    }
}

/// The replay that has the graph's lanes.
pub(super) struct Replaying {
    launch_stream: RawStream,
    /// Why its remaining tasks were dropped.
    dropped: Option<Failure>,
}

impl State {
    pub fn launch_graph(&mut self, handle: RawGraph, stream: RawStream) -> Outcome {
        self.check_not_captured(stream)?;
        let graph = self.finished_graph(handle)?;
        self.check_not_updating(self.launch_stream(Some(stream))?)?;

        let mut tasks: Vec<(RawStream, Queued)> = Vec::with_capacity(graph.steps.len());
        let mut records: Vec<(RawEvent, Mark)> = Vec::new();
        let heads =
            BTreeSet::from_iter(graph.lanes.iter().filter(|it| it.is_head).map(|it| it.handle));
        for step in graph.steps.iter().filter(|step| heads.contains(&step.lane)) {
            let mark = self.next_mark(stream)?;
            let task = match step.action {
                Action::Run(ref task) => task.clone(),
                Action::Record { .. } => Task::Record,
                Action::Wait(record) => Task::WaitFor(tasks[record].1.mark.clone()),
                Action::RecordExternal(event) => {
                    self.event(event)?;
                    records.push((event, mark.clone()));
                    Task::Record
                }
                Action::WaitExternal(event) => {
                    self.event(event)?.latest_record.clone().map_or(Task::Record, Task::WaitFor)
                }
            };
            tasks.push((step.lane, Queued { task, mark, queued_at: self.now }));
        }
        let graph_idle = graph.idle.clone();

        tasks.iter_mut().for_each(|(_, queued)| self.inject_task_fault(&mut queued.task));
        tasks.iter_mut().for_each(|(_, queued)| queued.task.take_turn_among_ranks());
        let replay = Replay { graph: handle, graph_idle, tasks };
        let launch = self.push_task(stream, Task::Replay(Box::new(replay)))?;
        for (event, record) in records {
            self.get_mut(event)?.latest_record = Some(record);
        }
        let launches = &mut self.get_mut(handle)?.launches;
        launches.retain(|_, earlier| earlier.end().is_none());
        launches.insert(stream, launch);
        Ok(())
    }

    /// Fills the lanes. The launch stays its stream's running task until they are empty again.
    pub(in crate::device) fn start_replay(
        &mut self,
        launch_stream: RawStream,
        replay: Replay,
        start: Duration,
    ) {
        let Replay { graph: handle, graph_idle, tasks } = replay;
        // A graph outlives its launches.
        let Some(graph) = self.graphs.by_handle.get_mut(&handle) else { return };
        graph_idle.clear();
        graph.replaying = Some(Replaying { launch_stream, dropped: None });
        self.streams.entry(launch_stream).and_modify(|stream| stream.replaying = Some(handle));
        for lane in &graph.lanes {
            self.streams.entry(lane.handle).and_modify(|lane| lane.clock = start);
        }
        for (lane, queued) in tasks {
            self.streams.entry(lane).and_modify(|lane| lane.queue.push_back(queued));
            self.scheduler.mark_busy(lane);
        }
        self.end_replay_if_done(handle);
    }

    /// Drops the tasks of the running replay that have not begun.
    pub(in crate::device) fn drop_replay(&mut self, handle: RawGraph, failure: &Failure) {
        let replaying =
            self.graphs.by_handle.get_mut(&handle).and_then(|graph| graph.replaying.as_mut());
        let Some(replaying) = replaying else { return };
        replaying.dropped.get_or_insert_with(|| failure.clone());
        self.lanes_of(handle).into_iter().for_each(|lane| self.drop_tasks(lane, failure));
        self.end_replay_if_done(handle);
    }

    pub(in crate::device) fn end_replay_if_done(&mut self, handle: RawGraph) {
        let Some(graph) = self.graphs.by_handle.get_mut(&handle) else { return };
        let lanes = graph.lanes.iter().filter_map(|lane| self.streams.get(&lane.handle));
        if lanes.clone().any(|lane| lane.running.is_some() || !lane.queue.is_empty()) {
            return;
        }
        let end = lanes.map(|lane| lane.clock).max().unwrap_or_default();
        let Some(Replaying { launch_stream, dropped }) = graph.replaying.take() else { return };
        graph.idle.raise(end);
        if let Some(stream) = self.streams.get_mut(&launch_stream) {
            (stream.replaying, stream.clock) = (None, end);
            if let Some(launch) = stream.running.take() {
                launch.end(dropped.map_or(End::Ran(end), End::Dropped));
            }
        }
        self.note_progress();
    }

    pub(in crate::device) fn lanes_of(&self, graph: RawGraph) -> Vec<RawStream> {
        let lanes = self.graphs.by_handle.get(&graph).into_iter().flat_map(|graph| &graph.lanes);
        lanes.map(|lane| lane.handle).collect()
    }

    /// The stream that the graph's running replay was launched on.
    pub(in crate::device) fn replayed_on(&self, graph: RawGraph) -> Option<RawStream> {
        Some(self.graphs.by_handle.get(&graph)?.replaying.as_ref()?.launch_stream)
    }

    /// The caller's stream on whose behalf `stream` runs its task: itself, unless it is a lane.
    pub(in crate::device) fn client_of(&self, stream: RawStream) -> RawStream {
        match self.streams.get(&stream).map(|stream| stream.role) {
            Some(Role::Lane(graph)) => self.replayed_on(graph).unwrap_or(stream),
            Some(Role::Plain | Role::Captured { .. } | Role::Bound { .. }) | None => stream,
        }
    }
}
