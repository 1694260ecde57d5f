//! Storage of a fixed size, declared with [`storage!`](crate::storage!).

use core::mem::ManuallyDrop;

use super::faults::{Queue, Step};
use super::ledger::Entry;
use crate::api::prelude::*;
use crate::order::{Access, ClockEntry, Held, Lane, Mark, OpenWait, Piece, Region, Signal};
use crate::storage::{Backing, Cell, MOST_SLOTS, Slot, Span};
use crate::validator::descriptors::Descriptor;
use crate::validator::descriptors::properties::PropertyNode;
use crate::validator::graphs::records::{Capture, Graph, Group, Node, Track};
use crate::validator::models::records::Model;
use crate::validator::runtime::{
    Buffer, Context, DestroyedHandle, Device, Event, Notify, Stream, Thread,
};

/// Declares storage for a [`Runtime`](crate::Runtime) that never allocates.
///
/// Name the sizes that you want to change; [`TableKind`](crate::TableKind) says what each table holds.
///
/// | Size | Default | Size | Default |
/// |---|---|---|---|
/// | `devices` | 1 | `threads` | 2 |
/// | `contexts` | 2 | `accesses` | 64 |
/// | `streams` | 8 | `records` | `events` + `notifies` + `graphs` + 4 |
/// | `events` | 16 | `held` | 4 |
/// | `buffers` | 64 | `details` | 16 × `models` + 2 × `wrappers` + 8 × `media` |
/// | `tasks` | 32 | `tainted` | 8 |
/// | `graphs`, `groups` | 0 | `captured` | 32 × `graphs` |
/// | `models`, `wrappers`, `media` | 0 | `latches`, `notifies`, `remembered` | 0 |
///
/// The safe API has no use for the last three. `remembered` is how many destroyed handles are still
/// recognised as stale. `tainted` is how many separate ranges of bytes are known to come from failed
/// tasks; a buffer that finds no room there counts as failed until all of it is written at once.
/// Without `std`, `tasks` may be 0 if the backend's [tasks cannot fail](crate::hal::Streams::tasks_can_fail).
/// With the feature `small-tables`, sizes that need over 65,534 slots in one table do not compile.
///
/// ```
/// # let hal = aclguard_hal_mock::MockNpu::new();
/// let mut storage = aclguard_core::storage! { streams: 16, events: 64 };
/// let runtime = aclguard_core::Runtime::with_storage(&hal, &mut storage)?;
/// # Ok::<(), aclguard_core::Error>(())
/// ```
#[macro_export]
macro_rules! storage {
    ($($table:ident: $size:expr),* $(,)?) => {{
        const SIZES: $crate::internal::Capacities = $crate::internal::Capacities::DEFAULT$(.$table($size))*;
        $crate::internal::FixedStorage::<
            { SIZES.devices }, { SIZES.contexts }, { SIZES.streams }, { SIZES.events }, { SIZES.notifies },
            { SIZES.buffers }, { SIZES.threads }, { SIZES.accesses }, { SIZES.held }, { SIZES.remembered },
            { SIZES.marks() }, { SIZES.lanes() }, { SIZES.regions() }, { SIZES.signals() }, { SIZES.clock_entries() }, { SIZES.owned() },
            { SIZES.models }, { SIZES.wrappers + SIZES.media }, { SIZES.properties() },
            { SIZES.graphs }, { SIZES.groups }, { SIZES.tracks() }, { SIZES.pieces() },
            { SIZES.queues() }, { SIZES.steps() }, { SIZES.taints() },
        >::new()
    }};
}

macro_rules! capacities {
    ($($table:ident = $default:expr,)*) => {
        /// The sizes given to `storage!`.
        #[derive(Clone, Copy)]
        pub struct Capacities {
            $(pub $table: usize,)*
            records: Option<usize>,
            details: Option<usize>,
            captured: Option<usize>,
        }

        impl Capacities {
            pub const DEFAULT: Self = Self { $($table: $default,)* records: None, details: None, captured: None };

            $(pub const fn $table(self, $table: usize) -> Self {
                Self { $table, ..self }
            })*
        }
    };
}

capacities! {
    devices = 1,
    contexts = 2,
    streams = 8,
    events = 16,
    latches = 0,
    notifies = 0,
    buffers = 64,
    threads = 2,
    accesses = 64,
    held = 4,
    remembered = 0,
    models = 0,
    wrappers = 0,
    graphs = 0,
    groups = 0,
    media = 0,
    tasks = 32,
    tainted = 8,
}

impl Capacities {
    pub const fn records(self, records: usize) -> Self {
        Self { records: Some(records), ..self }
    }

    pub const fn captured(self, captured: usize) -> Self {
        Self { captured: Some(captured), ..self }
    }

    pub const fn pieces(&self) -> usize {
        match self.captured {
            Some(captured) => captured,
            None => self.graphs * 32,
        }
    }

    /// A graph may both read and write each of its ranges, and an update holds a second set of kernels.
    pub const fn steps(&self) -> usize {
        self.if_tasks(self.tasks + 2 * self.pieces() + self.graphs + 3 * self.groups)
    }

    pub const fn queues(&self) -> usize {
        self.if_tasks(self.streams)
    }

    pub const fn taints(&self) -> usize {
        self.if_tasks(self.tainted)
    }

    const fn if_tasks(&self, size: usize) -> usize {
        if self.tasks == 0 { 0 } else { size }
    }

    pub const fn details(self, details: usize) -> Self {
        Self { details: Some(details), ..self }
    }

    pub const fn properties(&self) -> usize {
        match self.details {
            Some(details) => details,
            None => 16 * self.models + 2 * self.wrappers + 8 * self.media,
        }
    }

    /// Every stream may be in a capture at once.
    pub const fn tracks(&self) -> usize {
        if self.graphs == 0 { 0 } else { self.streams }
    }

    pub const fn marks(&self) -> usize {
        match self.records {
            Some(records) => records,
            None => self.events + self.notifies + self.graphs + 4,
        }
    }

    /// One stands for all the streams that were created out of sight, and with graphs one for the host.
    pub const fn lanes(&self) -> usize {
        self.streams + 1 + self.tracks() + (self.graphs > 0) as usize
    }

    pub const fn regions(&self) -> usize {
        self.buffers + self.signals() + self.models + self.graphs + self.groups + self.media
    }

    pub const fn signals(&self) -> usize {
        self.latches + self.notifies
    }

    /// Everything that a handle can own, and the runtime itself.
    pub const fn owned(&self) -> usize {
        1 + self.devices
            + self.contexts
            + self.streams
            + self.events
            + self.buffers
            + self.models
            + self.wrappers
            + self.media
            + self.graphs
    }

    /// Enough for every clock to name every other lane, so that releasing held tasks cannot run out.
    pub const fn clock_entries(&self) -> usize {
        (self.lanes() - 1) * (self.lanes() + self.marks()) + self.lanes() * self.threads
    }
}

/// What [`storage!`](crate::storage!) declares. One [`Runtime`](crate::Runtime) borrows it for good.
pub trait Storage<'s> {
    #[doc(hidden)]
    fn parts(&'s mut self) -> (Lent<'s>, ApiSlots<'s>, &'s mut Option<Shared<'s>>);
}

macro_rules! tables {
    (
        [$($size:ident)*]
        $($table:ident: $node:ty = $length:ident,)*
        ;
        $($own:ident: $own_node:ty = $own_length:ident,)*
    ) => {
        pub struct FixedStorage<'s, $(const $size: usize),*> {
            $($table: heapless::Vec<$node, $length>,)*
            $($own: heapless::Vec<$own_node, $own_length>,)*
            /// It borrows the tables beside it, so it must not be dropped; nor does it own anything.
            shared: ManuallyDrop<Option<Shared<'s>>>,
        }

        impl<$(const $size: usize),*> FixedStorage<'_, $($size),*> {
            #[expect(clippy::new_without_default, reason = "only `storage!` names this type")]
            pub const fn new() -> Self {
                const {
                    assert!($($size <= MOST_SLOTS)&&*, "a table is too large; `small-tables` allows 65,534 slots");
                }
                Self {
                    $($table: heapless::Vec::new(),)*
                    $($own: heapless::Vec::new(),)*
                    shared: ManuallyDrop::new(None),
                }
            }

            /// The tables alone, for a validator.
            #[doc(hidden)]
            pub fn lend(&mut self) -> Lent<'_> {
                Lent { $($table: Backing::fixed(&mut self.$table),)* }
            }
        }

        impl<'s, $(const $size: usize),*> Storage<'s> for FixedStorage<'s, $($size),*> {
            fn parts(&'s mut self) -> (Lent<'s>, ApiSlots<'s>, &'s mut Option<Shared<'s>>) {
                (
                    Lent { $($table: Backing::fixed(&mut self.$table),)* },
                    ApiSlots { $($own: Backing::fixed(&mut self.$own),)* },
                    &mut self.shared,
                )
            }
        }

        /// The slots that the safe API keeps for itself.
        #[derive(Default)]
        pub struct ApiSlots<'s> {
            $(pub(crate) $own: Backing<'s, $own_node>,)*
        }
    };
}

tables! {
    [DEVICES CONTEXTS STREAMS EVENTS NOTIFIES BUFFERS THREADS ACCESSES HELD REMEMBERED MARKS LANES REGIONS SIGNALS CLOCKS OWNED MODELS DESCRIPTORS PROPERTIES GRAPHS GROUPS TRACKS CAPTURED QUEUES STEPS TAINTED]
    devices: Slot<Device> = DEVICES,
    contexts: Slot<Context> = CONTEXTS,
    streams: Slot<Stream> = STREAMS,
    events: Slot<Event> = EVENTS,
    notifies: Slot<Notify> = NOTIFIES,
    buffers: Slot<Buffer> = BUFFERS,
    extents: Span<u32> = BUFFERS,
    threads: Slot<Thread> = THREADS,
    destroyed: Slot<DestroyedHandle> = REMEMBERED,
    lanes: Lane = LANES,
    clocks: ClockEntry = CLOCKS,
    marks: Mark = MARKS,
    signals: Signal = SIGNALS,
    regions: Cell<Region> = REGIONS,
    accesses: Span<Access> = ACCESSES,
    held: Held = HELD,
    waits: OpenWait = THREADS,
    models: Slot<Model> = MODELS,
    descriptors: Slot<Descriptor> = DESCRIPTORS,
    properties: PropertyNode = PROPERTIES,
    graphs: Slot<Graph> = GRAPHS,
    captures: Slot<Capture> = GRAPHS,
    groups: Slot<Group> = GROUPS,
    tracks: Track = TRACKS,
    nodes: Node = CAPTURED,
    pieces: Span<Piece> = CAPTURED,
    ;
    owned: Entry = OWNED,
    queues: Queue = QUEUES,
    steps: Step = STEPS,
    taints: Taint = TAINTED,
}
