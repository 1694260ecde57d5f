//! The calls between `HcclGroupStart` and `HcclGroupEnd`, which a thread makes together.

use super::Collectives;
use super::call::CollectiveCall;
use super::problems::Problem;
use super::shares::is_transfer;
use crate::chip::Product;
use crate::validator::prelude::*;

pub(super) struct OpenGroup {
    thread: u64,
    since: Site,
    depth: u32,
    /// The number that its operations share.
    batch: u64,
    /// The kind of its first call in words, and that call.
    first: Option<(&'static str, Site)>,
}

impl OpenGroup {
    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        visit(self.since);
        self.first.iter().for_each(|&(_, site)| visit(site));
    }
}

impl Collectives {
    /// Returns the number of the thread's open group.
    pub(super) fn check_in_group(
        &mut self,
        check: &mut Check,
        call: &CollectiveCall,
    ) -> Option<u64> {
        let group = self.groups.iter_mut().find(|it| it.thread == check.thread)?;
        let kind = match call {
            CollectiveCall::Join { .. } | CollectiveCall::Destroy(_) => {
                "the creation or destruction of a communicator"
            }
            CollectiveCall::Operation { operation, .. } if is_transfer(operation.function) => {
                "a send or a receive"
            }
            CollectiveCall::Operation { .. } => "a collective",
            CollectiveCall::Batch { .. } => {
                check.flag(Problem::BatchInGroup { since: group.since });
                return Some(group.batch);
            }
            _ => return None,
        };
        let (other, first) = *group.first.get_or_insert((kind, check.site));
        if other != kind {
            check.flag(Problem::MixedGroup { kind, other, first });
        }
        Some(group.batch)
    }

    pub(super) fn start_group(&mut self, cx: &mut AreaCx) -> Verdict {
        let lacks_groups =
            |chip: &Chip| matches!(chip.product(), Product::Inference | Product::Training);
        if let Some(chip) = cx.base.settings.chip.filter(lacks_groups) {
            cx.check.flag(Problem::NoGroups { chip });
        }
        cx.check.proceed()?;
        let (thread, since, batch) = (cx.check.thread, cx.check.site, self.next_serial());
        match self.groups.iter_mut().find(|it| it.thread == thread) {
            Some(group) => group.depth = group.depth.saturating_add(1),
            None => self.groups.push(OpenGroup { thread, since, depth: 1, batch, first: None }),
        }
        Ok(dispatch::Effect::None)
    }

    /// HCCL counts the end even if the group's calls then fail.
    pub(super) fn end_group(&mut self, check: &mut Check) -> Verdict {
        let Some(group) = self.groups.iter_mut().find(|it| it.thread == check.thread) else {
            return Err(check.reject(Problem::EndWithoutStart {}));
        };
        group.depth -= 1;
        self.groups.retain(|it| it.depth > 0);
        Ok(dispatch::Effect::None)
    }

    pub(super) fn report_open_groups(&mut self, finalized: Site, sink: &mut Sink) {
        for group in self.groups.drain(..) {
            sink(Finding::new(Problem::NeverEnded { finalized }, group.since));
        }
    }
}
