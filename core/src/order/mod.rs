//! Happens-before between streams and the host.
//!
//! Each stream is a *lane*. One counter stamps all tasks, so a stamp (lane, tick) stays meaningful
//! after its lane is reused. A lane's clock holds what its next task comes after; what the host has
//! seen complete is each lane's `done`, and is dropped from clocks and access trees as it is met.
//! The cost of a call therefore follows the work in flight.
//!
//! A lane is *blind* after a call whose ordering we cannot see. Until the host has waited for it,
//! its tasks are not judged, and whatever waits for it is taken to come after everything.

mod accesses;
#[cfg(feature = "alloc")]
mod bundles;
mod captured;
mod clock;
#[cfg(feature = "alloc")]
mod covered;
mod extent;
#[cfg(feature = "_timeline")]
mod followed;
mod held;
#[cfg(feature = "_timeline")]
mod journal;
mod lanes;
mod marks;
#[cfg(feature = "std")]
mod pending;
mod replays;
mod signals;
mod tasks;
mod waits;

pub(crate) use accesses::{Access, AccessId, Conflict, Region, Use, View};
pub(crate) use captured::{Footprint, Piece, Spot};
pub(crate) use clock::ClockEntry;
pub(crate) use extent::Extent;
#[cfg(feature = "_timeline")]
pub use followed::PendingUse;
pub(crate) use held::{Held, Op};
#[cfg(feature = "_timeline")]
pub use journal::Entry;
pub use lanes::QueuedTask;
pub(crate) use lanes::{Cover, Lane, LaneId, Stamp, Unserved};
pub(crate) use marks::{Mark, MarkId};
pub(crate) use replays::Room;
pub(crate) use signals::{Signal, SignalId};
pub(crate) use tasks::{OpenTask, Task};
pub(crate) use waits::{HostWait, OpenWait, Scope};

use crate::finding::Site;
use crate::storage::{Arena, Backing, Cell, Link, Pool, Span, Spans};

pub(crate) struct Order<'s> {
    /// The last tick given out.
    now: u64,
    lanes: Pool<'s, Lane>,
    /// The lanes with work that the host has not seen complete.
    busy: Option<LaneId>,
    /// Stands for every stream that was created out of sight.
    unknown_lane: Option<LaneId>,
    abandoned_lanes: u32,
    /// While a capture may have members that we cannot see, or a stream is bound to a model, blind lanes stay blind.
    pub open_recordings: u32,
    unserved_lanes: u32,
    clocks: clock::Clocks<'s>,
    marks: Pool<'s, Mark>,
    signals: Pool<'s, Signal>,
    regions: Arena<'s, Region>,
    accesses: Spans<'s, Access>,
    /// The number of accesses at which finished ones are next swept away.
    sweep_at: usize,
    #[cfg(feature = "alloc")]
    bundles: bundles::Bundles,
    /// Only a program that copies pageable memory has this list.
    #[cfg(feature = "std")]
    pending: Option<pending::Pending>,
    pieces: Spans<'s, Piece>,
    held: Pool<'s, Held>,
    waits: Pool<'s, OpenWait>,
    open_waits: Option<Link<OpenWait>>,
    /// Judge the tasks of a held lane when they are queued, because they cannot be refused later.
    judge_when_queued: bool,
    #[cfg(feature = "_timeline")]
    journal: Option<alloc::vec::Vec<Entry>>,
    /// The latest uses of followed buffers.
    #[cfg(feature = "_timeline")]
    new_uses: alloc::vec::Vec<PendingUse>,
}

pub(crate) struct OrderSlots<'s> {
    pub lanes: Backing<'s, Lane>,
    pub clocks: Backing<'s, ClockEntry>,
    pub marks: Backing<'s, Mark>,
    pub signals: Backing<'s, Signal>,
    pub regions: Backing<'s, Cell<Region>>,
    pub accesses: Backing<'s, Span<Access>>,
    pub pieces: Backing<'s, Span<Piece>>,
    pub held: Backing<'s, Held>,
    pub waits: Backing<'s, OpenWait>,
}

impl<'s> Order<'s> {
    pub fn new(slots: OrderSlots<'s>, judge_when_queued: bool) -> Self {
        Self {
            now: 0,
            lanes: Pool::new(slots.lanes),
            busy: None,
            unknown_lane: None,
            abandoned_lanes: 0,
            open_recordings: 0,
            unserved_lanes: 0,
            clocks: clock::Clocks::new(slots.clocks),
            marks: Pool::new(slots.marks),
            signals: Pool::new(slots.signals),
            regions: Arena::new(slots.regions),
            accesses: Spans::new(slots.accesses),
            sweep_at: 0,
            #[cfg(feature = "alloc")]
            bundles: bundles::Bundles::default(),
            #[cfg(feature = "std")]
            pending: None,
            pieces: Spans::new(slots.pieces),
            held: Pool::new(slots.held),
            waits: Pool::new(slots.waits),
            open_waits: None,
            judge_when_queued,
            #[cfg(feature = "_timeline")]
            journal: None,
            #[cfg(feature = "_timeline")]
            new_uses: alloc::vec::Vec::new(),
        }
    }

    /// Shows `visit` every site that a later finding could name, and perhaps a few more.
    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.lanes.slots().for_each(|lane| self.lanes[lane].visit_sites(visit));
        self.signals.slots().for_each(|signal| self.signals[signal].visit_sites(visit));
        self.marks.slots().for_each(|mark| visit(self.marks[mark].site));
        self.held.slots().for_each(|held| visit(self.held[held].site));
        let touches = self.accesses.pool.slots().flat_map(|it| self.accesses[it].value.touches);
        touches.for_each(|touch| visit(touch.site));
        for piece in self.pieces.pool.slots().map(|piece| &self.pieces[piece].value) {
            let freed = piece.freed.into_iter().flat_map(|(buffer, site)| [buffer.created, site]);
            freed.chain([piece.site]).for_each(&mut *visit);
        }
        self.regions.values().for_each(|region| visit(region.object.created));
    }
}
