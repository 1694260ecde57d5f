//! What the validator remembers of the profiler.

use crate::validator::descriptors::properties::List;
use crate::validator::prelude::*;

#[derive(Default)]
pub(in crate::validator) struct Profiler {
    pub(super) mode: Mode,
    pub(super) was_initialized: bool,
    pub(super) latch: Latch,
    pub(super) markers: Markers,
    /// Some collection has asked for markers. The profiler never forgets that.
    pub(super) wants_markers: bool,
    /// An operator's range has been pushed. The profiler keeps the latest, and a pop does not take it away.
    pub(super) has_operator_range: bool,
    pub(super) pool: StampPool,
    /// The stamps that are pushed, the latest first.
    pub(super) stack: List,
    /// The strings that were last taken out of operator records, the latest first.
    pub(super) fetched: List,
    /// The latest call that closed a pipe.
    pub(super) closed_pipe: Option<Site>,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Mode {
    #[default]
    Off,
    /// The profiler is initialized, and is not collecting.
    Ready { since: Site },
    /// `running` is `None` if the latch swallowed the start.
    Collecting { since: Site, started: Site, running: Option<Selection> },
    /// `models` counts those that were unloaded while subscribed too.
    Subscribed { since: Site, models: u32, request: Request },
    /// A call that we could not follow may have changed the mode.
    Unknown,
}

/// Every `aclprofStart` sets it, only `aclprofStop` clears it, and while it is set a start does
/// nothing. Here it is followed outside a collection.
#[derive(Clone, Copy, Default)]
pub(super) enum Latch {
    #[default]
    Clear,
    ByFailedStart(Site),
    /// A collection ended without a stop, which was reported then.
    ByCollection,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Markers {
    #[default]
    Off,
    On,
    Stopped(Site),
    Unknown,
}

/// A bit for each of the profiler's stamps. A range's id is the slot of its stamp.
#[derive(Default)]
pub(super) struct StampPool {
    pub in_use: u128,
    pub ever_started: u128,
    pub open: u128,
    /// A stamp that we could not see started a range.
    pub is_unknown: bool,
}

/// What a collection is to record.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::validator) struct Selection {
    /// The flags include those that they imply.
    pub flags: Option<u64>,
    pub metric: Option<i32>,
    /// Each selected device has its bit set.
    pub devices: Option<u64>,
}

/// What a subscription is to record.
#[derive(Clone, Copy, Default)]
pub(in crate::validator) struct Request {
    pub times: Option<bool>,
    pub metric: Option<i32>,
}

/// One model's subscription.
#[derive(Clone, Copy)]
pub(in crate::validator) struct Subscription {
    pub since: Site,
    pub descriptor: Option<i64>,
    /// The memory that holds the descriptor, if we track it.
    pub holder: Option<Id<Buffer>>,
    /// The records made since the program was last seen to read any.
    pub unread: u64,
}

/// Whether two values are both known, and differ.
pub(super) fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one != other)
}

impl Profiler {
    pub(super) fn sites(&self) -> [Option<Site>; 5] {
        let [since, started] = match self.mode {
            Mode::Ready { since } | Mode::Subscribed { since, .. } => [Some(since), None],
            Mode::Collecting { since, started, .. } => [Some(since), Some(started)],
            Mode::Off | Mode::Unknown => [None, None],
        };
        let failed = if let Latch::ByFailedStart(site) = self.latch { Some(site) } else { None };
        let stopped = if let Markers::Stopped(site) = self.markers { Some(site) } else { None };
        [since, started, failed, stopped, self.closed_pipe]
    }
}
