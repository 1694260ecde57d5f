//! Waits of the host, and what they prove.

use super::clock::Clock;
use super::held::Blocker;
use super::{Cover, LaneId, MarkId, Order, Stamp, Unserved, View};
use crate::finding::{Object, Sink, Site};
use crate::storage::{Link, Pooled};

/// What the host waits for.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Lane(LaneId),
    /// The streams of the context in this slot.
    Context(u32),
    Mark(MarkId),
    /// Something unknown, which may therefore be anything.
    Everything,
    Nothing,
}

impl Scope {
    pub(super) fn includes(self, lane: LaneId, cover: Cover) -> bool {
        match self {
            Self::Lane(awaited) => awaited == lane,
            Self::Context(context) => cover == Cover::Any || cover == Cover::Context(context),
            Self::Everything => true,
            Self::Mark(_) | Self::Nothing => false,
        }
    }

    /// The host's view once the wait has ended.
    pub fn view(self) -> View {
        if let Self::Lane(lane) = self { View::Lane(lane) } else { View::After(self) }
    }
}

/// A wait in progress. It proves only what was queued up to `began`.
pub(crate) struct HostWait {
    pub scope: Scope,
    began: u64,
    /// Absent if more threads wait than the storage has. The wait then proves less, never more.
    slot: Option<Link<OpenWait>>,
}

pub(crate) struct OpenWait {
    scope: Scope,
    began: u64,
    /// What the awaited lanes came after, saved before another thread's later wait changed it.
    saved: Clock,
    next: Option<Link<OpenWait>>,
}

impl Pooled for OpenWait {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.next
    }
}

impl Order<'_> {
    pub fn begin_wait(&mut self, scope: Scope) -> HostWait {
        let began = self.now;
        if let Scope::Mark(mark) = scope {
            self.share(mark);
            return HostWait { scope, began, slot: None };
        }
        let slot = self.waits.insert(OpenWait { scope, began, saved: None, next: self.open_waits });
        self.open_waits = slot.or(self.open_waits);
        HostWait { scope, began, slot }
    }

    /// Called before the wait at `at` adds to its lane's clock.
    #[inline]
    pub(super) fn keep_for_open_waits(&mut self, at: Stamp) {
        let lane = &self.lanes[at.lane];
        let mut next = self.open_waits;
        while let Some(link) = next {
            let wait = &mut self.waits[link];
            if (lane.last_join..at.tick).contains(&wait.began)
                && wait.scope.includes(at.lane, lane.cover)
            {
                self.clocks.merge(&mut wait.saved, lane.clock, |stamp| stamp.is_done(&self.lanes));
            }
            next = wait.next;
        }
    }

    /// The wait that stands between the host and `scope`, as of tick `began`.
    fn blocker_of(&self, scope: Scope, began: u64) -> Option<Blocker> {
        if self.held.len() == 0 {
            return None;
        }
        let is_blocked = |lane: LaneId| {
            self.lanes[lane].first_held.is_some_and(|held| self.held[held].tick <= began)
        };
        let lane = match scope {
            Scope::Mark(mark) => {
                Some(self.marks[mark].stamp.lane).filter(|_| !self.marks[mark].reached)
            }
            Scope::Everything | Scope::Nothing => None,
            Scope::Lane(_) | Scope::Context(_) => self
                .busy_lanes()
                .find(|&lane| scope.includes(lane, self.lanes[lane].cover) && is_blocked(lane)),
        };
        self.blocker(lane?)
    }

    pub fn would_block(&self, scope: Scope) -> bool {
        self.blocker_of(scope, self.now).is_some()
    }

    pub fn blocking(&self, wait: &HostWait) -> Option<Blocker> {
        self.blocker_of(wait.scope, wait.began)
    }

    /// A blocking callback that `thread` has to run before `scope` can end, and its stream.
    pub fn unserved_before(&self, scope: Scope, thread: u64) -> Option<(Object, Site)> {
        let lanes = self.busy_lanes().take_while(|_| self.unserved_lanes > 0);
        lanes.filter_map(|lane| Some((lane, self.lanes[lane].unserved?))).find_map(
            |(lane, callback)| {
                let Unserved { tick, thread: server, site } = callback;
                let stamp = Stamp { lane, tick };
                let awaited = match scope {
                    Scope::Mark(mark) => {
                        let mark = &self.marks[mark];
                        !mark.blind
                            && ((mark.stamp.lane == lane && mark.stamp.tick >= tick)
                                || self.clocks.includes(mark.clock, stamp))
                    }
                    Scope::Everything | Scope::Nothing => false,
                    Scope::Lane(_) | Scope::Context(_) => self.busy_lanes().any(|other| {
                        scope.includes(other, self.lanes[other].cover)
                            && !self.lanes[other].blind
                            && self.precedes(stamp, other)
                    }),
                };
                (server == thread && awaited).then_some((self.lanes[lane].object, site))
            },
        )
    }

    /// Ends a wait. If `complete`, all that it waited for is now known to the host.
    pub fn end_wait(&mut self, wait: HostWait, complete: bool, site: Site, sink: &mut Sink) {
        // It ended although we saw no record that could end it, so we missed something.
        while let Some(blocker) = self.blocking(&wait).filter(|_| complete) {
            self.lose_sight(blocker.lane, site, sink);
        }
        let mut saved = wait.slot.and_then(|slot| self.close_slot(slot));
        if complete {
            #[cfg(feature = "_timeline")]
            self.note_awaited(wait.scope, wait.began, site);
            self.prove_clock(saved);
            self.prove(wait.scope, wait.began);
        }
        self.clocks.clear(&mut saved);
        if let Scope::Mark(mark) = wait.scope {
            self.release(mark);
        }
    }

    pub fn assume_all_complete(&mut self, site: Site, sink: &mut Sink) {
        let wait = self.begin_wait(Scope::Everything);
        self.end_wait(wait, true, site, sink);
    }

    /// Entering a callback shows that the tasks before it are complete.
    pub fn prove_before(&mut self, mark: MarkId, site: Site, sink: &mut Sink) {
        while let Some(blocker) = self.blocker_of(Scope::Mark(mark), self.now) {
            self.lose_sight(blocker.lane, site, sink);
        }
        #[cfg(feature = "_timeline")]
        self.note_entered(self.marks[mark].site, site);
        let stamp = self.marks[mark].stamp;
        self.prove_clock(self.marks[mark].clock);
        self.prove_stamp(Stamp { tick: stamp.tick - 1, ..stamp });
    }

    fn close_slot(&mut self, slot: Link<OpenWait>) -> Clock {
        let OpenWait { saved, next, .. } = self.waits[slot];
        let mut open = core::iter::successors(self.open_waits, |&wait| self.waits[wait].next);
        match open.find(|&wait| self.waits[wait].next == Some(slot)) {
            Some(before) => self.waits[before].next = next,
            None => self.open_waits = next,
        }
        self.waits.remove(slot);
        saved
    }

    fn prove(&mut self, scope: Scope, began: u64) {
        match scope {
            Scope::Nothing => {}
            Scope::Mark(mark) => {
                self.prove_clock(self.marks[mark].clock);
                self.prove_stamp(self.marks[mark].stamp);
            }
            Scope::Lane(lane) if !self.lanes[lane].blind => {
                if self.lanes[lane].last_join <= began {
                    self.prove_clock(self.lanes[lane].clock);
                }
                self.prove_stamp(Stamp { lane, tick: began });
            }
            Scope::Lane(_) | Scope::Context(_) | Scope::Everything => {
                self.prove_lanes(scope, began)
            }
        }
    }

    fn prove_lanes(&mut self, scope: Scope, began: u64) {
        let is_blind =
            |lane: LaneId| self.lanes[lane].blind && scope.includes(lane, self.lanes[lane].cover);
        let scope = if self.busy_lanes().any(is_blind) { Scope::Everything } else { scope };
        self.for_each_busy(|order, id| {
            let lane = &order.lanes[id];
            if !scope.includes(id, lane.cover) {
                return;
            }
            let mut before = lane.clock.filter(|_| lane.last_join <= began);
            order.raise_done(Stamp { lane: id, tick: began.min(order.frontier(id).tick) });
            while let Some((stamp, rest)) = order.clocks.split_first(before) {
                order.raise_done(stamp);
                before = rest;
            }
        });
        self.for_each_busy(Self::settle);
    }

    pub(super) fn prove_clock(&mut self, mut clock: Clock) {
        while let Some((stamp, rest)) = self.clocks.split_first(clock) {
            self.prove_stamp(stamp);
            clock = rest;
        }
    }

    pub(super) fn prove_stamp(&mut self, stamp: Stamp) {
        self.raise_done(stamp);
        self.settle(stamp.lane);
    }

    fn raise_done(&mut self, stamp: Stamp) {
        let lane = &mut self.lanes[stamp.lane];
        lane.done = lane.done.max(stamp.tick);
    }
}
