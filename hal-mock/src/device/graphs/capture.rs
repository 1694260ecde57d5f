//! Beginning, joining and ending a capture, and adding tasks to it.

use std::collections::BTreeMap;

use super::{Action, Capture, Graph, Lane, Role, Step};
use crate::device::streams::Stream;
use crate::prelude::*;

impl State {
    pub fn begin_capture(&mut self, stream: RawStream, mode: CaptureMode) -> Outcome {
        self.check_capturable(stream)?;
        self.check_not_captured(stream)?;
        let capture = Capture {
            mode,
            thread: ThreadKey::current(),
            events: Vec::new(),
            open_group: None,
            group_failure: None,
            invalidated: None,
        };
        let handle = self.create(Graph::new(self.stream(stream)?.context, Some(capture)))?;
        self.graphs.open_captures.insert(handle);
        self.join(stream, handle).inspect_err(|_| self.remove_graph(handle))
    }

    pub fn end_capture(&mut self, stream: RawStream) -> Outcome<RawGraph> {
        self.check_capturable(stream)?;
        let (handle, _) = self.membership(stream)?;
        if self.graph(handle)?.lanes.first().is_some_and(|origin| origin.captured != stream) {
            let reason = format!("stream {:#x} joined the capture, and did not begin it", stream.0);
            return fail(AclCode::RT_STREAM_CAPTURE_UNMATCHED, reason);
        }
        let Some(capture) = self.close_capture(handle) else { return Err(not_captured(stream)) };
        if capture.mode != CaptureMode::Relaxed && capture.thread != ThreadKey::current() {
            // As in the vendor's runtime, the graph is left behind.
            let reason = "another thread began the capture";
            return fail(AclCode::RT_STREAM_CAPTURE_WRONG_THREAD, reason);
        }
        let verdict = check_complete(self.graph(handle)?, capture);
        verdict.map(|()| handle).inspect_err(|_| self.remove_graph(handle))
    }

    /// The vendor says `Invalidated` only when it has run out of resources, which the mock never does.
    pub fn capture_status(&self, stream: RawStream) -> Outcome<CaptureStatus> {
        let graph = self.capture_of(self.live_stream(Some(stream))?);
        Ok(graph.map_or(CaptureStatus::None, CaptureStatus::Active))
    }

    /// The graph that takes the stream's tasks.
    pub fn capture_of(&self, stream: RawStream) -> Option<RawGraph> {
        self.membership(stream).ok().map(|(graph, _)| graph)
    }

    /// For calls that need the stream's tasks to run.
    pub(in crate::device) fn check_not_captured(&self, stream: RawStream) -> Outcome {
        let Some(graph) = self.capture_of(stream) else { return Ok(()) };
        let reason = format!("stream {:#x} is being captured into graph {:#x}", stream.0, graph.0);
        fail(AclCode::RT_STREAM_CAPTURED, reason)
    }

    /// The graph and the lane of a captured stream.
    pub(super) fn membership(&self, stream: RawStream) -> Outcome<(RawGraph, RawStream)> {
        match self.stream(stream)?.role {
            Role::Captured { graph, lane } => Ok((graph, lane)),
            Role::Plain | Role::Bound { .. } | Role::Lane(_) => Err(not_captured(stream)),
        }
    }

    pub(super) fn capture_mut(&mut self, graph: RawGraph) -> Outcome<&mut Capture> {
        let reason = || format!("the capture of graph {:#x} has ended", graph.0);
        let capture = self.get_mut(graph)?.capture.as_mut();
        capture.ok_or_else(|| Failure::new(AclCode::RT_INTERNAL_ERROR, reason()))
    }

    /// Gives the stream a lane of the graph.
    pub(super) fn join(&mut self, stream: RawStream, graph: RawGraph) -> Outcome {
        if let Some(cause) = &self.capture_mut(graph)?.invalidated {
            let reason = format!("no stream can join an invalidated capture: {cause}");
            return fail(AclCode::RT_INTERNAL_ERROR, reason);
        }
        let lane = self.add_lane(graph, stream, true)?;
        self.get_mut(stream)?.role = Role::Captured { graph, lane };
        Ok(())
    }

    pub(super) fn add_lane(
        &mut self,
        graph: RawGraph,
        stream: RawStream,
        is_head: bool,
    ) -> Outcome<RawStream> {
        let mut internal = Stream::new(self.graph(graph)?.context, self.stream(stream)?.device);
        internal.role = Role::Lane(graph);
        let lane = self.create(internal)?;
        self.get_mut(graph)?.lanes.push(Lane { handle: lane, captured: stream, is_head });
        Ok(lane)
    }

    /// Adds a step that is no part of a group, and returns its index.
    pub(super) fn add_step(&mut self, stream: RawStream, action: Action) -> Outcome<usize> {
        self.check_not_updating(stream)?;
        let (graph, _) = self.membership(stream)?;
        self.check_no_open_group(graph, stream)?;
        self.push_step(stream, action)
    }

    pub(super) fn push_step(&mut self, stream: RawStream, action: Action) -> Outcome<usize> {
        let (graph, lane) = self.membership(stream)?;
        let steps = &mut self.get_mut(graph)?.steps;
        steps.push(Step { lane, action });
        Ok(steps.len() - 1)
    }

    /// The thread that serves the stream's callbacks also serves those of its lane, from now on.
    pub(in crate::device) fn subscribe_lane(&mut self, stream: RawStream) -> Outcome {
        if let Role::Captured { lane, .. } | Role::Bound { lane, .. } = self.stream(stream)?.role {
            let subscriber = self.stream(stream)?.subscriber;
            let lane = self.get_mut(lane)?;
            lane.subscriber = lane.subscriber.or(subscriber);
        }
        Ok(())
    }

    pub(super) fn invalidate(&mut self, graph: RawGraph, cause: &Failure) {
        if let Ok(capture) = self.capture_mut(graph) {
            capture.invalidated.get_or_insert_with(|| cause.reason.clone());
        }
    }

    /// Lets the graph's streams and events go back to their ordinary use.
    pub(super) fn close_capture(&mut self, handle: RawGraph) -> Option<Capture> {
        let graph = self.graphs.by_handle.get_mut(&handle)?;
        let capture = graph.capture.take()?;
        self.graphs.open_captures.remove(&handle);
        for lane in &graph.lanes {
            self.streams.entry(lane.captured).and_modify(|stream| stream.role = Role::Plain);
        }
        for event in &capture.events {
            self.events.entry(*event).and_modify(|event| event.usage.captured = None);
        }
        Some(capture)
    }

    fn check_capturable(&self, stream: RawStream) -> Outcome {
        if self.own_stream(Some(stream))? == self.live_stream(None)? {
            return fail(AclCode::RT_FEATURE_NOT_SUPPORT, "a default stream cannot be captured");
        }
        Ok(())
    }
}

fn check_complete(graph: &Graph, capture: Capture) -> Outcome {
    if let Some(cause) = capture.invalidated {
        let reason = format!("the capture was invalidated: {cause}");
        return fail(AclCode::RT_STREAM_CAPTURE_INVALIDATED, reason);
    }
    if let Some((stream, _)) = capture.open_group {
        let reason = format!("a task group is open on stream {:#x}", stream.0);
        return fail(AclCode::STREAM_TASK_GROUP_STATUS, reason);
    }
    // Each such record leads to a later step of another lane, and so in the end to the origin.
    let last_steps = BTreeMap::from_iter(graph.steps.iter().map(|step| (step.lane, &step.action)));
    for lane in graph.lanes.iter().skip(1) {
        if !matches!(last_steps.get(&lane.handle), Some(Action::Record { awaited: true })) {
            let stream = lane.captured.0;
            let reason = format!("stream {stream:#x} does not end in a record that is waited for");
            return fail(AclCode::RT_STREAM_UNJOINED, reason);
        }
    }
    Ok(())
}

fn not_captured(stream: RawStream) -> Failure {
    let reason = format!("stream {:#x} is not being captured", stream.0);
    Failure::new(AclCode::RT_STREAM_NOT_CAPTURED, reason)
}
