//! The simulated device: everything behind the lock. Nothing here blocks or runs the caller's code.

mod contexts;
pub(crate) mod cost;
mod events;
mod failures;
mod graphs;
mod heap;
mod media;
mod messages;
mod models;
mod profiler;
mod reports;
mod scheduler;
mod shared_memory;
mod stall;
mod streams;
mod task;
mod transfers;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::num::NonZeroUsize;
use std::time::Duration;

use aclguard_hal::{
    AclCode, CaptureMode, RawContext, RawEvent, RawGraph, RawNotify, RawStream, RawTaskGroup,
    RunMode,
};

use self::contexts::{Binding, Context, Device};
use self::events::{Event, Notify};
pub use self::failures::FailedTask;
pub(crate) use self::graphs::Listed;
use self::graphs::{Graph, Group};
pub use self::heap::Allocation;
use self::heap::Heap;
pub(crate) use self::heap::Pool;
use self::media::Media;
pub use self::media::Scaling;
pub(crate) use self::media::{SizeSlot, Work};
use self::models::Models;
pub(crate) use self::models::{Buffer, GearChoice, Run, TensorDesc};
use self::profiler::Profiler;
pub(crate) use self::profiler::{Collection, Entry, Record, Records, Shape, Track};
pub(crate) use self::reports::Due;
pub(crate) use self::scheduler::{Job, Order, Started};
pub(crate) use self::shared_memory::Lender;
use self::shared_memory::Loan;
use self::streams::Stream;
pub(crate) use self::task::{Callback, End, Mark, Task};
pub(crate) use self::transfers::{CopyRequest, Queueing};
use crate::failure::{Failure, Outcome, fail};
use crate::inject::Injector;
use crate::thread::{PerThread, ThreadKey};
use crate::wait::StreamLocks;
use crate::{Builder, Objects};

/// Handles look like aligned pointers, and unlike the small numbers that a mistake would pass.
const FIRST_HANDLE: usize = 0x1000;
const HANDLE_STRIDE: usize = 0x10;

/// The SoC names of Atlas A3, which copies between devices without peer access.
const ATLAS_A3: &str = "Ascend910_93";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Fresh,
    Initialized,
    Finalized,
}

/// All maps are ordered, because the order of a walk must not differ between runs of one seed.
pub(crate) struct State {
    pub phase: Phase,
    device_count: u32,
    run_mode: RunMode,
    soc_name: String,
    copies_need_peer_access: bool,

    next_handle: usize,
    devices: BTreeMap<i32, Device>,
    pub contexts: BTreeMap<RawContext, Context>,
    pub streams: BTreeMap<RawStream, Stream>,
    pub events: BTreeMap<RawEvent, Event>,
    pub notifies: BTreeMap<RawNotify, Notify>,
    pub graphs: BTreeMap<RawGraph, Graph>,
    groups: BTreeMap<RawTaskGroup, Group>,
    open_captures: BTreeSet<RawGraph>,
    thread_modes: PerThread<CaptureMode>,
    pub models: Models,
    pub media: Media,
    pub profiler: Profiler,
    pub heap: Heap,
    loans: Vec<Loan>,
    bindings: PerThread<Binding>,
    messages: PerThread<VecDeque<String>>,

    /// The streams with a queued task, so that idle ones cost the scheduler nothing.
    busy: BTreeSet<RawStream>,
    random: fastrand::Rng,
    /// The host's virtual time.
    pub now: Duration,
    tasks_queued: u64,
    pub tasks_started: u64,
    /// Grows with every change that could end a wait.
    pub progress: u64,
    /// The threads that are blocked in a wait.
    pub sleepers: Vec<ThreadKey>,
    /// The threads that are inside a kernel, a model or a callback.
    pub workers: Vec<ThreadKey>,
    pub stream_locks: StreamLocks,
    /// Tasks to drop once the lock is released, since a closure's destructor may call the mock.
    pub discarded: Vec<Task>,

    /// Those that the C interface has yet to announce, if it wants to.
    pub failed_tasks: Option<Vec<FailedTask>>,
    pub injector: Injector,
    pub reclaimed: Objects,
    pub invalid_releases: u64,
}

impl State {
    pub fn new(settings: &Builder) -> Self {
        Self {
            phase: Phase::Fresh,
            device_count: settings.device_count,
            run_mode: settings.run_mode,
            soc_name: settings.soc_name.clone(),
            copies_need_peer_access: !settings.soc_name.starts_with(ATLAS_A3),
            next_handle: FIRST_HANDLE,
            devices: BTreeMap::new(),
            contexts: BTreeMap::new(),
            streams: BTreeMap::new(),
            events: BTreeMap::new(),
            notifies: BTreeMap::new(),
            graphs: BTreeMap::new(),
            groups: BTreeMap::new(),
            open_captures: BTreeSet::new(),
            thread_modes: PerThread::new(),
            models: Models::default(),
            media: Media::default(),
            profiler: Profiler::default(),
            heap: Heap::new(settings.device_memory, settings.pinned_memory),
            loans: Vec::new(),
            bindings: PerThread::new(),
            messages: PerThread::new(),
            busy: BTreeSet::new(),
            random: fastrand::Rng::with_seed(settings.seed),
            now: Duration::ZERO,
            tasks_queued: 0,
            tasks_started: 0,
            progress: 0,
            sleepers: Vec::new(),
            workers: Vec::new(),
            stream_locks: StreamLocks::default(),
            discarded: Vec::new(),
            failed_tasks: None,
            injector: Injector::default(),
            reclaimed: Objects::default(),
            invalid_releases: 0,
        }
    }

    pub fn note_progress(&mut self) {
        self.progress += 1;
    }

    /// Whether a job is running that is not itself blocked in a wait.
    #[cfg(not(target_family = "wasm"))]
    pub fn is_at_work(&self) -> bool {
        self.workers.iter().any(|worker| !self.sleepers.contains(worker))
    }

    pub fn advance_to(&mut self, time: Duration) {
        self.now = self.now.max(time);
    }

    /// One sequence serves all kinds of object, so a handle of the wrong kind is unknown.
    fn new_handle(&mut self) -> Outcome<NonZeroUsize> {
        let Some(handle) = NonZeroUsize::new(self.next_handle) else {
            return fail(AclCode::RT_INTERNAL_ERROR, "every handle value has been used");
        };
        self.next_handle = self.next_handle.checked_add(HANDLE_STRIDE).unwrap_or(0);
        Ok(handle)
    }

    /// Counts a release of something that is not live.
    fn invalid_release<T>(&mut self, failure: Failure) -> Outcome<T> {
        self.invalid_releases += 1;
        Err(failure)
    }
}

fn unknown_handle(kind: &str, handle: NonZeroUsize) -> Failure {
    Failure::new(AclCode::RT_INVALID_HANDLE, format!("{handle:#x} is not a live {kind}"))
}
