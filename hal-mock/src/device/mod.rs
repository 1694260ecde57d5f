//! The simulated device: everything behind the lock. Nothing here blocks or runs the caller's code.

mod contexts;
pub(crate) mod cost;
mod counters;
mod events;
mod exchanges;
mod failures;
mod graphs;
pub(crate) mod handles;
mod heap;
mod lifecycle;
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

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use aclguard_hal::chips::Product;

use self::contexts::{Binding, Context, Devices};
pub(crate) use self::counters::Counters;
pub use self::counters::{Change, Condition};
use self::events::{Event, Notify};
pub(crate) use self::exchanges::Batch;
use self::exchanges::Exchanges;
use self::graphs::Graphs;
pub(crate) use self::graphs::{Branch, Listed};
pub use self::heap::Allocation;
pub(crate) use self::heap::{Heap, Pool};
pub(crate) use self::lifecycle::Config;
use self::lifecycle::Lifecycle;
use self::media::Media;
pub(crate) use self::media::{Described, Scaling, SizeSlot, Work};
use self::messages::Messages;
pub use self::models::AippSettings;
use self::models::Models;
pub use self::models::TensorDesc;
pub(crate) use self::models::{Buffer, GearChoice, Run};
use self::profiler::Profiler;
pub(crate) use self::profiler::{Collection, Entry, Record, Records, Shape, Track};
pub(crate) use self::reports::Due;
use self::scheduler::Scheduler;
pub(crate) use self::scheduler::{Job, Order, Started};
pub(crate) use self::shared_memory::Lender;
use self::shared_memory::Loan;
pub(crate) use self::streams::LAST_TASK;
use self::streams::Stream;
pub use self::streams::StreamSettings;
pub(crate) use self::task::{Callback, End, Mark, Task};
pub(crate) use self::transfers::{CopyRequest, Queueing};
use crate::Objects;
use crate::c_interface::binaries::Binaries;
use crate::c_interface::descriptors::Descriptors;
use crate::c_interface::exceptions::Exceptions;
use crate::c_interface::hooks::Hooks;
use crate::c_interface::mappings::Mappings;
use crate::c_interface::observers::Observers;
use crate::c_interface::pools::MemoryPools;
use crate::c_interface::settings::Options;
use crate::c_interface::sharing::Sharing;
use crate::c_interface::supplements::Supplements;
use crate::inject::Injector;
use crate::prelude::*;
use crate::shared::Activity;
use crate::wait::StreamLocks;

/// Handles look like aligned pointers, and unlike the small numbers that a mistake would pass.
const FIRST_HANDLE: usize = 0x1000;
const HANDLE_STRIDE: usize = 0x10;

/// Most fields are areas, whose own fields are private to the module that changes them. All maps are
/// ordered, because the order of a walk must not differ between runs of one seed.
#[derive(Default)]
pub(crate) struct State {
    pub lifecycle: Lifecycle,
    device_count: u32,
    run_mode: RunMode,
    soc_name: String,
    /// It is `None` for a chip whose name is not known.
    product: Option<Product>,

    next_handle: usize,
    pub handles_made: u64,
    devices: Devices,
    pub contexts: BTreeMap<RawContext, Context>,
    pub streams: BTreeMap<RawStream, Stream>,
    pub events: BTreeMap<RawEvent, Event>,
    pub notifies: BTreeMap<RawNotify, Notify>,
    /// An event or a notify has been exported or imported, so another process may end a wait.
    pub shares_signals: bool,
    pub graphs: Graphs,
    pub exchanges: Exchanges,
    pub models: Models,
    pub media: Media,
    pub profiler: Profiler,
    pub heap: Heap,
    loans: Vec<Loan>,
    pub messages: Messages,
    pub mappings: Mappings,
    pub sharing: Sharing,
    pub supplements: Supplements,
    pub binaries: Binaries,
    pub descriptors: Descriptors,
    pub exceptions: Exceptions,
    pub memory_pools: MemoryPools,
    pub options: Options,
    #[cfg(feature = "operators")]
    pub compiler_options: crate::c_interface::single_operators::CompilerOptions,
    pub hooks: Hooks,
    pub observers: Observers,

    pub scheduler: Scheduler,
    /// The host's virtual time.
    pub now: Duration,
    tasks_queued: u64,
    pub activity: Activity,
    pub stream_locks: StreamLocks,
    /// Tasks to drop once the lock is released, since a closure's destructor may call the mock.
    pub discarded: Vec<Task>,

    pub injector: Injector,
    pub reclaimed: Objects,
    pub invalid_releases: u64,
}

impl State {
    pub fn new(settings: &Builder) -> Self {
        Self {
            device_count: settings.device_count,
            run_mode: settings.run_mode,
            soc_name: settings.soc_name.clone(),
            product: Product::of(&settings.soc_name),
            next_handle: FIRST_HANDLE,
            handles_made: 0,
            heap: Heap::new(settings.device_memory, settings.pinned_memory),
            scheduler: Scheduler::new(settings.seed),
            ..Self::default()
        }
    }

    pub fn note_progress(&mut self) {
        self.activity.note_progress();
    }

    pub fn advance_to(&mut self, time: Duration) {
        self.now = self.now.max(time);
    }

    /// One sequence serves all kinds of object, so a handle of the wrong kind is unknown.
    pub fn new_handle(&mut self) -> Outcome<NonZeroUsize> {
        let Some(handle) = NonZeroUsize::new(self.next_handle) else {
            return fail(AclCode::RT_INTERNAL_ERROR, "every handle value has been used");
        };
        self.handles_made += 1;
        self.next_handle = self.next_handle.checked_add(HANDLE_STRIDE).unwrap_or(0);
        Ok(handle)
    }

    /// Counts a release of something that is not live.
    fn invalid_release<T>(&mut self, failure: Failure) -> Outcome<T> {
        self.invalid_releases += 1;
        Err(failure)
    }
}

/// Counts from 1, in the order in which handles are made.
pub(crate) fn number_of(handle: NonZeroUsize) -> u32 {
    (handle.get().saturating_sub(FIRST_HANDLE) / HANDLE_STRIDE + 1) as u32
}

fn unknown_handle(kind: &str, handle: NonZeroUsize) -> Failure {
    Failure::new(AclCode::RT_INVALID_HANDLE, format!("{handle:#x} is not a live {kind}"))
}
