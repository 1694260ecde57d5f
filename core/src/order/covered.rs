//! Accesses that a later one on another stream stands in for.
//!
//! Whatever races with them races with the later one, so conflicts ignore them. But an abort or a
//! teardown can end the later task and not the earlier, and then they count again.

use super::accesses::{Touch, VACANT};
use super::{Access, Extent, LaneId, Order, Region};
use crate::storage::{Fate, Id};

impl Order<'_> {
    /// Keeps a read (side 0) or a write (side 1) that a task of `by` has replaced.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn keep_covered(
        &mut self,
        region: Id<Region>,
        extent: Extent,
        (side, touch): (usize, Touch),
        by: LaneId,
    ) {
        let stamp = touch.stamp();
        // The safe API cannot abort, and refuses a teardown with work in flight.
        if stamp.lane != by && !self.judge_when_queued && !stamp.is_done(&self.lanes) {
            self.insert_covered(region, extent, side, touch);
        }
    }

    #[inline(never)]
    fn insert_covered(&mut self, id: Id<Region>, extent: Extent, side: usize, touch: Touch) {
        let Self { regions, accesses, lanes, .. } = self;
        let Some(region) = regions.get_mut(id) else { return };
        let mut is_kept = false;
        accesses.visit(&mut region.covered, extent.range(), |_, span| {
            let (its_extent, former) = (span.extent(), span.value.touches[side].stamp());
            let gives_way = former.is_done(lanes)
                || (former.lane == touch.stamp().lane && former.tick <= touch.stamp().tick);
            if gives_way && its_extent == extent && !is_kept {
                (span.value.touches[side], is_kept) = (touch, true);
            } else if gives_way && extent.covers(&its_extent) {
                span.value.touches[side].tick = VACANT;
            }
            if span.value.is_done(lanes) { Fate::Remove } else { Fate::Keep }
        });
        // Half of a fixed table stays for what calls cannot do without.
        if !is_kept && accesses.pool.has_room(accesses.pool.len() + 1) {
            let value = Access::of_touch(id, extent, side, touch);
            accesses.insert(&mut region.covered, extent.range(), value);
        }
    }

    /// Lets all of them count again, if `lane` is about to lose tasks that may have replaced some.
    pub(super) fn uncover(&mut self, lane: LaneId) {
        let Self { regions, accesses, lanes, clocks, .. } = self;
        if clocks.stamps(lanes[lane].clock).all(|stamp| stamp.is_done(lanes)) {
            return;
        }
        for region in regions.values_mut() {
            while let Some(link) = accesses.detach_root(&mut region.covered) {
                accesses.visit(&mut region.accepted, accesses[link].range(), |_, span| {
                    span.value.sole = None;
                    Fate::Keep
                });
                accesses.attach(&mut region.accepted, link);
            }
        }
    }
}
