//! Graphs that are built by hand.

use aclguard_hal::{Graphs, StreamFlags, Streams};

use crate::prelude::*;

#[doc(hidden)]
impl MockNpu {
    pub fn begin_building(&self) -> Outcome<RawGraph> {
        self.shared.with(State::begin_building)
    }

    pub fn bind_stream(
        &self,
        graph: RawGraph,
        stream: Option<RawStream>,
        is_head: bool,
    ) -> Outcome {
        self.shared.with(|state| state.bind_stream(graph, stream, is_head))
    }

    pub fn unbind_stream(&self, stream: Option<RawStream>) -> Outcome {
        self.shared.with(|state| state.unbind_stream(stream))
    }

    /// A replay ends when the streams that it has started are empty, so an end needs no task.
    pub fn check_own_graph(&self, graph: RawGraph) -> Outcome {
        self.shared.with(|state| state.check_own_graph(graph))
    }

    pub fn activate_stream(&self, started: RawStream, stream: RawStream) -> Outcome {
        self.shared.with(|state| state.activate_stream(started, stream))
    }

    pub fn clean_stream(&self, stream: RawStream) -> Outcome {
        self.shared.with(|state| state.clean_stream(stream))
    }

    pub fn abort_graph(&self, graph: RawGraph) -> Outcome {
        self.shared.with(|state| state.abort_graph(graph))
    }

    /// Gives the graph's name, after setting it if there is a new one.
    pub fn name_graph(&self, graph: RawGraph, name: Option<String>) -> Outcome<String> {
        self.shared.with(|state| {
            let own = &mut state.get_mut(graph)?.name;
            name.into_iter().for_each(|name| *own = name);
            Ok(own.clone())
        })
    }

    /// Runs the graph on a stream of its own, and waits for that.
    ///
    /// # Safety
    ///
    /// As for `Graphs::launch_graph`.
    pub unsafe fn run_graph(&self, graph: RawGraph, timeout: Timeout) -> HalResult<()> {
        let stream = self.create_stream(0, StreamFlags::default())?;
        // SAFETY: the caller's promise, and the stream is ours alone.
        unsafe {
            let result = self
                .launch_graph(graph, stream)
                .and_then(|()| self.synchronize_stream(Some(stream), timeout));
            self.shared.with(|state| _ = state.destroy_stream(stream));
            result
        }
    }
}
