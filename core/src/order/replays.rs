//! What replays need of the lanes, beyond what single tasks do.

use super::Footprint;
use super::accesses::VACANT;
use super::{Cover, Extent, Held, LaneId, MarkId, Op, Order, Region, Stamp, Use};
use crate::finding::{Object, ObjectKind, Site};
use crate::storage::Link;
use crate::storage::{Fate, Full, Id, TableKind};

/// The slots that a replay may take.
#[derive(Clone, Copy, Default)]
pub(crate) struct Room {
    pub accesses: usize,
    pub held: usize,
    pub records: usize,
}

impl Order<'_> {
    pub fn ensure_room(&mut self, Room { accesses, held, records }: Room) -> Result<(), Full> {
        self.ensure_access_room(accesses)?;
        if !self.held.has_room(held) {
            return Err(Full(TableKind::Held));
        }
        if self.marks.has_room(records) { Ok(()) } else { Err(Full(TableKind::Records)) }
    }

    /// The place of a captured task on the lane that stands for its stream during the capture.
    pub fn next_stamp(&mut self, lane: LaneId, site: Site) -> Stamp {
        Stamp { lane, tick: self.advance(lane, site) }
    }

    /// Orders a captured lane's later tasks after a captured record.
    pub fn join_captured(&mut self, lane: LaneId, site: Site, mark: MarkId) {
        let at = self.next_stamp(lane, site);
        self.join(at, site, mark);
    }

    /// Turns the lane of a captured stream into one on which replays run.
    pub fn keep_for_replays(&mut self, lane: LaneId, cover: Cover) {
        self.end_work(lane);
        self.lanes[lane].cover = cover;
    }

    pub fn rename_region(&mut self, region: Id<Region>, object: Object) {
        self.regions[region].object = object;
    }

    /// Takes it that the tasks which read `region` have ended, with all that came before them.
    pub fn prove_readers(&mut self, region: Id<Region>) {
        #[cfg(feature = "alloc")]
        self.untie(region);
        while let Some(stamp) = self.take_reader(region) {
            if !stamp.is_done(&self.lanes) {
                // The clock may hold more than came before the task, which can only hide a race.
                self.prove_clock(self.lanes[stamp.lane].clock);
                self.prove_stamp(stamp);
            }
        }
    }

    fn take_reader(&mut self, region: Id<Region>) -> Option<Stamp> {
        let mut found = None;
        let accepted = &mut self.regions.get_mut(region)?.accepted;
        self.accesses.visit(accepted, Extent::EVERYTHING.range(), |_, span| {
            let read = &mut span.value.touches[0];
            if found.is_none() && read.tick != VACANT {
                (found, read.tick) = (Some(read.stamp()), VACANT);
            }
            Fate::Keep
        });
        found
    }

    /// How many held steps will use `region`.
    pub fn held_uses(&self, region: Id<Region>) -> usize {
        self.regions[region].held as usize
    }

    /// Sets each busy lane's `awaited` to the last of its held steps that the next task of `waiter`
    /// is known to come after.
    fn find_awaited(&mut self, waiter: LaneId) {
        let (now, mut has_grown) = (self.now, self.is_held(waiter));
        self.for_each_busy(|order, lane| {
            order.lanes[lane].awaited = if lane == waiter { now } else { 0 };
        });
        while core::mem::take(&mut has_grown) {
            self.for_each_busy(|order, lane| {
                let mut next = order.lanes[lane].first_held;
                while let Some(link) = next
                    && let Held { tick, op, next: rest, .. } = order.held[link]
                    && tick <= order.lanes[lane].awaited
                {
                    next = rest;
                    let record = match op {
                        Op::Await(mark) if !order.marks[mark].reached => {
                            Some(order.marks[mark].stamp)
                        }
                        Op::AwaitSignal(signal) => order.held_record_for(signal, tick),
                        _ => None,
                    };
                    if let Some(Stamp { lane, tick }) = record
                        && order.lanes[lane].awaited < tick
                    {
                        (order.lanes[lane].awaited, has_grown) = (tick, true);
                    }
                }
            });
        }
    }

    /// Gives the replays that have not reached a group its new kernels, unless the update on
    /// `updater` waits for them. Each holds a read of `group`, followed by the uses of its kernels.
    /// There must be room for the new ones.
    pub fn update_held_replays(&mut self, updater: LaneId, group: Id<Region>, kernels: Footprint) {
        let mut left = self.held_uses(group);
        if left == 0 {
            return;
        }
        self.find_awaited(updater);
        self.for_each_busy(|order, lane| {
            let mut next = order.lanes[lane].first_held;
            while let Some(link) = next.filter(|_| left > 0) {
                if let Op::Access(access) = order.held[link].op
                    && access.region == group
                {
                    left -= 1;
                    if !access.write && order.held[link].tick > order.lanes[lane].awaited {
                        order.replace_kernels(lane, link, kernels);
                    }
                }
                next = order.held[link].next;
            }
        });
    }

    fn replace_kernels(&mut self, lane: LaneId, group: Link<Held>, kernels: Footprint) {
        let Held { tick, site, .. } = self.held[group];
        while let Some(link) = self.held[group].next
            && let Held { tick: its_tick, op: op @ Op::Access(access), next, .. } = self.held[link]
            && its_tick == tick
            && !self.is_group(access)
        {
            self.held[group].next = next;
            self.held.remove(link);
            self.drop_op(op);
        }
        let rest = self.held[group].next;
        let mut last = group;
        self.for_each_piece(kernels, &mut |order, piece| {
            let step = Held { tick, site, op: Op::Access(piece.access), next: rest };
            let Some(region) = order.regions.get_mut(piece.access.region) else { return };
            let Some(link) = order.held.insert(step) else { return };
            region.held += 1;
            order.accesses.pool.reserve();
            order.held[last].next = Some(link);
            last = link;
        });
        if rest.is_none() {
            self.lanes[lane].last_held = Some(last);
        }
    }

    fn is_group(&self, access: Use) -> bool {
        self.regions.get(access.region).is_some_and(|it| it.object.kind == ObjectKind::TaskGroup)
    }
}
