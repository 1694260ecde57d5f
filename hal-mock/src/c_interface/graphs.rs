//! Graphs that are built by hand.

use std::cmp::Ordering;

use aclguard_hal::{Graphs, StreamFlags, Streams};

use super::Handle;
use crate::device::Branch;
use crate::prelude::*;

/// A place among a graph's tasks.
#[derive(Debug, Default)]
pub struct Label {
    is_set: bool,
}

/// The handles of the labels that a switch chooses from.
#[derive(Debug)]
pub struct LabelList(pub Vec<usize>);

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
        self.shared
            .with(|state| state.add_branch(stream, Branch::Activate(state.binding(started)?.1)))
    }

    /// `stream` hands over to `started` if comparing the numbers at two addresses has one of the outcomes.
    pub fn switch_stream(
        &self,
        addresses: [usize; 2],
        is_wide: bool,
        outcomes: &[Ordering],
        started: RawStream,
        stream: RawStream,
    ) -> Outcome {
        self.shared.with(|state| {
            let (outcomes, lane) = (outcomes.to_vec(), state.binding(started)?.1);
            state.add_branch(stream, Branch::Switch { addresses, is_wide, outcomes, lane })
        })
    }

    pub fn set_label(&self, label: Handle<Label>, stream: RawStream) -> Outcome {
        let was_set = self.descriptor(label, |it| std::mem::replace(&mut it.is_set, true))?;
        require(!was_set, AclCode::RT_INTERNAL_ERROR, "the label is set already")?;
        self.shared.with(|state| state.add_branch(stream, Branch::Label(label.0.get())))
    }

    /// Only the first `count` labels can be chosen.
    pub fn switch_label(
        &self,
        address: usize,
        count: usize,
        list: Handle<LabelList>,
        stream: RawStream,
    ) -> Outcome {
        let labels = self.descriptor(list, |it| it.0.iter().copied().take(count).collect())?;
        self.shared.with(|state| state.add_branch(stream, Branch::Jump { address, labels }))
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
