//! Records: a point on a lane with everything that comes before it.

use super::clock::Clock;
use super::{LaneId, Op, Order, Stamp, Unserved};
use crate::finding::{Object, Site};
use crate::storage::{Full, Link, Pooled, TableKind};

pub(crate) type MarkId = Link<Mark>;

pub(crate) struct Mark {
    pub(super) stamp: Stamp,
    pub(super) clock: Clock,
    pub(super) site: Site,
    /// The event, signal, held waits and tickets that refer to it.
    users: u32,
    /// False while the record stands behind a held wait, so that `clock` is not known yet.
    pub(super) reached: bool,
    pub(super) blind: bool,
    /// For a callback: whether it blocks its stream, its number there, and the one after it.
    pub blocking: bool,
    pub number: u32,
    pub next: Option<MarkId>,
}

impl Pooled for Mark {
    fn spare_link(&mut self) -> &mut Option<MarkId> {
        &mut self.next
    }
}

impl Order<'_> {
    pub fn has_room_for_record(&self) -> bool {
        self.marks.has_room(1)
    }

    /// Queues a record. The caller holds one reference to it.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn record(&mut self, lane: LaneId, site: Site) -> Result<MarkId, Full> {
        if !self.has_room_for_record() {
            return Err(Full(TableKind::Records));
        }
        self.ensure_held_room(lane, 1)?;
        let stamp = Stamp { lane, tick: self.advance(lane, site) };
        let mark = Mark {
            stamp,
            clock: None,
            site,
            users: 1,
            reached: false,
            blind: false,
            blocking: false,
            number: 0,
            next: None,
        };
        let mark = self.marks.insert(mark).ok_or(Full(TableKind::Records))?;
        if self.is_held(lane) {
            self.share(mark);
            self.hold(stamp, site, Op::Reach(mark));
        } else {
            self.reach(mark);
        }
        Ok(mark)
    }

    pub fn mark(&self, mark: MarkId) -> &Mark {
        &self.marks[mark]
    }

    pub fn mark_mut(&mut self, mark: MarkId) -> &mut Mark {
        &mut self.marks[mark]
    }

    pub fn mark_site(&self, mark: MarkId) -> Site {
        self.marks[mark].site
    }

    pub fn mark_stamp(&self, mark: MarkId) -> Stamp {
        self.marks[mark].stamp
    }

    /// Whether the host has seen the record complete, or we cannot tell.
    pub fn may_be_complete(&self, mark: MarkId) -> bool {
        self.marks[mark].blind || self.is_complete(mark)
    }

    pub fn is_blind(&self, mark: MarkId) -> bool {
        self.marks[mark].blind
    }

    pub fn is_complete(&self, mark: MarkId) -> bool {
        self.marks[mark].stamp.is_done(&self.lanes)
    }

    pub fn share(&mut self, mark: MarkId) -> MarkId {
        self.marks[mark].users += 1;
        mark
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn release(&mut self, id: MarkId) {
        let mark = &mut self.marks[id];
        mark.users -= 1;
        if mark.users == 0 {
            self.clocks.clear(&mut mark.clock);
            self.marks.remove(id);
        }
    }

    /// Fixes what comes before a record, now that no held wait does.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn reach(&mut self, mark: MarkId) {
        let lane = self.marks[mark].stamp.lane;
        let blind = self.lanes[lane].blind;
        let mut clock = self.clocks.copy(self.lanes[lane].clock, |it| it.is_done(&self.lanes));
        if blind {
            self.for_each_busy(|order, other| {
                let frontier = order.frontier(other);
                order.clocks.raise(&mut clock, frontier, |stamp| stamp.lane == lane);
            });
        }
        let mark = &mut self.marks[mark];
        (mark.clock, mark.reached, mark.blind) = (clock, true, blind);
    }

    /// Orders the lane's tasks after `at` behind a record that has been reached.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn join(&mut self, at: Stamp, site: Site, mark: MarkId) {
        let Mark { stamp, clock: before, blind, .. } = self.marks[mark];
        #[cfg(feature = "_timeline")]
        self.note_join(self.marks[mark].site, site);
        self.keep_for_open_waits(at);
        let mut clock = self.lanes[at.lane].clock;
        let needless = |stamp: Stamp| stamp.lane == at.lane || stamp.is_done(&self.lanes);
        self.clocks.merge(&mut clock, before, needless);
        self.clocks.raise(&mut clock, stamp, needless);
        let blind = blind && !stamp.is_done(&self.lanes);
        let lane = &mut self.lanes[at.lane];
        (lane.clock, lane.last_join, lane.last_join_site) = (clock, at.tick, site);
        lane.blind |= blind;
    }

    /// Another stream that waits for unfinished work of `lane`, and the site of its wait.
    pub fn waiter_on(&self, lane: LaneId) -> Option<(Object, Site)> {
        self.busy_lanes().filter(|&other| other != lane).find_map(|other| {
            let waiter = &self.lanes[other];
            let mut seen = self.clocks.stamps(waiter.clock);
            let joined = seen.any(|stamp| stamp.lane == lane && !stamp.is_done(&self.lanes));
            let site = if joined && !waiter.blind {
                Some(waiter.last_join_site)
            } else {
                self.held_wait_for(other, lane)
            };
            Some((waiter.object, site?))
        })
    }

    /// Notes a blocking callback that only `thread` can run.
    pub fn await_service(&mut self, mark: MarkId, thread: u64) {
        let Mark { stamp, site, .. } = self.marks[mark];
        let lane = &mut self.lanes[stamp.lane];
        if lane.unserved.is_none() && stamp.tick > lane.done {
            lane.unserved = Some(Unserved { tick: stamp.tick, thread, site });
            self.unserved_lanes += 1;
        }
    }

    /// Takes it that `thread` has run all its callbacks.
    pub fn serve(&mut self, thread: u64) {
        if self.unserved_lanes > 0 {
            self.for_each_busy(|order, lane| {
                order.forget_unserved(lane, |callback| callback.thread == thread)
            });
        }
    }

    pub fn forget_unserved(&mut self, lane: LaneId, forget: impl Fn(&Unserved) -> bool) {
        if self.lanes[lane].unserved.take_if(|callback| forget(callback)).is_some() {
            self.unserved_lanes -= 1;
        }
    }
}
