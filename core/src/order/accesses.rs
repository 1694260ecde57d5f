//! The bytes that unfinished tasks read and write, and conflicts with them.

use super::extent::Rows;
use super::{Extent, LaneId, Op, Order, Scope, Stamp};
use crate::finding::{Object, Site, TaskUse, Verb};
use crate::storage::{Fate, Full, Id, Link, Span, TableKind, Tree};

/// The tick of a task that the driver has not accepted yet: no wait or record includes it.
const OPEN: u64 = u64::MAX;
const FEWEST_TO_SWEEP: usize = 64;

/// The accesses to one buffer. Reads stand apart so that a read never has to look at another.
pub(crate) struct Region {
    pub(super) object: Object,
    reads: Tree<Access>,
    writes: Tree<Access>,
    /// How many held steps will use it.
    pub(super) held: u32,
    /// The first of the captured pieces that use it.
    pub(super) pieces: super::Footprint,
}

impl Region {
    pub(super) fn tree(&mut self, write: bool) -> &mut Tree<Access> {
        if write { &mut self.writes } else { &mut self.reads }
    }
}

pub(crate) struct Access {
    tick: u64,
    lane: LaneId,
    pub(super) site: Site,
    region: Id<Region>,
    rows: Rows,
    write: bool,
    /// The next access of the same task, while it is open.
    sibling: Option<Link<Span<Access>>>,
}

impl Span<Access> {
    pub(super) fn is_open(&self) -> bool {
        self.value.tick == OPEN
    }

    pub(super) fn stamp(&self) -> Stamp {
        Stamp { lane: self.value.lane, tick: self.value.tick }
    }

    fn as_use(&self) -> Use {
        let range = self.range();
        let extent = Extent { start: range.start, end: range.end, rows: self.value.rows };
        Use { region: self.value.region, extent, write: self.value.write }
    }
}

/// Some bytes of one buffer, read or written.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub region: Id<Region>,
    pub extent: Extent,
    pub write: bool,
}

/// From where an access is made.
#[derive(Clone, Copy)]
pub(crate) enum View {
    Host,
    /// The next task of a lane, or the host just after waiting for that lane.
    Lane(LaneId),
    /// The host just after a device-wide wait.
    After(Scope),
    /// Inside a blocking callback, which holds back the tasks behind it.
    Callback(Stamp),
}

/// An earlier access that is not ordered before a new one.
pub(crate) struct Conflict {
    pub stream: Object,
    pub site: Site,
    pub task: TaskUse,
}

/// A task between its check and the driver's answer.
pub(crate) enum Task {
    Open { lane: LaneId, began: u64, first: Option<Link<Span<Access>>> },
    Held(Stamp),
}

impl Order<'_> {
    pub fn open_region(&mut self, object: Object) -> Option<Id<Region>> {
        self.regions.insert(Region { object, reads: None, writes: None, held: 0, pieces: None })
    }

    pub fn close_region(&mut self, region: Id<Region>) {
        self.forget_accesses(region);
        self.regions.remove(region);
    }

    pub fn has_region(&self, region: Id<Region>) -> bool {
        self.regions.get(region).is_some()
    }

    pub fn region_object(&self, region: Id<Region>) -> Object {
        self.regions[region].object
    }

    pub(super) fn forget_accesses(&mut self, region: Id<Region>) {
        let Some(region) = self.regions.get_mut(region) else { return };
        for write in [false, true] {
            // An open access belongs to its ticket.
            let fate = |_, span: &Span<Access>| {
                if span.value.tick == OPEN { Fate::Detach } else { Fate::Remove }
            };
            self.accesses.visit(region.tree(write), 0..u64::MAX, fate);
        }
    }

    /// Whether a task queued on `lane` now can be judged now.
    #[inline]
    pub fn judges_now(&self, lane: LaneId) -> bool {
        !self.lanes[lane].blind && (self.judge_when_queued || !self.is_held(lane))
    }

    /// The latest access that conflicts with `new` and is not ordered before it.
    #[inline]
    pub fn conflict(&mut self, view: View, new: Use) -> Option<Conflict> {
        let Self {
            regions, accesses, lanes, clocks, busy, judge_when_queued: must_be_sure, ..
        } = self;
        let region = regions.get_mut(new.region)?;
        let sees = |lane: LaneId, stamp: Stamp| {
            stamp.lane == lane || lanes[lane].blind || clocks.includes(lanes[lane].clock, stamp)
        };
        let is_ordered = |stamp: Stamp| match view {
            View::Host => false,
            View::Lane(lane) => sees(lane, stamp),
            View::After(scope) => core::iter::successors(*busy, |&lane| lanes[lane].next_busy)
                .any(|lane| scope.includes(lane, lanes[lane].cover) && sees(lane, stamp)),
            View::Callback(callback) => {
                // A lane's clock holds for a task only if no wait has added to it since.
                let is_sure = stamp.lane == callback.lane
                    || (stamp.tick != OPEN && lanes[stamp.lane].last_join < stamp.tick);
                stamp.tick > callback.tick
                    && sees(stamp.lane, callback)
                    && (is_sure || !*must_be_sure)
            }
        };
        let mut latest: Option<(u64, Link<Span<Access>>)> = None;
        let mut judge = |link, span: &Span<Access>| {
            let stamp = span.stamp();
            if stamp.is_done(lanes) {
                return Fate::Remove;
            }
            if latest.is_none_or(|(tick, _)| tick < stamp.tick)
                && !is_ordered(stamp)
                && span.as_use().extent.overlaps(&new.extent)
            {
                latest = Some((stamp.tick, link));
            }
            Fate::Keep
        };
        accesses.visit(&mut region.writes, new.extent.range(), &mut judge);
        if new.write {
            accesses.visit(&mut region.reads, new.extent.range(), &mut judge);
        }
        let buffer = region.object;
        let span = &self.accesses[latest?.1];
        Some(self.conflict_with(span.value.lane, span.value.site, span.as_use(), buffer))
    }

    /// A task that may still use these bytes, a held one included.
    pub fn in_flight(
        &mut self,
        view: View,
        region: Id<Region>,
        extent: Extent,
    ) -> Option<Conflict> {
        // The tasks behind a blocking callback are still to come, which is no help to a release.
        let view = if let View::Callback(_) = view { View::Host } else { view };
        self.conflict(view, Use { region, extent, write: true }).or_else(|| {
            let buffer = self.regions.get(region).filter(|region| region.held > 0)?.object;
            let (lane, site, access) = self.held_use(region, extent)?;
            Some(self.conflict_with(lane, site, access, buffer))
        })
    }

    fn conflict_with(&self, lane: LaneId, site: Site, access: Use, buffer: Object) -> Conflict {
        Conflict {
            stream: self.lanes[lane].object,
            site,
            task: self.describe(lane, site, access, buffer),
        }
    }

    pub fn describe(&self, lane: LaneId, site: Site, access: Use, buffer: Object) -> TaskUse {
        let Extent { start, end, .. } = access.extent;
        TaskUse {
            stream: self.lanes[lane].object,
            buffer,
            site,
            start,
            end,
            verb: Verb::of(access.write),
        }
    }

    /// Makes room for `count` accesses of one task, and starts it.
    #[inline]
    pub fn begin_task(&mut self, lane: LaneId, site: Site, count: usize) -> Result<Task, Full> {
        self.ensure_access_room(count)?;
        if self.judges_now(lane) || self.lanes[lane].blind {
            return Ok(Task::Open { lane, began: self.now, first: None });
        }
        self.ensure_held_room(lane, count)?;
        Ok(Task::Held(Stamp { lane, tick: self.advance(lane, site) }))
    }

    /// Adds one of the accesses that [`begin_task`](Self::begin_task) made room for.
    #[inline]
    pub fn add_use(&mut self, task: &mut Task, site: Site, access: Use) {
        #[cfg(feature = "_timeline")]
        self.note_use(site, access);
        match task {
            Task::Open { lane, .. } if self.lanes[*lane].blind => {}
            Task::Open { lane, first, .. } => {
                *first = self
                    .insert_access(Stamp { lane: *lane, tick: OPEN }, site, access, *first)
                    .or(*first);
            }
            Task::Held(at) => {
                self.regions[access.region].held += 1;
                self.accesses.pool.reserve();
                self.hold(*at, site, Op::Access(access));
            }
        }
    }

    /// Stamps an accepted task, or takes back one that was refused or whose stream is gone.
    #[inline]
    pub fn end_task(&mut self, task: Task, site: Site, accepted: bool) {
        let (lane, began, mut next) = match task {
            Task::Open { lane, began, first } => (lane, began, first),
            Task::Held(_) if accepted => return,
            Task::Held(at) => return self.cancel_held(at, |op| matches!(op, Op::Access(_))),
        };
        let at = accepted.then(|| Stamp { lane, tick: self.advance(lane, site) });
        // A wait that another thread queued meanwhile may stand after this task.
        let trust_clock = self.lanes[lane].last_join <= began;
        while let Some(link) = next {
            next = self.accesses[link].value.sibling;
            let access = self.accesses[link].as_use();
            match (
                at,
                self.regions.get_mut(access.region).filter(|_| self.accesses[link].is_in_tree()),
            ) {
                (_, None) => self.accesses.pool.remove(link),
                (None, Some(region)) => {
                    let fate = |node, _: &Span<Access>| {
                        if node == link { Fate::Remove } else { Fate::Keep }
                    };
                    self.accesses.visit(region.tree(access.write), access.extent.range(), fate);
                }
                (Some(at), Some(_)) => {
                    self.accesses[link].value.tick = at.tick;
                    self.supersede(at, access, trust_clock);
                }
            }
        }
    }

    pub(super) fn add_access(&mut self, at: Stamp, site: Site, access: Use) {
        if self.insert_access(at, site, access, None).is_some() {
            self.supersede(at, access, true);
        }
    }

    #[inline]
    fn insert_access(
        &mut self,
        at: Stamp,
        site: Site,
        access: Use,
        sibling: Tree<Access>,
    ) -> Option<Link<Span<Access>>> {
        let Use { region, extent, write } = access;
        let value = Access {
            tick: at.tick,
            lane: at.lane,
            site,
            region,
            rows: extent.rows,
            write,
            sibling,
        };
        self.accesses.insert(self.regions.get_mut(region)?.tree(write), extent.range(), value)
    }

    /// Drops the accesses that `new` stands in for: whatever races with them races with it.
    #[inline]
    fn supersede(&mut self, at: Stamp, new: Use, trust_clock: bool) {
        let Self { regions, accesses, lanes, clocks, .. } = self;
        let Some(region) = regions.get_mut(new.region) else { return };
        let fate = |_, span: &Span<Access>| {
            let stamp = span.stamp();
            let is_before = || {
                if stamp.lane == at.lane {
                    stamp.tick < at.tick
                } else {
                    trust_clock && clocks.includes(lanes[at.lane].clock, stamp)
                }
            };
            if stamp.is_done(lanes) || (new.extent.covers(&span.as_use().extent) && is_before()) {
                Fate::Remove
            } else {
                Fate::Keep
            }
        };
        accesses.visit(&mut region.reads, new.extent.range(), fate);
        if new.write {
            accesses.visit(&mut region.writes, new.extent.range(), fate);
        }
    }

    #[inline]
    pub(super) fn ensure_access_room(&mut self, count: usize) -> Result<(), Full> {
        let pool = &self.accesses.pool;
        if pool.len() >= self.sweep_at || !pool.has_room(count) {
            self.sweep();
        }
        if self.accesses.pool.has_room(count) { Ok(()) } else { Err(Full(TableKind::Accesses)) }
    }

    /// Drops finished accesses that no later one happened to meet. It runs when their number has
    /// doubled, which spreads its cost evenly.
    #[cold]
    fn sweep(&mut self) {
        for link in self.accesses.pool.slots() {
            let span = &self.accesses[link];
            if !span.is_in_tree() || !span.stamp().is_done(&self.lanes) {
                continue;
            }
            let Use { region, extent, write } = span.as_use();
            let Some(region) = self.regions.get_mut(region) else { continue };
            let fate = |_, span: &Span<Access>| {
                if span.stamp().is_done(&self.lanes) { Fate::Remove } else { Fate::Keep }
            };
            self.accesses.visit(region.tree(write), extent.range(), fate);
        }
        let pool = &self.accesses.pool;
        self.sweep_at = (pool.len() * 2).max(pool.slots().len()).max(FEWEST_TO_SWEEP);
    }
}
