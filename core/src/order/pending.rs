//! The bytes that a wait for one lane would settle.

use super::accesses::OPEN;
use super::{LaneId, Order, Use};

/// A search reads every slot. It may always read this many, and some more for each task since the last.
const FREE_SLOTS: u64 = 4096;
const SLOTS_PER_TASK: u64 = 64;

impl Order<'_> {
    /// Shows `visit` what the unfinished tasks use that come before the next task of `lane`. It shows
    /// nothing if too few tasks have been queued since the tick `searched` to pay for the search.
    pub fn visit_pending(&self, lane: LaneId, searched: &mut u64, visit: &mut dyn FnMut(Use)) {
        let slots = self.accesses.pool.slots();
        if slots.len() as u64 > FREE_SLOTS + SLOTS_PER_TASK * (self.now - *searched) {
            return;
        }
        *searched = self.now;
        let spans = slots.map(|link| &self.accesses[link]);
        for span in spans.filter(|span| span.is_in_tree()) {
            for (write, touch) in [false, true].into_iter().zip(&span.value.touches) {
                let stamp = touch.stamp();
                if stamp.tick != OPEN && !stamp.is_done(&self.lanes) && self.precedes(stamp, lane) {
                    visit(Use { region: span.value.region, extent: span.extent(), write });
                }
            }
        }
    }
}
