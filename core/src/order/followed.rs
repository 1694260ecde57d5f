//! Tells a watcher which bytes of some buffers tasks use, so that it can watch the CPU there.

use alloc::vec::Vec;
use core::num::NonZeroU64;
use core::ops::Range;

use super::extent::Rows;
use super::{Order, QueuedTask, Region, Stamp, Use};
use crate::storage::Id;

/// Addresses that a queued task reads or writes.
pub struct PendingUse {
    pub task: QueuedTask,
    pub addresses: Range<u64>,
    pub write: bool,
    /// It uses every one of them, and not just rows.
    pub is_dense: bool,
}

impl Order<'_> {
    pub fn follow(&mut self, region: Id<Region>, address: u64) {
        self.regions[region].followed = NonZeroU64::new(address);
    }

    pub fn take_new_uses(&mut self) -> Vec<PendingUse> {
        core::mem::take(&mut self.new_uses)
    }

    #[inline]
    pub(super) fn note_followed(&mut self, task: Stamp, Use { region, extent, write }: Use) {
        if let Some(base) = self.regions.get(region).and_then(|region| region.followed) {
            let [start, end] = [extent.start, extent.end].map(|it| base.get().saturating_add(it));
            self.new_uses.push(PendingUse {
                task: QueuedTask(task),
                addresses: start..end,
                write,
                is_dense: extent.rows == Rows::default(),
            });
        }
    }
}
