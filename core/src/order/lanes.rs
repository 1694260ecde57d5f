//! A stream's timeline, and the list of those with work in flight.

use super::clock::Clock;
use super::{Held, Order};
use crate::finding::{Object, ObjectKind, Site};
use crate::storage::{Link, Pool, Pooled};

/// How many force-destroyed streams with unfinished tasks are kept before their work counts as over.
const MOST_ABANDONED: u32 = 64;

pub(crate) type LaneId = Link<Lane>;

/// A point on a lane: everything queued there up to and including `tick`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub lane: LaneId,
    pub tick: u64,
}

impl Stamp {
    #[inline]
    pub(super) fn is_done(self, lanes: &Pool<'_, Lane>) -> bool {
        self.tick <= lanes[self.lane].done
    }
}

/// A task in its stream's queue.
#[derive(Clone, Copy)]
pub struct QueuedTask(pub(crate) Stamp);

impl QueuedTask {
    /// Whether both are tasks of one stream, and this one is not the earlier.
    pub fn follows(self, other: Self) -> bool {
        self.0.lane == other.0.lane && self.0.tick >= other.0.tick
    }
}

/// Which device-wide waits include a lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cover {
    /// Those of the context in this slot.
    Context(u32),
    /// Its context is unknown, so any of them may.
    Any,
    Never,
}

/// The first blocking callback of a lane that its thread has not run yet.
#[derive(Clone, Copy)]
pub(crate) struct Unserved {
    pub tick: u64,
    pub thread: u64,
    pub site: Site,
}

/// A lane is on the busy list unless it is idle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Idle,
    Busy,
    /// Its stream is gone, and the lane goes once its work is over.
    Abandoned,
}

pub(crate) struct Lane {
    pub(super) object: Object,
    pub(super) cover: Cover,
    /// The tick of the last task.
    pub(super) issued: u64,
    /// Tasks up to this tick are complete, or over.
    pub(super) done: u64,
    /// The other lanes' tasks that the next task comes after.
    pub(super) clock: Clock,
    /// The tick and site of the wait that last added to `clock`.
    pub(super) last_join: u64,
    pub(super) last_join_site: Site,
    pub(super) last_site: Site,
    pub(super) first_held: Option<Link<Held>>,
    pub(super) last_held: Option<Link<Held>>,
    /// Scratch space of [`Order::find_awaited`].
    pub(super) awaited: u64,
    pub(super) unserved: Option<Unserved>,
    pub(super) blind: bool,
    activity: Activity,
    previous_busy: Option<LaneId>,
    pub(super) next_busy: Option<LaneId>,
}

impl Lane {
    #[inline]
    fn is_busy(&self) -> bool {
        self.activity != Activity::Idle
    }

    pub(super) fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        let sites = [self.object.created, self.last_join_site, self.last_site];
        sites.into_iter().chain(self.unserved.map(|callback| callback.site)).for_each(visit);
    }
}

impl Pooled for Lane {
    fn spare_link(&mut self) -> &mut Option<LaneId> {
        &mut self.previous_busy
    }
}

impl Order<'_> {
    pub fn has_room_for_lane(&mut self) -> bool {
        if !self.lanes.has_room(1) {
            self.end_abandoned_lanes(None);
        }
        self.lanes.has_room(1)
    }

    pub fn open_lane(&mut self, object: Object, cover: Cover) -> Option<LaneId> {
        if !self.has_room_for_lane() {
            return None;
        }
        #[cfg(feature = "_timeline")]
        self.note_opened(object);
        self.lanes.insert(Lane {
            object,
            cover,
            issued: self.now,
            done: self.now,
            clock: None,
            last_join: 0,
            last_join_site: object.created,
            last_site: object.created,
            first_held: None,
            last_held: None,
            awaited: 0,
            unserved: None,
            blind: false,
            activity: Activity::Idle,
            previous_busy: None,
            next_busy: None,
        })
    }

    /// The lane for any stream that was created out of sight. It is blind.
    pub fn unknown_lane(&mut self, site: Site) -> Option<LaneId> {
        if self.unknown_lane.is_none() {
            self.unknown_lane = self
                .open_lane(Object { kind: ObjectKind::UnknownStream, created: site }, Cover::Any);
        }
        let lane = self.unknown_lane?;
        self.advance(lane, site);
        self.lanes[lane].blind = true;
        Some(lane)
    }

    /// Treats the lane's work as over. That proves nothing about what the work was waiting for.
    pub fn end_work(&mut self, lane: LaneId) {
        #[cfg(feature = "alloc")]
        self.uncover(lane);
        self.drop_held(lane);
        self.lanes[lane].done = self.now;
        self.settle(lane);
    }

    pub fn close_lane(&mut self, lane: LaneId) {
        self.end_work(lane);
        self.lanes.remove(lane);
    }

    /// Closes a lane without waiting: its tasks stay in flight until a device-wide wait.
    pub fn abandon_lane(&mut self, lane: LaneId) {
        if !self.lanes[lane].is_busy() {
            return self.close_lane(lane);
        }
        if self.abandoned_lanes >= MOST_ABANDONED {
            self.end_abandoned_lanes(None);
        }
        self.drop_held(lane);
        self.lanes[lane].activity = Activity::Abandoned;
        self.abandoned_lanes += 1;
    }

    /// Ends the abandoned lanes with this cover, or all of them.
    pub fn end_abandoned_lanes(&mut self, cover: Option<Cover>) {
        self.for_each_busy(|order, lane| {
            if order.lanes[lane].activity == Activity::Abandoned
                && cover.is_none_or(|cover| cover == order.lanes[lane].cover)
            {
                order.end_work(lane);
            }
        });
    }

    pub fn lane_object(&self, lane: LaneId) -> Object {
        self.lanes[lane].object
    }

    /// Whether the lane may be part of a capture that is still open.
    pub fn may_be_recording(&self, lane: LaneId) -> bool {
        self.open_recordings > 0 && self.lanes[lane].blind
    }

    /// The lane's last task, if its place in the order is certain.
    pub fn last_task(&self, lane: LaneId) -> Option<Stamp> {
        self.judges_now(lane).then(|| Stamp { lane, tick: self.lanes[lane].issued })
    }

    pub fn has_seen_complete(&self, task: Stamp) -> bool {
        task.is_done(&self.lanes)
    }

    /// The last task of a lane that is known to have unfinished work.
    pub fn unfinished(&self, lane: LaneId) -> Option<Site> {
        let lane = &self.lanes[lane];
        (lane.is_busy() && !lane.blind).then_some(lane.last_site)
    }

    /// Gives out the tick of the lane's next task.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn advance(&mut self, id: LaneId, site: Site) -> u64 {
        self.now += 1;
        #[cfg(feature = "_timeline")]
        self.note_task(id, site);
        let lane = &mut self.lanes[id];
        (lane.issued, lane.last_site) = (self.now, site);
        if !lane.is_busy() {
            (lane.activity, lane.previous_busy, lane.next_busy) = (Activity::Busy, None, self.busy);
            if let Some(next) = self.busy.replace(id) {
                self.lanes[next].previous_busy = Some(id);
            }
        }
        self.now
    }

    /// Takes a lane off the busy list if `done` has caught up with it.
    pub(super) fn settle(&mut self, id: LaneId) {
        #[cfg(feature = "_timeline")]
        self.note_over(id);
        let lane = &mut self.lanes[id];
        if lane.unserved.take_if(|callback| callback.tick <= lane.done).is_some() {
            self.unserved_lanes -= 1;
        }
        if !lane.is_busy() || lane.issued > lane.done || lane.first_held.is_some() {
            return;
        }
        let was_abandoned =
            core::mem::replace(&mut lane.activity, Activity::Idle) == Activity::Abandoned;
        lane.blind &= self.open_recordings > 0;
        self.clocks.clear(&mut lane.clock);
        let Lane { previous_busy, next_busy, .. } = *lane;
        match previous_busy {
            Some(previous) => self.lanes[previous].next_busy = next_busy,
            None => self.busy = next_busy,
        }
        if let Some(next) = next_busy {
            self.lanes[next].previous_busy = previous_busy;
        }
        if was_abandoned {
            self.abandoned_lanes -= 1;
            self.lanes.remove(id);
        }
    }

    pub(super) fn busy_lanes(&self) -> impl Iterator<Item = LaneId> {
        core::iter::successors(self.busy, |&lane| self.lanes[lane].next_busy)
    }

    /// `step` may settle the lane that it is given, and no other.
    pub(super) fn for_each_busy(&mut self, mut step: impl FnMut(&mut Self, LaneId)) {
        let mut next = self.busy;
        while let Some(lane) = next {
            next = self.lanes[lane].next_busy;
            step(self, lane);
        }
    }

    /// Whether `stamp` is ordered before the next task of `lane`.
    #[inline]
    pub(super) fn precedes(&self, stamp: Stamp, lane: LaneId) -> bool {
        stamp.lane == lane
            || stamp.is_done(&self.lanes)
            || self.clocks.includes(self.lanes[lane].clock, stamp)
    }

    /// The last point of a lane that no held wait stands before.
    pub(super) fn frontier(&self, lane: LaneId) -> Stamp {
        let Lane { first_held, issued, .. } = self.lanes[lane];
        Stamp { lane, tick: first_held.map_or(issued, |held| self.held[held].tick - 1) }
    }
}
