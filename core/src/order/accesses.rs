//! The bytes that unfinished tasks read and write, and conflicts with them.

use super::extent::Rows;
use super::{Extent, Lane, LaneId, Order, Scope, Stamp};
use crate::finding::{Object, Site, TaskUse, Verb};
use crate::storage::{Fate, Id, Link, Pool, Span, Spans, Tree};

/// The tick of a task that the driver has not accepted yet: no wait or record includes it.
pub(super) const OPEN: u64 = u64::MAX;
/// The tick of no task. It counts as done on every lane.
pub(super) const VACANT: u64 = 0;

/// The accesses to one buffer.
pub(crate) struct Region {
    pub(super) object: Object,
    /// Those of calls in progress, which belong to their tickets.
    pub(super) open: Tree<Access>,
    pub(super) accepted: Tree<Access>,
    /// Those that a later access on another stream stands in for.
    #[cfg(feature = "alloc")]
    pub(super) covered: Tree<Access>,
    /// The buffer's address, if a watcher wants to hear of its uses.
    #[cfg(feature = "_timeline")]
    pub(super) followed: Option<core::num::NonZeroU64>,
    /// How many held steps will use it.
    pub(super) held: u32,
    /// The first of the captured pieces that use it.
    pub(super) pieces: super::Footprint,
}

impl Region {
    /// The accepted access to just these bytes, if no other overlaps them.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn sole_access(&self, accesses: &Spans<Access>, extent: Extent) -> Option<AccessId> {
        let link = accesses.starting_at(self.accepted, extent.start)?;
        accesses[link].is_sole_for(link, extent).then_some(link)
    }
}

/// One task's read or write.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(super) struct Touch {
    pub tick: u64,
    pub lane: LaneId,
    pub site: Site,
}

impl Touch {
    #[inline]
    pub fn stamp(&self) -> Stamp {
        Stamp { lane: self.lane, tick: self.tick }
    }
}

/// A read and a write of the same bytes. Programs use the same ranges over and over, so a new task
/// mostly takes the place of an earlier one here, and no tree changes.
pub(crate) struct Access {
    /// The read, then the write.
    pub(super) touches: [Touch; 2],
    pub(super) region: Id<Region>,
    pub(super) rows: Rows,
    /// The next access of the same task, while it is open.
    pub(super) sibling: Option<AccessId>,
    /// An accepted access names itself if no other overlaps it. An open one may name that one.
    pub(super) sole: Option<AccessId>,
    /// The bundle that it stands for, if it has no touch of its own.
    #[cfg(feature = "alloc")]
    pub(super) bundle: Option<Link<super::bundles::Bundle>>,
}

impl Access {
    /// An accepted read (side 0) or write (side 1).
    #[cfg(feature = "alloc")]
    pub(super) fn of_touch(region: Id<Region>, extent: Extent, side: usize, touch: Touch) -> Self {
        let mut touches = [Touch { tick: VACANT, ..touch }; 2];
        touches[side] = touch;
        Self { touches, region, rows: extent.rows, sibling: None, sole: None, bundle: None }
    }

    pub(super) fn is_done(&self, lanes: &Pool<Lane>) -> bool {
        #[cfg(feature = "alloc")]
        if self.bundle.is_some() {
            return false;
        }
        self.touches.iter().all(|touch| touch.stamp().is_done(lanes))
    }
}

pub(crate) type AccessId = Link<Span<Access>>;

impl Span<Access> {
    #[inline]
    pub(super) fn extent(&self) -> Extent {
        let range = self.range();
        Extent { start: range.start, end: range.end, rows: self.value.rows }
    }

    /// Whether `link`, which is this node, is the one accepted access to these bytes.
    #[inline]
    pub(super) fn is_sole_for(&self, link: AccessId, extent: Extent) -> bool {
        self.value.sole == Some(link) && self.extent() == extent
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

impl Order<'_> {
    pub fn open_region(&mut self, object: Object) -> Option<Id<Region>> {
        self.regions.insert(Region {
            object,
            open: None,
            accepted: None,
            #[cfg(feature = "alloc")]
            covered: None,
            #[cfg(feature = "_timeline")]
            followed: None,
            held: 0,
            pieces: None,
        })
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
        #[cfg(feature = "alloc")]
        self.untie(region);
        let Some(region) = self.regions.get_mut(region) else { return };
        while self.accesses.detach_root(&mut region.open).is_some() {}
        self.accesses.visit(&mut region.accepted, Extent::EVERYTHING.range(), |_, _| Fate::Remove);
        #[cfg(feature = "alloc")]
        self.accesses.visit(&mut region.covered, Extent::EVERYTHING.range(), |_, _| Fate::Remove);
    }

    /// Whether a task queued on `lane` now can be judged now.
    #[inline]
    pub fn judges_now(&self, lane: LaneId) -> bool {
        !self.lanes[lane].blind && (self.judge_when_queued || !self.is_held(lane))
    }

    /// Whether the lane's tasks are judged at once, and no journal wants to hear of them.
    #[inline(always)]
    pub fn takes_routine(&self, lane: LaneId) -> bool {
        #[cfg(feature = "_timeline")]
        if self.journal.is_some() {
            return false;
        }
        let lane = &self.lanes[lane];
        !lane.blind && lane.first_held.is_none()
    }

    /// The latest access that conflicts with `new` and is not ordered before it.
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
        let mut latest: Option<((u64, bool), AccessId)> = None;
        let mut judge = |link, span: &mut Span<Access>| {
            let mut fate = Fate::Remove;
            for (write, touch) in [false, true].into_iter().zip(&span.value.touches) {
                let stamp = touch.stamp();
                if stamp.is_done(lanes) {
                    continue;
                }
                fate = Fate::Keep;
                if (write || new.write)
                    && latest.is_none_or(|(rank, _)| rank < (stamp.tick, write))
                    && !is_ordered(stamp)
                    && span.extent().overlaps(&new.extent)
                {
                    latest = Some(((stamp.tick, write), link));
                }
            }
            fate
        };
        let buffer = region.object;
        #[cfg(feature = "alloc")]
        let mut met = core::mem::take(&mut self.bundles.met);
        for tree in [&mut region.open, &mut region.accepted] {
            accesses.visit(tree, new.extent.range(), |link, span| {
                #[cfg(feature = "alloc")]
                if span.value.bundle.is_some() {
                    met.push(link);
                    return Fate::Keep;
                }
                judge(link, span)
            });
        }
        #[cfg(feature = "alloc")]
        {
            // What a callback holds back is a lane's later tasks, so its latest says nothing of the rest.
            let is_behind = |stamp: Stamp| {
                stamp.is_done(lanes) || (!matches!(view, View::Callback(_)) && is_ordered(stamp))
            };
            for &node in &met {
                self.bundles.search(accesses, (node, new), &is_behind, &mut judge);
            }
            met.drain(..).for_each(|node| _ = self.unfinished_bundle(node));
            self.bundles.met = met;
        }
        let ((_, write), link) = latest?;
        let span = &self.accesses[link];
        let Touch { lane, site, .. } = span.value.touches[usize::from(write)];
        Some(self.conflict_with(lane, site, Use { extent: span.extent(), write, ..new }, buffer))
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
        let task = self.describe(lane, site, access, buffer);
        Conflict { stream: self.lanes[lane].object, site, task }
    }

    pub fn describe(&self, lane: LaneId, site: Site, access: Use, buffer: Object) -> TaskUse {
        let stream = self.lanes[lane].object;
        TaskUse::new(stream, site, Verb::of(access.write), buffer, access.extent.range())
    }
}
