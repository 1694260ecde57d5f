//! The state machines, in a folder for each area. No clock, thread id, file or environment is read
//! here. `runtime` is the base, and reaches the optional areas only through `area`.
//!
//! A call passes through [`Validator::begin`], which judges it and reserves what it needs, and
//! [`Validator::finish`], which confirms or undoes that with the driver's answer. Each handler makes
//! its checks in the order of the vendor's runtime, then calls [`Check::proceed`], and only then
//! changes state.
#![forbid(unsafe_code)]

mod area;
#[cfg(feature = "alloc")]
pub(crate) mod auxiliary;
pub(crate) mod call;
mod check;
#[cfg(feature = "alloc")]
pub(crate) mod collectives;
pub(crate) mod decode;
pub(crate) mod descriptors;
mod dispatch;
pub(crate) mod graphs;
#[cfg(feature = "_timeline")]
pub(crate) mod inspect;
pub(crate) mod media;
pub(crate) mod models;
#[cfg(feature = "alloc")]
pub(crate) mod operators;
mod prelude;
pub(crate) mod profiling;
pub(crate) mod runtime;
mod slots;
#[cfg(feature = "alloc")]
pub(crate) mod values;
mod watching;

use aclguard_hal::{AclCode, RunMode};

use self::call::{Call, Handle};
use self::check::{Check, Step, Stop};
use self::descriptors::properties::Properties;
use self::dispatch::Effect;
use self::runtime::destroyed::DestroyedHandles;
pub(crate) use self::runtime::routes::Route;
use self::runtime::{Buffer, Context, Device, Event, Notify, Stream, Thread, lifecycle, pageable};
pub use self::slots::Lent;
use crate::finding::Sink;
use crate::order::{LaneId, Order, OrderSlots};
use crate::storage::{Spans, Table, Tree};
use crate::{Chip, Finding, Full, Site};

area::areas! {
    base {
        problems:
            Lifecycle(runtime::problems::lifecycle::Problem),
            Devices(runtime::problems::devices::Problem),
            Streams(runtime::problems::streams::Problem),
            Events(runtime::problems::events::Problem),
            Memory(runtime::problems::memory::Problem),
            Callbacks(runtime::problems::callbacks::Problem),
            CaptureConflicts(runtime::problems::capture_conflicts::Problem),
            Waits(runtime::problems::waits::Problem),
    }
    Graphs in graphs {
        effects: Graph(graphs::Effect);
        problems:
            Capture(graphs::problems::capture::Problem),
            Graphs(graphs::problems::graphs::Problem),
            Groups(graphs::problems::groups::Problem),
            Built(graphs::problems::built::Problem),
    }
    Models in models {
        effects: Load(models::loading::Effect), Run(models::runs::Effect), Gear(models::gears::Effect);
        problems: Models(models::problems::models::Problem), Runs(models::problems::runs::Problem),
            Aipp(models::problems::aipp::Problem),
    }
    Profiling in profiler {
        effects:
            Collection(profiling::collection::Effect),
            Subscription(profiling::subscription::Effect),
            Marker(profiling::markers::Effect);
        problems:
            Profiling(profiling::problems::profiling::Problem),
            Markers(profiling::problems::markers::Problem),
    }
    Descriptors in descriptors {
        effects: Descriptor(descriptors::Effect);
        problems: Descriptors(descriptors::problems::Problem),
    }
    Media in media {
        effects: Media(media::Effect);
        problems: Media(media::problems::Problem),
    }
    #[cfg(feature = "alloc")]
    Auxiliary in auxiliary {
        effects: Auxiliary(auxiliary::Effect);
        problems:
    }
    #[cfg(feature = "alloc")]
    Values in values {
        effects: ;
        problems:
    }
    #[cfg(feature = "alloc")]
    Operators in operators {
        effects: Operator(operators::Effect);
        problems: Operators(operators::problems::Problem),
    }
    #[cfg(feature = "alloc")]
    Collectives in collectives {
        effects: Collective(collectives::Effect);
        problems: Collectives(collectives::problems::Problem),
    }
}

/// What a handler makes of a call: the effect to settle later, or the reason to stop.
type Verdict = Step<Effect>;

/// What becomes of a call that draws a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    /// An error stops the call, which then has no effect.
    Refuse,
    /// The call returns and does what it would in the vendor's runtime.
    Imitate,
    /// The call is always forwarded, and its real result is followed.
    Observe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// With `None`, nothing that depends on the chip is reported.
    pub chip: Option<Chip>,
    pub devices: u32,
    pub run_mode: RunMode,
    pub policy: Policy,
}

#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub thread: u64,
    pub site: Site,
    /// The call is already known to have failed, as in a recorded trace.
    pub has_failed: bool,
    /// The context that the caller makes current for this call, in place of the thread's own. Such
    /// a caller takes no room in the table of threads.
    pub context: Option<Handle>,
}

/// Why a call is not to be forwarded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    /// Under [`Policy::Refuse`] the first error, which the sink does not get. Otherwise the finding
    /// that made the runtime refuse the call, which the sink got too, unless the call was a probe.
    Misuse(Finding),
    Full(Full),
}

/// The driver's answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It holds the handle or address that the call gave out, if it gives one.
    Succeeded(u64),
    /// A query found unfinished work.
    NotReady,
    Failed(AclCode),
}

impl Outcome {
    pub const DONE: Self = Self::Succeeded(0);

    fn output(self) -> Option<u64> {
        if let Self::Succeeded(output) = self { Some(output) } else { None }
    }
}

/// A call between its check and its result. It holds reserved slots until it is finished.
#[must_use]
pub struct Ticket {
    origin: Origin,
    effect: Effect,
}

impl Ticket {
    /// The failure that the rules foresee for a call that changes state all the same.
    pub fn foreseen_failure(&self) -> Option<AclCode> {
        matches!(self.effect, Effect::Lifecycle(lifecycle::Effect::InitAgain))
            .then_some(AclCode::REPEAT_INITIALIZE)
    }
}

pub struct Validator<'s> {
    settings: Settings,
    lifecycle: lifecycle::Lifecycle,
    devices: Table<'s, Device>,
    /// A device was set or reset by an id that we could not see, so no device's count is certain.
    device_counts_unknown: bool,
    peers_unknown: bool,
    contexts: Table<'s, Context>,
    threads: Table<'s, Thread>,
    serving_threads: u32,
    running_callbacks: u32,
    /// A subscription named a thread or a stream that we could not see.
    servers_unknown: bool,
    streams: Table<'s, Stream>,
    events: Table<'s, Event>,
    notifies: Table<'s, Notify>,
    buffers: Table<'s, Buffer>,
    /// Each holds the slot of its buffer, and goes when that does.
    extents: Spans<'s, u32>,
    /// No two allocations overlap.
    allocations: Tree<u32>,
    registrations: Tree<u32>,
    #[cfg(feature = "alloc")]
    mappings: runtime::mappings::Mappings,
    destroyed: DestroyedHandles<'s>,
    order: Order<'s>,
    unsettled: pageable::Unsettled,
    #[cfg(feature = "std")]
    device_wait: Option<runtime::stream_lock::DeviceWait>,
    open_captures: u32,
    /// Holds the bytes that the host is using at this moment, which a replay must leave alone.
    host_lane: Option<LaneId>,

    /// The optional areas that the program has used.
    linked: [Option<&'static area::Entry>; AreaId::COUNT],
    graphs: graphs::Graphs<'s>,
    models: models::Models<'s>,
    descriptors: descriptors::Descriptors<'s>,
    properties: Properties<'s>,
    profiler: profiling::records::Profiler,
    media: media::Media,
    #[cfg(feature = "alloc")]
    auxiliary: auxiliary::Auxiliary,
    #[cfg(feature = "alloc")]
    collectives: collectives::Collectives,
    #[cfg(feature = "alloc")]
    operators: operators::Operators,
    #[cfg(feature = "alloc")]
    values: values::Values,
}

impl<'s> Validator<'s> {
    pub fn new(settings: Settings, slots: Lent<'s>) -> Self {
        let Lent { lanes, clocks, marks, signals, regions, accesses, held, waits, .. } = slots;
        let pieces = slots.pieces;
        let order =
            OrderSlots { lanes, clocks, marks, signals, regions, accesses, pieces, held, waits };
        let Lent { graphs, captures, groups, tracks, nodes, .. } = slots;
        let graphs = graphs::GraphSlots { graphs, captures, groups, tracks, nodes };
        Self {
            settings,
            lifecycle: lifecycle::Lifecycle::default(),
            devices: Table::new(slots.devices),
            device_counts_unknown: false,
            peers_unknown: false,
            contexts: Table::new(slots.contexts),
            threads: Table::new(slots.threads),
            serving_threads: 0,
            running_callbacks: 0,
            servers_unknown: false,
            streams: Table::new(slots.streams),
            events: Table::new(slots.events),
            notifies: Table::new(slots.notifies),
            buffers: Table::new(slots.buffers),
            extents: Spans::new(slots.extents),
            allocations: None,
            registrations: None,
            #[cfg(feature = "alloc")]
            mappings: runtime::mappings::Mappings::default(),
            destroyed: DestroyedHandles::new(slots.destroyed),
            order: Order::new(order, settings.policy == Policy::Refuse),
            unsettled: pageable::Unsettled::default(),
            #[cfg(feature = "std")]
            device_wait: None,
            open_captures: 0,
            host_lane: None,
            linked: [None; _],
            graphs: graphs::Graphs::new(graphs),
            models: models::Models::new(slots.models),
            descriptors: Table::new(slots.descriptors),
            properties: Properties::new(slots.properties),
            profiler: profiling::records::Profiler::default(),
            media: media::Media::default(),
            #[cfg(feature = "alloc")]
            auxiliary: auxiliary::Auxiliary::default(),
            #[cfg(feature = "alloc")]
            collectives: collectives::Collectives::default(),
            #[cfg(feature = "alloc")]
            operators: operators::Operators::default(),
            #[cfg(feature = "alloc")]
            values: values::Values::default(),
        }
    }

    /// Describes the machine, if that was not known at first. No device may be in use yet.
    pub fn configure(&mut self, chip: Option<Chip>, devices: u32, run_mode: RunMode) {
        self.settings = Settings { chip, devices, run_mode, ..self.settings };
    }

    /// From now on, media calls are held only to what is true of every chip.
    pub fn doubt_chip(&mut self) {
        self.media.doubt_chip();
    }

    #[cfg(feature = "alloc")]
    pub(crate) fn is_description_idle(&mut self, raw: u64) -> bool {
        media::objects::is_idle(self, raw)
    }

    /// Whether the host, or the next task of this stream, can write these bytes with no race now or
    /// at a graph's launch.
    pub(crate) fn may_overwrite(&mut self, address: u64, size: u64, stream: Option<u64>) -> bool {
        use crate::order::{Extent, View};

        let place = self.place(call::Pointer::at(address));
        let Some(access) = self.use_of(place, Extent::bytes(0, size), true) else { return false };
        let stream = stream.and_then(|raw| self.streams.find(raw));
        let view = stream.map_or(View::Host, |stream| View::Lane(self.streams[stream].lane));
        !self.order.is_captured(access.region)
            && self.order.in_flight(view, access.region, access.extent).is_none()
    }

    pub(crate) fn media_figures(&self) -> &'static media::figures::Figures {
        self.media.figures(self)
    }

    /// Whether handles are made up, as opposed to given out by a driver whose word counts.
    fn makes_up_handles(&self) -> bool {
        self.settings.policy == Policy::Imitate
    }

    /// Judges a call. With a ticket, make the call and pass its result to [`finish`](Self::finish).
    pub fn begin(
        &mut self,
        call: &Call<'_>,
        origin: Origin,
        sink: &mut Sink<'_>,
    ) -> Result<Ticket, Halt> {
        match self.begin_routine(call, &origin) {
            Some(routine) => Ok(routine.into_ticket(origin)),
            None => self.begin_in_full(call, origin, sink),
        }
    }

    /// As [`begin`](Self::begin), without trying the fast path.
    pub fn begin_in_full(
        &mut self,
        call: &Call<'_>,
        origin: Origin,
        sink: &mut Sink<'_>,
    ) -> Result<Ticket, Halt> {
        self.begin_routed(Route::of(call), call, origin, sink)
    }

    /// `route` must be that of `call`. The result has the caller's own error, which spares the stack
    /// a copy.
    pub(crate) fn begin_routed<E: From<Halt>>(
        &mut self,
        route: Route,
        call: &Call<'_>,
        origin: Origin,
        sink: &mut Sink<'_>,
    ) -> Result<Ticket, E> {
        let mut check = Check::new(origin, self.settings.policy, sink);
        self.lifecycle.check_initialized(call, &mut check);
        self.check_reentry(call, &mut check);
        #[cfg(feature = "std")]
        runtime::stream_lock::check(self, call, &mut check);
        self.unsettled.note_call(call);
        let step = route.0(self, call, &mut check);
        self.conclude(&mut check, call, origin, step)
    }

    /// Reports the findings of a call that its handler has judged.
    // In firmware, its frame must not add to the handler's.
    #[cfg_attr(feature = "std", inline(always))]
    #[cfg_attr(not(feature = "std"), inline(never))]
    fn conclude<E: From<Halt>>(
        &mut self,
        check: &mut Check,
        call: &Call<'_>,
        origin: Origin,
        step: Verdict,
    ) -> Result<Ticket, E> {
        if check.has_problems() || matches!(call, Call::Free { .. }) {
            self.lend_each(&mut |area, base| area.review(base, check, call));
        }
        let halt = check.report(step.as_ref().err());
        match (step, halt) {
            (Ok(effect), _) => Ok(Ticket { origin, effect }),
            (Err(Stop::Full(full)), _) => Err(Halt::Full(full).into()),
            (Err(_), Some(finding)) if self.settings.policy != Policy::Observe => {
                Err(Halt::Misuse(finding).into())
            }
            (Err(_), _) => Ok(Ticket { origin, effect: Effect::None }),
        }
    }

    /// Confirms or undoes a call. Returns the value by which its output is known: the one given, or
    /// for an object that already had one, that.
    pub fn finish(&mut self, ticket: Ticket, outcome: Outcome, sink: &mut Sink<'_>) -> Option<u64> {
        #[cfg(feature = "alloc")]
        if let (Outcome::Failed(_), Effect::Wait(_)) = (outcome, &ticket.effect) {
            self.note_stall(ticket.origin.site);
        }
        ticket.effect.settle(self, ticket.origin, outcome, sink).or(outcome.output())
    }
}
