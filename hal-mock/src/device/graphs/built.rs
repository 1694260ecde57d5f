//! Graphs that are built by hand, from the tasks of the streams that are bound to them.

use super::{Action, Graph, Lane, Role, Step};
use crate::prelude::*;

impl State {
    pub fn begin_building(&mut self) -> Outcome<RawGraph> {
        self.create(Graph::new(self.current_context()?.0, None))
    }

    pub fn check_own_graph(&self, graph: RawGraph) -> Outcome {
        self.finished_graph(graph).map(drop)
    }

    /// The graph and the lane of a bound stream.
    pub fn binding(&self, stream: RawStream) -> Outcome<(RawGraph, RawStream)> {
        match self.stream(stream)?.role {
            Role::Bound { graph, lane } => Ok((graph, lane)),
            _ => fail(
                AclCode::RT_STREAM_MODEL,
                format!("stream {:#x} is not bound to a graph", stream.0),
            ),
        }
    }

    pub fn bind_stream(
        &mut self,
        graph: RawGraph,
        stream: Option<RawStream>,
        is_head: bool,
    ) -> Outcome {
        let stream = self.live_stream(stream)?;
        self.check_own_graph(graph)?;
        let reason = format_args!("stream {:#x} is already part of a graph", stream.0);
        require(self.stream(stream)?.role == Role::Plain, AclCode::RT_STREAM_MODEL, reason)?;
        let lane = self.add_lane(graph, stream, is_head)?;
        self.get_mut(stream).map(|stream| stream.role = Role::Bound { graph, lane })
    }

    pub fn unbind_stream(&mut self, stream: Option<RawStream>) -> Outcome {
        let stream = self.live_stream(stream)?;
        let (graph, _) = self.binding(stream)?;
        self.clean_stream(stream)?;
        let lanes = Vec::from_iter(
            self.get_mut(graph)?.lanes.extract_if(.., |lane| lane.captured == stream),
        );
        lanes.iter().for_each(|lane| self.remove_lane(lane));
        self.end_replay_if_done(graph);
        Ok(())
    }

    pub(super) fn remove_lane(&mut self, lane: &Lane) {
        self.remove_stream(lane.handle);
        if let Some(stream) = self.streams.get_mut(&lane.captured)
            && matches!(stream.role, Role::Bound { lane: own, .. } if own == lane.handle)
        {
            stream.role = Role::Plain;
        }
    }

    /// Forgets the tasks that a bound stream has been given.
    pub fn clean_stream(&mut self, stream: RawStream) -> Outcome {
        let (graph, lane) = self.binding(stream)?;
        for step in
            Vec::from_iter(self.get_mut(graph)?.steps.extract_if(.., |step| step.lane == lane))
        {
            if let Action::Run(task) = step.action {
                self.discarded.push(task);
            }
        }
        Ok(())
    }

    pub(super) fn keep_step(&mut self, stream: RawStream, action: Action) -> Outcome {
        let (graph, lane) = self.binding(stream)?;
        self.get_mut(graph).map(|graph| graph.steps.push(Step { lane, action }))
    }

    /// Drops what the running replay has not begun.
    pub fn abort_graph(&mut self, graph: RawGraph) -> Outcome {
        self.own_graph(graph)?;
        let reason = format!("graph {:#x} was aborted before the work had run", graph.0);
        self.drop_replay(graph, &Failure::new(AclCode::RT_STREAM_ABORT, reason));
        Ok(())
    }
}
