//! What a test can see of the NPU.

use crate::prelude::*;

/// A snapshot of the NPU's counters, from [`MockNpu::stats`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// The `Hal` calls and [launches](MockNpu::launch) made so far, failed ones included.
    pub calls: u64,
    /// The allocations, and the objects with a handle, that have been made so far.
    pub created: u64,
    /// What exists now.
    pub live: Objects,
    /// What a device reset or a context's destruction has had to release, because the program did
    /// not. A leak moves here from [`live`](Self::live), and so stays visible after teardown.
    pub reclaimed: Objects,
    /// Tasks that are queued or running, and callbacks that no thread has served yet. A replay is
    /// one task.
    pub pending_tasks: usize,
    /// Attempts to free, destroy or reset something that was not live.
    pub invalid_releases: u64,
    /// Injected faults whose call has not been made, or whose task has not been queued, yet.
    pub armed_faults: usize,
    /// Model runs whose outputs were stand-ins, because the model had no closure and no ONNX twin.
    pub stand_in_runs: u64,
}

/// A count of each kind of object. The default is none of any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Objects {
    /// Explicit contexts, and the default context of each device that is set.
    pub contexts: usize,
    /// Streams, other than default streams. A video channel has one.
    pub streams: usize,
    /// Events of every kind.
    pub events: usize,
    /// Notifies.
    pub notifies: usize,
    /// Device and pinned allocations.
    pub allocations: usize,
    /// Graphs, from the beginning of their capture.
    pub graphs: usize,
    /// Loaded models.
    pub models: usize,
    /// What belongs to no context, and so is never reclaimed: model and tensor descriptions, datasets,
    /// data buffers, the profiler's configs, stamps and steps, and media channels and descriptions.
    pub host_objects: usize,
}

impl MockNpu {
    /// The counters as they stand. This runs no work, and is not counted as a call.
    pub fn stats(&self) -> Stats {
        self.shared.with(|state| Stats {
            calls: state.injector.calls(),
            created: state.handles_made + state.heap.allocations_made,
            live: Objects {
                contexts: state.contexts.len(),
                // Each context has exactly one default stream.
                streams: state.streams.values().filter(|it| !it.is_lane()).count()
                    - state.contexts.len(),
                events: state.events.len(),
                notifies: state.notifies.len(),
                allocations: state.heap.live_allocations(),
                graphs: state.graphs.count(),
                models: state.models.loaded(),
                host_objects: state.models.host_objects()
                    + state.profiler.host_objects()
                    + state.media.host_objects(),
            },
            reclaimed: state.reclaimed,
            pending_tasks: state.streams.values().map(|stream| stream.pending_tasks()).sum(),
            invalid_releases: state.invalid_releases,
            armed_faults: state.injector.armed(),
            stand_in_runs: state.models.stand_in_runs,
        })
    }

    /// Whether a run of this model that is issued now gives stand-ins. It is false for a model that
    /// is not loaded. This is not counted as a call, and leaves no message.
    #[doc(hidden)]
    pub fn uses_stand_ins(&self, model: RawModel) -> bool {
        self.shared.with(|state| state.models.uses_stand_ins(model))
    }
}
