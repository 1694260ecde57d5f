//! Tasks behind a wait that only a later record can release.
//!
//! Until that record comes, nobody knows what such tasks are ordered after. They wait here, and
//! run through the same steps as any other task once their lane is released.

use super::Extent;
use super::{LaneId, MarkId, Order, Region, SignalId, Stamp, Use, View};
use crate::finding::{Finding, Object, ObjectKind, Sink, Site};
use crate::storage::{Full, Id, Link, Pooled, TableKind};
use crate::validator::runtime::problems::capture_conflicts;
use crate::validator::runtime::problems::memory::Problem;

/// One step of a lane. It owns a reference to the mark or signal that it names.
#[derive(Clone, Copy)]
pub(crate) enum Op {
    /// Owns a reserved access slot.
    Access(Use),
    Reach(MarkId),
    Await(MarkId),
    Set(SignalId, MarkId),
    /// Owns a reserved access slot.
    AwaitSignal(SignalId),
    Clear {
        signal: SignalId,
        is_replayed: bool,
    },
    Cancelled,
}

pub(crate) struct Held {
    pub(super) tick: u64,
    pub(super) site: Site,
    pub(super) op: Op,
    pub(super) next: Option<Link<Held>>,
}

impl Pooled for Held {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.next
    }
}

/// The wait at the root of a blocked lane.
pub(crate) struct Blocker {
    pub(super) lane: LaneId,
    pub stream: Object,
    pub signal: Object,
    pub site: Site,
    pub expires: bool,
    /// A record of the signal that is itself held.
    pub held_record: Option<Site>,
}

impl Order<'_> {
    #[inline]
    pub(super) fn is_held(&self, lane: LaneId) -> bool {
        self.lanes[lane].first_held.is_some()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn ensure_held_room(&self, lane: LaneId, count: usize) -> Result<(), Full> {
        if self.is_held(lane) && !self.held.has_room(count) {
            Err(Full(TableKind::Held))
        } else {
            Ok(())
        }
    }

    /// Keeps room for a wait on a record, which is queued once the driver has accepted it.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn reserve_await(&mut self, mark: MarkId) -> Result<Op, Full> {
        if !self.held.has_room(1) {
            return Err(Full(TableKind::Held));
        }
        self.held.reserve();
        Ok(Op::Await(self.share(mark)))
    }

    /// Queues a reserved step on `lane`, or gives it up if there is none.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn queue_reserved(&mut self, lane: Option<LaneId>, op: Op, site: Site, sink: &mut Sink) {
        self.held.unreserve();
        let Some(lane) = lane else { return self.drop_op(op) };
        let at = Stamp { lane, tick: self.advance(lane, site) };
        if !self.is_held(lane) && self.run(at, site, op, site, sink) {
            self.drop_op(op);
        } else {
            self.hold(at, site, op);
        }
    }

    /// Marks a lane as ordered by something that we cannot see.
    pub fn lose_sight(&mut self, lane: LaneId, site: Site, sink: &mut Sink) {
        self.advance(lane, site);
        self.lanes[lane].blind = true;
        self.release_lanes(site, sink);
    }

    /// The caller has made sure that there is room.
    pub(super) fn hold(&mut self, at: Stamp, site: Site, op: Op) {
        let Some(held) = self.held.insert(Held { tick: at.tick, site, op, next: None }) else {
            return self.drop_op(op);
        };
        match self.lanes[at.lane].last_held.replace(held) {
            Some(last) => self.held[last].next = Some(held),
            None => self.lanes[at.lane].first_held = Some(held),
        }
    }

    /// Runs every held step that can run. `cause` is the call that made that possible.
    pub fn release_lanes(&mut self, cause: Site, sink: &mut Sink) {
        let mut moved = true;
        while moved && self.held.len() > 0 {
            moved = false;
            self.for_each_busy(|order, lane| {
                while order.step_held(lane, cause, sink) {
                    moved = true;
                }
            });
        }
    }

    /// Runs the first held step of a lane, if it can run.
    pub(super) fn step_held(&mut self, lane: LaneId, cause: Site, sink: &mut Sink) -> bool {
        let Some(first) = self.lanes[lane].first_held else { return false };
        let Held { tick, site, op, .. } = self.held[first];
        // A record may release other lanes at once, which must not find it at the head of this one.
        if let Op::Set(signal, mark) = op {
            self.pop_held(lane);
            self.set(signal, mark, sink);
        } else if self.run(Stamp { lane, tick }, site, op, cause, sink) {
            self.pop_held(lane);
        } else {
            return false;
        }
        self.drop_op(op);
        true
    }

    #[cfg_attr(feature = "std", inline(always))]
    fn run(&mut self, at: Stamp, site: Site, op: Op, cause: Site, sink: &mut Sink) -> bool {
        match op {
            Op::Access(access) => self.run_access(at, site, access, cause, sink),
            Op::Reach(mark) => self.reach(mark),
            Op::Await(mark) if self.marks[mark].reached => self.join(at, site, mark),
            Op::Await(_) => return self.lanes[at.lane].blind,
            Op::Set(signal, mark) => self.set(signal, mark, sink),
            Op::AwaitSignal(signal) => return self.pass(at, site, signal, sink),
            Op::Clear { signal, is_replayed } => self.clear(at, site, signal, is_replayed, sink),
            Op::Cancelled => {}
        }
        true
    }

    fn run_access(&mut self, at: Stamp, site: Site, access: Use, cause: Site, sink: &mut Sink) {
        if self.lanes[at.lane].blind {
            return;
        }
        if let Some(other) = self.conflict(View::Lane(at.lane), access) {
            let held = self.describe(at.lane, site, access, other.task.buffer());
            if held.buffer().kind == ObjectKind::TaskGroup {
                let race = capture_conflicts::Problem::race(held.stream(), held.verb, other.task);
                sink(Finding::new(race, cause));
            } else {
                sink(Finding::new(Problem::RaceOnRelease { held, other: other.task }, cause));
            }
        }
        // The reserved slot is given back when the `Op` is dropped.
        self.accesses.pool.unreserve();
        self.add_access(at, site, access);
        self.accesses.pool.reserve();
    }

    fn pop_held(&mut self, lane: LaneId) -> Option<Op> {
        let first = self.lanes[lane].first_held?;
        let Held { op, next, .. } = self.held[first];
        self.held.remove(first);
        self.lanes[lane].first_held = next;
        if next.is_none() {
            self.lanes[lane].last_held = None;
        }
        Some(op)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn drop_op(&mut self, op: Op) {
        match op {
            Op::Access(access) => {
                self.accesses.pool.unreserve();
                if let Some(region) = self.regions.get_mut(access.region) {
                    region.held -= 1;
                }
            }
            Op::Reach(mark) | Op::Await(mark) => self.release(mark),
            Op::Set(signal, mark) => {
                self.release_signal(signal);
                self.release(mark);
            }
            Op::AwaitSignal(signal) => {
                self.accesses.pool.unreserve();
                self.release_signal(signal);
            }
            Op::Clear { signal, .. } => self.release_signal(signal),
            Op::Cancelled => {}
        }
    }

    /// Throws away a lane's held steps. What waits for one of its records goes on, blind.
    pub(super) fn drop_held(&mut self, lane: LaneId) {
        while let Some(op) = self.pop_held(lane) {
            if let Op::Reach(mark) = op {
                (self.marks[mark].reached, self.marks[mark].blind) = (true, true);
            }
            self.drop_op(op);
        }
    }

    /// Takes back the held steps of the task at `at` that `chosen` picks.
    pub(super) fn cancel_held(&mut self, at: Stamp, chosen: impl Fn(Op) -> bool) {
        let mut next = self.lanes[at.lane].first_held;
        while let Some(link) = next {
            let Held { tick, op, next: rest, .. } = self.held[link];
            if tick == at.tick && chosen(op) {
                self.held[link].op = Op::Cancelled;
                self.drop_op(op);
            }
            next = rest;
        }
    }

    fn held_steps(&self, lane: LaneId) -> impl Iterator<Item = &Held> {
        let first = self.lanes[lane].first_held.map(|held| &self.held[held]);
        core::iter::successors(first, |held| held.next.map(|next| &self.held[next]))
    }

    /// Mostly nothing is held, and then no lane is read.
    fn lanes_that_may_hold(&self) -> impl Iterator<Item = LaneId> {
        self.busy_lanes().take_while(|_| self.held.len() > 0)
    }

    pub(super) fn all_held_steps(&self) -> impl Iterator<Item = (LaneId, &Held)> {
        let lanes = self.lanes_that_may_hold();
        lanes.flat_map(|lane| self.held_steps(lane).map(move |held| (lane, held)))
    }

    /// The lane that has waited longest with a wait for `signal` as its next step.
    pub(super) fn first_lane_at(&self, signal: SignalId) -> Option<LaneId> {
        let lanes = self.lanes_that_may_hold();
        let heads = lanes.filter_map(|lane| Some((lane, self.held_steps(lane).next()?)));
        let waiting = heads
            .filter(|(_, held)| matches!(held.op, Op::AwaitSignal(awaited) if awaited == signal));
        waiting.min_by_key(|(_, held)| held.tick).map(|(lane, _)| lane)
    }

    /// A wait for `signal` that another lane queued before `at` and has not reached.
    pub(super) fn held_wait_before(&self, at: Stamp, signal: SignalId) -> Option<(Object, Site)> {
        // A replay holds all its layers on its own lane, and resets an event in each.
        self.lanes_that_may_hold()
            .filter(|&lane| lane != at.lane)
            .flat_map(|lane| self.held_steps(lane).map(move |held| (lane, held)))
            .filter(|(_, held)| held.tick < at.tick)
            .find(|(_, held)| matches!(held.op, Op::AwaitSignal(awaited) if awaited == signal))
            .map(|(lane, held)| (self.lanes[lane].object, held.site))
    }

    /// A held wait of `waiter` for a record that is queued on `lane`.
    pub(super) fn held_wait_for(&self, waiter: LaneId, lane: LaneId) -> Option<Site> {
        let sets = |signal| {
            self.held_steps(lane).any(|held| matches!(held.op, Op::Set(set, _) if set == signal))
        };
        let wait = self.held_steps(waiter).find(|held| match held.op {
            Op::Await(mark) => self.marks[mark].stamp.lane == lane && !self.is_complete(mark),
            Op::AwaitSignal(signal) => sets(signal),
            _ => false,
        });
        wait.map(|held| held.site)
    }

    /// A held task that will use these bytes.
    pub(super) fn held_use(
        &self,
        region: Id<Region>,
        extent: Extent,
    ) -> Option<(LaneId, Site, Use)> {
        self.all_held_steps().find_map(|(lane, held)| match held.op {
            Op::Access(access) if access.region == region && access.extent.overlaps(&extent) => {
                Some((lane, held.site, access))
            }
            _ => None,
        })
    }

    /// Follows waits for held records back to the signal that holds them all up.
    pub(super) fn blocker(&self, mut lane: LaneId) -> Option<Blocker> {
        loop {
            let held = self.held_steps(lane).next()?;
            match held.op {
                // A record is older than its wait, so this ends.
                Op::Await(mark) if !self.marks[mark].reached => lane = self.marks[mark].stamp.lane,
                Op::AwaitSignal(signal) => {
                    let record = self
                        .all_held_steps()
                        .find(|(_, held)| matches!(held.op, Op::Set(set, _) if set == signal));
                    let expires = self.signals[signal].wait_expires;
                    let (stream, signal) = (self.lanes[lane].object, self.signals[signal].object);
                    let held_record = record.map(|(_, held)| held.site);
                    return Some(Blocker {
                        lane,
                        stream,
                        signal,
                        site: held.site,
                        expires,
                        held_record,
                    });
                }
                _ => return None,
            }
        }
    }
}
