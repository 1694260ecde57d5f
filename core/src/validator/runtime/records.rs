//! What the validator remembers of each object.

use crate::order::Stamp;
use crate::storage::Link;
use crate::validator::prelude::*;

/// Stands for a type of an optional area, in an id that the base only keeps for that area.
pub(crate) enum Opaque {}

/// The place of a stream, or of an event's record, in an open capture.
#[derive(Clone, Copy)]
pub(crate) struct InCapture {
    pub id: Link<Opaque>,
    /// The call that put it there.
    pub since: Site,
}

pub(crate) struct Device {
    pub number: i32,
    pub state: DeviceState,
    pub default_context: Option<Id<Context>>,
    pub explicit_contexts: u32,
    pub streams: u32,
    /// The internal streams that graphs hold.
    pub graph_streams: u32,
    /// The warning that they are running out has been given.
    pub budget_reported: bool,
    pub hardware_events: u32,
    pub notifies: u32,
    /// A bit for each device whose memory this one may reach.
    pub peers: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum DeviceState {
    Unset { last_reset: Option<Site> },
    Set { count: u32, first: Site },
}

pub(crate) struct Context {
    pub object: Object,
    /// `None` if the id was unknown.
    pub device: Option<Id<Device>>,
    pub state: ContextState,
    pub default_stream: DefaultStream,
    pub health: Health,
    pub leak_reported: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum ContextState {
    /// It may be used.
    Active,
    /// An explicit context after its device's last reset. It works, but the vendor forbids its use.
    Outlived { reset: Site },
    /// A default context while its device is not set. The same object returns with the next set.
    Dormant { since: Site },
}

#[derive(Clone, Copy)]
pub(crate) enum DefaultStream {
    Absent,
    Live(Id<Stream>),
    Destroyed(Site),
}

/// What a failed task does to a context.
#[derive(Clone, Copy)]
pub(crate) enum Health {
    Continues,
    Stops { since: Site },
    Stopped { since: Site, code: AclCode, fault: Site },
}

pub(crate) struct Thread {
    pub binding: Binding,
    pub serves: Option<Service>,
    pub callback: Option<RunningCallback>,
    pub modes: ThreadModes,
}

/// A thread's current context.
#[derive(Clone, Copy)]
pub(crate) enum Binding {
    /// The thread has no context. `lost` is the call that ended its last one.
    None { lost: Option<Site> },
    /// `aclrtSetDevice` bound it. The thread's last reset of any device undoes it.
    ByDevice { context: Id<Context>, since: Site },
    /// `aclrtCreateContext` or `aclrtSetCurrentContext` bound it.
    Explicit { context: Id<Context>, since: Site },
    /// Another thread destroyed it. The runtime keeps its memory until this thread notices.
    Dangling { raw: u64, destroyed: Site },
    /// A call that we could not follow may have bound any context.
    Unknown,
}

/// The streams whose callbacks a thread serves.
#[derive(Clone, Copy)]
pub(crate) struct Service {
    pub device: Option<Id<Device>>,
    pub streams: u32,
    /// Its successful `aclrtProcessReport` calls, less the callbacks that it was seen to enter. Above
    /// 0, it ran callbacks that we did not see.
    pub unseen_reports: i32,
    pub since: Site,
}

#[derive(Clone, Copy)]
pub(crate) struct RunningCallback {
    pub launched: Option<Site>,
    pub context: Option<Id<Context>>,
    /// Its place in its stream, if it holds the stream back.
    pub blocks: Option<Stamp>,
}

pub(crate) struct Stream {
    pub lane: LaneId,
    /// `None` if the thread's context was unknown.
    pub context: Option<Id<Context>>,
    pub device: Option<Id<Device>>,
    pub is_default: bool,
    /// `None` if they are unknown. Only hand-built graphs read them.
    #[cfg(feature = "alloc")]
    pub flags: Option<aclguard_hal::StreamFlags>,
    pub host_can_wait: bool,
    pub device_only: bool,
    pub can_be_captured: bool,
    /// It is bound to a graph that is built by hand.
    pub is_bound: bool,
    /// Its part of the graph, while it is being captured.
    pub track: Option<InCapture>,
    pub grouping: Grouping,
    pub stops_since: Option<Site>,
    pub server: Server,
    pub callbacks: CallbackQueue,
    pub leak_reported: bool,
}

impl Stream {
    /// Whether its kernels run, as opposed to being kept for a graph or used for an update.
    #[inline]
    pub fn runs_kernels(&self) -> bool {
        self.track.is_none()
            && !self.is_bound
            && !matches!(self.grouping, Grouping::Updating { .. })
    }
}

/// Who runs a stream's callbacks.
#[derive(Clone, Copy)]
pub(crate) enum Server {
    Nobody,
    Subscriber { thread: Option<u64>, since: Site },
    Runtime { since: Site },
}

/// The callbacks that were launched and not entered. Those known to be due are dropped, since
/// entering them proves nothing new; the numbers keep the rest in step.
#[derive(Clone, Copy, Default)]
pub(crate) struct CallbackQueue {
    pub first: Option<MarkId>,
    pub last: Option<MarkId>,
    pub launched: u32,
    pub entered: u32,
}

/// What events, notifies and buffers share: they belong to a device, and may outlive it.
#[derive(Clone, Copy)]
pub(crate) struct Ownership {
    pub device: Option<Id<Device>>,
    pub leak_reported: bool,
}

pub(crate) struct Event {
    pub object: Object,
    pub ownership: Ownership,
    pub context: Option<Id<Context>>,
    /// The call that closed its device.
    pub orphaned: Option<Site>,
    pub kind: EventKind,
    pub flags: EventFlags,
    pub is_ex: bool,
    pub was_awaited: bool,
    pub latest: Option<MarkId>,
    /// Its latest record in an open capture, which a wait refers to in place of `latest`.
    pub captured: Option<InCapture>,
    /// Whether its first record, and its first wait, had the external flag.
    pub records_are_external: Option<bool>,
    pub waits_are_external: Option<bool>,
    /// A graph has used it with the external flag.
    pub is_external: bool,
    /// How many tasks of graphs need it to live.
    pub graph_uses: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum EventKind {
    /// A wait refers to the latest record, and one before any record is refused.
    Plain,
    /// A wait refers to the latest record, and one before any record does nothing.
    Ex,
    Latch(SignalId),
    /// It can be recorded, but no stream can wait for it.
    Marker,
    DeviceOnly,
    /// Its flags are unknown, or something out of sight records it.
    Unknown,
}

pub(crate) struct Notify {
    pub object: Object,
    pub ownership: Ownership,
    pub orphaned: Option<Site>,
    pub signal: SignalId,
}

pub(crate) struct Buffer {
    pub base: u64,
    /// These two are [`size`](Self::size). As one `Option`, they would take 8 bytes more.
    bytes: u64,
    is_size_known: bool,
    pub kind: BufferKind,
    pub ownership: Ownership,
    pub region: Id<Region>,
    /// Its release has begun, so its address may already be someone else's.
    pub leaving: bool,
}

impl Buffer {
    /// A buffer that has no address yet.
    pub fn new(
        kind: BufferKind,
        size: Option<u64>,
        ownership: Ownership,
        region: Id<Region>,
    ) -> Self {
        let (bytes, is_size_known) = (size.unwrap_or(0), size.is_some());
        Self { base: 0, bytes, is_size_known, kind, ownership, region, leaving: false }
    }

    #[inline]
    pub fn size(&self) -> Option<u64> {
        self.is_size_known.then_some(self.bytes)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferKind {
    Allocated(Family),
    Registered,
}

/// A destroyed object.
#[derive(Clone, Copy)]
pub(crate) struct DestroyedHandle {
    pub object: Object,
    pub destroyed: Site,
}

/// What a stream does with kernels.
#[derive(Clone, Copy)]
pub(crate) enum Grouping {
    /// The stream neither records nor updates a task group.
    None,
    /// The group is gone if its capture ended first. The runtime then leaves the stream like this.
    Recording { group: Id<Opaque>, since: Site },
    /// `None` for a group that we cannot see.
    Updating { group: Option<Id<Opaque>>, since: Site },
}

impl Grouping {
    /// What the stream is inside, and since when.
    pub(crate) fn scope(self) -> Option<(&'static str, Site)> {
        match self {
            Self::None => None,
            Self::Recording { since, .. } => Some(("a task group", since)),
            Self::Updating { since, .. } => Some(("an update", since)),
        }
    }
}

/// What capture modes need to know of a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadModes {
    /// The mode that the thread has exchanged in. `None` if it is unknown.
    pub own: Option<CaptureMode>,
    /// The captures that it began and did not end itself.
    pub global: u32,
    pub thread_local: u32,
    /// The latest of those, while there are any.
    pub began: Option<Site>,
}

impl ThreadModes {
    pub const INITIAL: Self =
        Self { own: Some(CaptureMode::Global), global: 0, thread_local: 0, began: None };
}
