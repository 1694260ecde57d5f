//! The bytes that a wait for one lane would settle.
//!
//! Accesses are kept by buffer, so sorting them by lane means reading them all. The sorted list is
//! therefore kept up for as many new accesses as there were slots to read, which pays for the next.

use alloc::collections::BTreeMap;

use super::accesses::OPEN;
use super::{LaneId, Order, Stamp, Use};

pub(super) struct Pending {
    /// By lane and tick. The last number tells a task's uses apart.
    uses: BTreeMap<(u32, u64, usize), Use>,
    added: usize,
    most: usize,
}

impl Pending {
    fn add(&mut self, Stamp { lane, tick }: Stamp, access: Use) {
        self.uses.insert((lane.index(), tick, self.added), access);
        self.added += 1;
    }
}

impl Order<'_> {
    /// Shows `visit` what the unfinished tasks use that come before the next task of `lane`. The caller
    /// is about to wait for them, so a later call need not show them again.
    pub fn visit_pending(&mut self, lane: LaneId, visit: &mut dyn FnMut(Use)) {
        let mut pending = self.pending.take().unwrap_or_else(|| self.sort_pending());
        let own = Stamp { lane, tick: self.now };
        for Stamp { lane, tick } in self.clocks.stamps(self.lanes[lane].clock).chain([own]) {
            let before = (lane.index(), 0, 0)..=(lane.index(), tick, usize::MAX);
            for ((_, tick, _), access) in pending.uses.extract_if(before, |_, _| true) {
                if !self.has_seen_complete(Stamp { lane, tick }) && self.has_region(access.region) {
                    visit(access);
                }
            }
        }
        self.pending = Some(pending);
    }

    #[inline(always)]
    pub(super) fn note_pending(&mut self, at: Stamp, access: Use) {
        if let Some(pending) = &mut self.pending {
            core::hint::cold_path();
            pending.add(at, access);
            self.pending.take_if(|it| it.added > it.most);
        }
    }

    fn sort_pending(&self) -> Pending {
        let mut pending = Pending { uses: BTreeMap::new(), added: 0, most: 0 };
        let spans = self.accesses.pool.slots().map(|link| &self.accesses[link]);
        for span in spans.filter(|span| span.is_in_tree()) {
            for (write, touch) in [false, true].into_iter().zip(&span.value.touches) {
                let stamp = touch.stamp();
                if stamp.tick != OPEN && !stamp.is_done(&self.lanes) {
                    let region = span.value.region;
                    pending.add(stamp, Use { region, extent: span.extent(), write });
                }
            }
        }
        Pending { most: pending.added + self.accesses.pool.slots().len(), ..pending }
    }
}
