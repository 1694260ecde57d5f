//! The bytes that a wait for one lane would settle.

use super::accesses::OPEN;
use super::{LaneId, Order, Use};

impl Order<'_> {
    /// Shows `visit` what the unfinished tasks use that come before the next task of `lane`.
    pub fn visit_pending(&self, lane: LaneId, visit: &mut dyn FnMut(Use)) {
        let spans = self.accesses.pool.slots().map(|link| &self.accesses[link]);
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
