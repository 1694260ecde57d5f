//! The tasks of graphs, which every replay settles anew.

use super::{Action, Use};
use crate::api::prelude::*;

/// Below this many free steps, a graph gives up the order of its tasks to save room.
const SPARE_STEPS: usize = 32;

/// Whether only a kernel or a model fails with this code. An update of a task group is neither.
fn is_of_a_kernel(code: AclCode) -> bool {
    matches!(code.0, 507011 | 507014..=507018 | 507034..=507036)
}

impl TaskLog<'_> {
    /// Sends the stream's later tasks to a `Group`, or with `None` to its own log again. Returns false
    /// to be tried again, since a wait in progress would spoil a capture.
    pub fn record_into(&mut self, id: QueueId, group: Option<StepId>, is_capture: bool) -> bool {
        let queue = &mut self.queues[id];
        let may_begin = !is_capture || queue.is_captured || queue.waiters == 0;
        if may_begin {
            (queue.recording, queue.is_captured) = (group, is_capture);
        }
        may_begin
    }

    fn members(&self, group: StepId) -> List {
        if let Action::Group(list) = self.steps[group].action { list } else { List::default() }
    }

    /// Makes the steps the last task of a `Group`.
    pub fn add_to_group(&mut self, group: StepId, task: List, code: AclCode) {
        let tick = self.tick();
        self.stamp(task, tick, code);
        self.has_broken_graph |= code != AclCode::SUCCESS;
        self.steps[group].action = Action::Group(self.concatenate(self.members(group), task));
    }

    /// Says that a `Replace` has given every kernel of its group a successor.
    pub fn complete_update(&mut self, update: StepId) {
        if let Action::Replace { is_complete, .. } = &mut self.steps[update].action {
            *is_complete = true;
        }
    }

    /// Settles an update, and leaves in `kernels` what is no longer needed.
    pub(super) fn replace(
        &mut self,
        group: StepId,
        kernels: StepId,
        is_complete: bool,
        failure: Option<Fault>,
    ) {
        let (mut old, mut new) = (self.members(group), self.members(kernels));
        let mut code = self.steps[group].code;
        if is_complete {
            code = AclCode::SUCCESS;
        } else {
            // Nobody knows which of them will run, so they become one task that overwrites nothing.
            (old, new) = (List::default(), self.concatenate(old, new));
            let mut next = new.first;
            while let Some(step) = next.map(|step| &mut self.steps[step]) {
                if let Action::Uses(how @ Use::Overwrite, _) = &mut step.action {
                    *how = Use::Update;
                }
                code = step.fault().map_or(code, |fault| fault.code);
                (step.tick, next) = (0, step.next);
            }
        }
        code = failure.map(|fault| fault.code).filter(|&it| !is_of_a_kernel(it)).unwrap_or(code);
        self.has_broken_graph |= code != AclCode::SUCCESS;
        let site = self.steps[kernels].site;
        self.steps[kernels].action = Action::Group(old);
        let group = &mut self.steps[group];
        (group.action, group.code, group.site) = (Action::Group(new), code, site);
    }

    /// If room is short, merges the graph's tasks between its task groups into one. That takes a step
    /// for each separate range, and a tainted input of any of them taints the outputs of all.
    pub fn compact(&mut self, graph: StepId) {
        if self.has_room(SPARE_STEPS) {
            return;
        }
        let (mut next, mut done, mut merged) =
            (self.members(graph).first, List::default(), List::default());
        while let Some(id) = next {
            next = self.steps[id].next.take();
            let (step, alone) = (self.steps[id], List { first: Some(id), last: Some(id) });
            if let Action::Group(_) = step.action {
                done = self.concatenate(done, core::mem::take(&mut merged));
                done = self.concatenate(done, alone);
                continue;
            }
            if let Action::Uses(how @ Use::CopyOver, _) = &mut self.steps[id].action {
                *how = Use::Overwrite;
            }
            let mut is_later = false;
            if let Some(first) = merged.first {
                is_later = step.tick != self.steps[first].tick;
                self.steps[id].tick = self.steps[first].tick;
                if step.fault().is_some() {
                    self.steps[first].code = step.code;
                }
            }
            if self.absorb(merged, self.steps[id].action, is_later) {
                self.steps.remove(id);
            } else {
                merged = self.concatenate(merged, alone);
            }
        }
        self.steps[graph].action = Action::Group(self.concatenate(done, merged));
    }

    /// Tries to make the earlier steps of a task stand for `action` too. `is_later` says that it
    /// comes after them, and was not merged with them before.
    fn absorb(&mut self, earlier: List, action: Action, is_later: bool) -> bool {
        let Action::Uses(how, part) = action else { return earlier.first.is_some() };
        // What the task has overwritten by now is no input of it, so that is looked for first.
        for wanted in [if is_later { Use::Overwrite } else { how }, how] {
            let mut next = earlier.first;
            while let Some(step) = next.map(|step| &mut self.steps[step]) {
                if let Action::Uses(known_use, known) = &mut step.action
                    && (*known_use, known.buffer) == (wanted, part.buffer)
                {
                    if wanted == how {
                        known.extent = known.extent.join(part.extent).unwrap_or(known.extent);
                    }
                    if known.extent.contains(part.extent) {
                        return true;
                    }
                }
                next = step.next;
            }
        }
        false
    }
}
