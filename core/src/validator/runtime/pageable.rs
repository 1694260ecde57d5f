//! Order that rests on an asynchronous copy of pageable memory. Recent drivers make such a copy wait
//! for its stream, and the other machines go by that. Older ones only queue it.

use super::problems::waits::Problem;
use crate::validator::prelude::*;

/// Beyond this the oldest are forgotten. The safe API makes no such copy, so firmware needs none.
const MOST_USES: usize = if cfg!(feature = "std") { 64 } else { 0 };

/// The uses of memory that an older driver may not have finished.
#[derive(Default)]
pub(in crate::validator) struct Unsettled(heapless::Vec<UnsettledUse, MOST_USES>);

#[derive(Clone, Copy)]
struct UnsettledUse {
    access: Use,
    lane: LaneId,
    stream: Object,
    copy: Site,
    /// A record may follow it, so any other stream, and any wait of the host, may come after it.
    may_be_recorded: bool,
}

impl Unsettled {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        MOST_USES == 0 || self.0.is_empty()
    }

    fn add(&mut self, new: UnsettledUse) {
        let key =
            |it: &UnsettledUse| (it.lane, it.access.region, it.access.extent, it.access.write);
        self.0.retain(|old| key(old) != key(&new));
        if self.0.is_full() && !self.is_empty() {
            self.0.remove(0);
        }
        _ = self.0.push(new);
    }

    /// The host begins a wait that any driver makes.
    #[inline]
    pub fn note_wait(&mut self, scope: Scope) {
        if !self.is_empty() {
            self.0.retain(|it| match scope {
                Scope::Nothing => true,
                Scope::Lane(lane) => lane != it.lane && !it.may_be_recorded,
                Scope::Mark(_) => !it.may_be_recorded,
                Scope::Context(_) | Scope::Everything => false,
            });
        }
    }

    /// Where a call may order work in ways that are not followed here, it is taken to.
    #[inline]
    pub fn note_call(&mut self, call: &Call<'_>) {
        if self.is_empty() {
            return;
        }
        match call {
            Call::RecordEvent { .. } | Call::RecordNotify { .. } | Call::Unmodelled(_) => {
                self.0.iter_mut().for_each(|it| it.may_be_recorded = true);
            }
            #[cfg(feature = "alloc")]
            Call::Auxiliary(_) => self.0.iter_mut().for_each(|it| it.may_be_recorded = true),
            Call::EnterCallback(_)
            | Call::AbortStream(_)
            | Call::DestroyContext(_)
            | Call::ResetDevice { .. }
            | Call::Finalize
            | Call::FinalizeReference => self.0.clear(),
            _ => {}
        }
    }

    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.0.iter().flat_map(|it| [it.copy, it.stream.created]).for_each(visit);
    }

    /// A copy of pageable memory, with these two ends, begins its wait for `lane`.
    #[inline]
    pub fn note_copy(
        &mut self,
        order: &mut Order,
        check: &mut Check,
        lane: LaneId,
        ends: [Option<Use>; 2],
    ) {
        if MOST_USES == 0 {
            return;
        }
        if !order.judges_now(lane) {
            return self.note_wait(Scope::Lane(lane));
        }
        for access in ends.into_iter().flatten() {
            self.check(order, check, View::Lane(lane), access);
        }
        let (stream, copy) = (order.lane_object(lane), check.site);
        let mut add = |access, may_be_recorded| {
            self.add(UnsettledUse { access, lane, stream, copy, may_be_recorded });
        };
        #[cfg(feature = "std")]
        order.visit_pending(lane, &mut |access| add(access, true));
        ends.into_iter().flatten().for_each(|access| add(access, false));
    }

    /// Warns, on the copy, if this use would race on an older driver.
    #[inline]
    pub fn check(&mut self, order: &Order, check: &mut Check, view: View, new: Use) {
        if self.is_empty() {
            return;
        }
        let races = |it: &&UnsettledUse| {
            let is_ordered = match view {
                View::Host => false,
                View::Lane(lane) => lane == it.lane || it.may_be_recorded,
                View::After(_) | View::Callback(_) => true,
            };
            !is_ordered
                && it.access.region == new.region
                && (it.access.write || new.write)
                && it.access.extent.overlaps(&new.extent)
        };
        if let Some(&UnsettledUse { stream, copy, .. }) = self.0.iter().rfind(races) {
            let (buffer, user) = (order.region_object(new.region), check.site);
            (check.sink)(Finding::new(Problem::PageableCopy { buffer, stream, user }, copy));
            self.0.retain(|it| it.copy != copy);
        }
    }
}
