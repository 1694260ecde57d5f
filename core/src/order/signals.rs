//! The device bit behind a latch event or a notify. A wait for it may precede its record.

use super::{Extent, LaneId, Mark, MarkId, Op, Order, Region, Stamp, Use, View};
use crate::finding::{Finding, Object, ObjectKind, Sink, Site};
use crate::storage::{Full, Id, Link, Pooled, TableKind};
use crate::validator::runtime::problems::capture_conflicts;
use crate::validator::runtime::problems::events::Problem;

pub(crate) type SignalId = Link<Signal>;

#[derive(Clone, Copy)]
enum Bit {
    /// No record has set it since it was made or last cleared.
    Clear,
    /// `again` is a later record that found the bit still set, and so gave no new order.
    Set { by: MarkId, again: Option<Site> },
    /// Something out of sight may record or reset it.
    Unknown,
}

pub(crate) struct Signal {
    pub(super) object: Object,
    bit: Bit,
    /// Its latest wait has a time limit.
    pub(super) wait_expires: bool,
    /// The reset that cleared the previous record.
    last_reset: Option<(Stamp, Site)>,
    /// A graph made that reset.
    is_reset_by_replay: bool,
    /// A latch's waits, kept as reads so that a reset can be judged like a write.
    waits: Id<Region>,
    users: u32,
    next_free: Option<SignalId>,
}

impl Signal {
    pub(super) fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        let again = if let Bit::Set { again, .. } = self.bit { again } else { None };
        again.into_iter().chain(self.last_reset.map(|(_, site)| site)).for_each(visit);
    }

    fn clears_itself(&self) -> bool {
        self.object.kind == ObjectKind::Notify
    }

    fn as_use(&self, write: bool) -> Use {
        Use { region: self.waits, extent: Extent::bytes(0, 1), write }
    }
}

impl Pooled for Signal {
    fn spare_link(&mut self) -> &mut Option<SignalId> {
        &mut self.next_free
    }
}

impl Order<'_> {
    pub fn open_signal(&mut self, object: Object) -> Option<SignalId> {
        let waits = self.signals.has_room(1).then(|| self.open_region(object))??;
        self.signals.insert(Signal {
            object,
            bit: Bit::Clear,
            wait_expires: false,
            last_reset: None,
            is_reset_by_replay: false,
            waits,
            users: 1,
            next_free: None,
        })
    }

    pub fn set_wait_expires(&mut self, signal: SignalId, expires: bool) {
        self.signals[signal].wait_expires = expires;
    }

    /// `None` if that is unknown.
    #[cfg(feature = "_timeline")]
    pub fn is_set(&self, signal: SignalId) -> Option<bool> {
        match self.signals[signal].bit {
            Bit::Clear => Some(false),
            Bit::Set { .. } => Some(true),
            Bit::Unknown => None,
        }
    }

    pub fn share_signal(&mut self, signal: SignalId) -> SignalId {
        self.signals[signal].users += 1;
        signal
    }

    pub fn release_signal(&mut self, signal: SignalId) {
        self.signals[signal].users -= 1;
        if self.signals[signal].users == 0 {
            self.set_bit(signal, Bit::Clear);
            self.close_region(self.signals[signal].waits);
            self.signals.remove(signal);
        }
    }

    /// Stops judging a signal that another process or an unseen call may drive.
    pub fn lose_sight_of(&mut self, signal: SignalId, site: Site, sink: &mut Sink) {
        self.set_bit(signal, Bit::Unknown);
        self.release_lanes(site, sink);
    }

    /// Queues a record that sets the bit, and judges the tasks that it releases.
    pub fn record_signal(
        &mut self,
        lane: LaneId,
        signal: SignalId,
        site: Site,
        sink: &mut Sink,
    ) -> Result<MarkId, Full> {
        self.ensure_held_room(lane, 2)?;
        let mark = self.record(lane, site)?;
        let stamp = self.marks[mark].stamp;
        if self.is_held(lane) {
            let op = Op::Set(self.share_signal(signal), self.share(mark));
            self.hold(stamp, site, op);
        } else {
            self.set(signal, mark, sink);
            self.release_lanes(site, sink);
        }
        Ok(mark)
    }

    /// Takes back a record that the driver refused. Tasks that it released stay released.
    pub fn revoke_record(&mut self, signal: SignalId, mark: MarkId) {
        self.cancel_held(self.marks[mark].stamp, |op| matches!(op, Op::Set(..)));
        if matches!(self.signals[signal].bit, Bit::Set { by, .. } if by == mark) {
            self.set_bit(signal, Bit::Clear);
        }
    }

    /// Keeps room for a wait or a reset, which is queued once the driver has accepted it.
    pub fn reserve_signal_op(&mut self, signal: SignalId, wait: bool) -> Result<Op, Full> {
        if !self.held.has_room(1) {
            return Err(Full(TableKind::Held));
        }
        if wait {
            self.ensure_access_room(1)?;
            self.accesses.pool.reserve();
        }
        self.held.reserve();
        let signal = self.share_signal(signal);
        Ok(if wait { Op::AwaitSignal(signal) } else { Op::Clear { signal, is_replayed: false } })
    }

    pub(super) fn set(&mut self, signal: SignalId, mark: MarkId, sink: &mut Sink) {
        let bit = match self.signals[signal].bit {
            // A captured record runs again at every replay.
            _ if self.marks[mark].blind => Bit::Unknown,
            Bit::Unknown => return,
            Bit::Clear => {
                self.check_not_overtaking(signal, mark, sink);
                Bit::Set { by: self.share(mark), again: None }
            }
            Bit::Set { by, .. } => {
                Bit::Set { by: self.share(by), again: Some(self.marks[mark].site) }
            }
        };
        self.set_bit(signal, bit);
        // Every lane that stands at the bit passes it before any of them can go on to a reset.
        while let Some(lane) = self.first_lane_at(signal) {
            if !self.step_held(lane, self.marks[mark].site, sink) {
                break;
            }
        }
    }

    /// A record that gets ahead of a replay's reset is wiped out by it.
    fn check_not_overtaking(&self, signal: SignalId, mark: MarkId, sink: &mut Sink) {
        let Signal {
            object: event,
            last_reset: Some((reset, launch)),
            is_reset_by_replay: true,
            ..
        } = self.signals[signal]
        else {
            return;
        };
        let Mark { stamp, clock, site, .. } = self.marks[mark];
        if stamp.lane != reset.lane
            && !reset.is_done(&self.lanes)
            && !self.clocks.includes(clock, reset)
        {
            let stream = self.lanes[reset.lane].object;
            let problem = capture_conflicts::Problem::SignalLost { event, stream, launch };
            sink(Finding::new(problem, site));
        }
    }

    /// Lets a wait pass if the bit is set.
    pub(super) fn pass(&mut self, at: Stamp, site: Site, id: SignalId, sink: &mut Sink) -> bool {
        let Signal { object: event, bit, last_reset, .. } = self.signals[id];
        let blind = self.lanes[at.lane].blind;
        let Bit::Set { by, again } = bit else {
            if matches!(bit, Bit::Clear) && !blind {
                return false;
            }
            self.lanes[at.lane].blind = true;
            return true;
        };
        if self.signals[id].clears_itself() {
            self.join(at, site, by);
            self.set_bit(id, Bit::Clear);
            return true;
        }
        let stream = self.lanes[at.lane].object;
        let overtaken_reset = last_reset.filter(|(stamp, _)| !self.precedes(*stamp, at.lane));
        let problem = match (again, overtaken_reset) {
            (Some(again), _) => {
                Some(Problem::LatchNotReset { event, stream, first: self.marks[by].site, again })
            }
            (None, Some((_, reset))) => Some(Problem::LatchResetUnordered { event, stream, reset }),
            (None, None) => None,
        };
        if let Some(problem) = problem.filter(|_| !blind) {
            sink(Finding::new(problem, site));
        }
        self.join(at, site, by);
        // The slot that was reserved for this wait is given back when its `Op` is dropped.
        self.accesses.pool.unreserve();
        self.add_access(at, site, self.signals[id].as_use(false));
        self.accesses.pool.reserve();
        true
    }

    pub(super) fn clear(
        &mut self,
        at: Stamp,
        site: Site,
        id: SignalId,
        is_replayed: bool,
        sink: &mut Sink,
    ) {
        let Signal { object: event, bit, .. } = self.signals[id];
        if matches!(bit, Bit::Unknown) || self.lanes[at.lane].blind {
            return self.set_bit(id, Bit::Unknown);
        }
        let passed = self
            .conflict(View::Lane(at.lane), self.signals[id].as_use(true))
            .map(|wait| (wait.stream, wait.site));
        let Bit::Set { .. } = bit else { return };
        if let Some((waiter, wait)) = passed.or_else(|| self.held_wait_before(at, id)) {
            let stream = self.lanes[at.lane].object;
            sink(Finding::new(Problem::ResetRacesWait { event, stream, waiter, wait }, site));
        }
        self.forget_accesses(self.signals[id].waits);
        self.signals[id].last_reset = Some((at, site));
        self.signals[id].is_reset_by_replay = is_replayed;
        self.set_bit(id, Bit::Clear);
    }

    /// The held record that will let a held wait pass, if each reset is followed by one record.
    pub(super) fn held_record_for(&self, id: SignalId, wait_tick: u64) -> Option<Stamp> {
        let signal = &self.signals[id];
        let clears = self.all_held_steps().filter(|(_, held)| match held.op {
            _ if held.tick >= wait_tick => false,
            Op::Clear { signal, .. } => signal == id,
            Op::AwaitSignal(awaited) => awaited == id && signal.clears_itself(),
            _ => false,
        });
        let round = clears.count().checked_sub(usize::from(!matches!(signal.bit, Bit::Clear)))?;
        let record_after = |earlier: u64| {
            (self.all_held_steps())
                .filter(|(_, held)| matches!(held.op, Op::Set(set, _) if set == id))
                .map(|(lane, held)| Stamp { lane, tick: held.tick })
                .filter(|record| record.tick > earlier)
                .min_by_key(|record| record.tick)
        };
        core::iter::successors(record_after(0), |record| record_after(record.tick)).nth(round)
    }

    fn set_bit(&mut self, signal: SignalId, bit: Bit) {
        if let Bit::Set { by, .. } = core::mem::replace(&mut self.signals[signal].bit, bit) {
            self.release(by);
        }
    }
}
