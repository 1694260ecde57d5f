//! What tasks do, as lists of steps, and what settling them does to the taint.

use super::Extent;
use crate::api::prelude::*;
use crate::storage::{Link, Pooled};

pub(in crate::api) type StepId = Link<Step>;

/// How a task uses some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::api) enum Use {
    Read,
    /// It may read them, and may leave any of them as they are.
    Update,
    /// It sets all of them, whatever they held.
    Overwrite,
    /// It sets some of them, whatever they held, and leaves the others as they are.
    Scatter,
    /// It overwrites each with the byte at the same place in what it reads.
    CopyOver,
}

#[derive(Clone, Copy)]
pub(in crate::api) enum Action {
    /// The task uses this part of a buffer.
    Uses(Use, Part),
    /// A task that uses no memory of ours. It may fail all the same.
    Nothing,
    /// The stream waits for another one's tasks.
    After(Point),
    /// The tasks of a graph, or the kernels of one of its task groups.
    Group(List),
    /// A replay of the graph that is this `Group`.
    Replay(StepId),
    /// The `Group` that is `kernels` replaces `group`'s. Unless it is complete, any old kernel may stay.
    Replace { group: StepId, kernels: StepId, is_complete: bool },
}

/// A task is a run of steps with one tick.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(super) action: Action,
    pub(super) tick: u64,
    pub(super) site: Site,
    /// `SUCCESS`, unless the task is blamed for a failure.
    pub(super) code: AclCode,
    pub(super) next: Option<StepId>,
}

impl Pooled for Step {
    fn spare_link(&mut self) -> &mut Option<StepId> {
        &mut self.next
    }
}

impl Step {
    pub(super) fn fault(&self) -> Option<Fault> {
        (self.code != AclCode::SUCCESS).then_some(Fault { code: self.code, task: self.site })
    }
}

/// Linked steps. `last` means nothing while `first` is `None`.
#[derive(Clone, Copy, Default)]
pub(in crate::api) struct List {
    pub first: Option<StepId>,
    pub(super) last: Option<StepId>,
}

impl TaskLog<'_> {
    #[inline]
    pub fn has_room(&self, steps: usize) -> bool {
        self.steps.has_room(steps)
    }

    /// A step's slot was last used a whole log ago, so it has left the nearer caches.
    #[inline(always)]
    pub fn prefetch(&mut self, steps: usize) {
        self.steps.visit_spares(steps, crate::platform::prefetch);
    }

    /// Adds a step to a task that is being put together, unless there is no room.
    #[inline]
    pub fn push(&mut self, task: &mut List, action: Action, site: Site) -> Option<StepId> {
        let step = Step { action, tick: 0, site, code: AclCode::SUCCESS, next: None };
        let step = self.steps.insert(step)?;
        *task = self.concatenate(*task, List { first: Some(step), last: Some(step) });
        Some(step)
    }

    #[inline]
    pub(super) fn concatenate(&mut self, front: List, back: List) -> List {
        let Some(last) = front.first.and(front.last) else { return back };
        self.steps[last].next = back.first;
        List { first: front.first, last: back.first.and(back.last).or(front.last) }
    }

    /// Makes one task of the steps.
    #[inline]
    pub(super) fn stamp(&mut self, task: List, tick: u64, code: AclCode) {
        let mut next = task.first;
        while let Some(step) = next.map(|step| &mut self.steps[step]) {
            (step.tick, step.code, next) = (tick, code, step.next);
        }
    }

    /// Frees the steps from `next` up to `end`, and those that they own.
    pub fn free(&mut self, mut next: Option<StepId>, end: Option<StepId>) {
        while let Some(step) = next.filter(|_| next != end) {
            next = self.steps[step].next;
            match self.steps[step].action {
                Action::Group(list) => self.free(list.first, None),
                Action::Replace { kernels, .. } => self.free(Some(kernels), None),
                Action::Uses(..) | Action::Nothing | Action::After(_) | Action::Replay(_) => {}
            }
            self.steps.remove(step);
        }
    }

    /// A fault that taints an input of the task at `first`. For a copy, it also gives the offsets in
    /// the source that enclose the taint, with `usize::MAX` for its end.
    pub fn tainted_input(
        &self,
        ledger: &Ledger<'_>,
        first: StepId,
    ) -> Option<(Fault, usize, usize)> {
        let (tick, mut next) = (self.steps[first].tick, Some(first));
        while let Some(step) = next.map(|step| &self.steps[step]).filter(|step| step.tick == tick) {
            if let Action::Uses(Use::Read | Use::Update, part) = step.action
                && let Some((fault, from, to)) = ledger.taint_in(part)
            {
                let (start, end) = part.extent.bounds();
                let to = if to == end { usize::MAX } else { to - start };
                return Some((fault, from - start, to));
            }
            next = step.next;
        }
        None
    }

    /// Applies the task at `first` to the taint. `failure` is that of a replay that it is part of.
    /// Returns the step after it, and the fault that makes its results bad.
    pub fn settle_task(
        &mut self,
        ledger: &mut Ledger<'_>,
        first: StepId,
        failure: Option<Fault>,
    ) -> (Option<StepId>, Option<Fault>) {
        let (tick, failure) = (self.steps[first].tick, failure.or(self.steps[first].fault()));
        let is_harmless = failure.is_none() && ledger.taints.is_empty();
        let input = if is_harmless { None } else { self.tainted_input(ledger, first) };
        let (mut fault, mut next) = (failure.or(input.map(|(fault, ..)| fault)), Some(first));
        while let Some(step) = next.map(|step| self.steps[step]).filter(|step| step.tick == tick) {
            match step.action {
                Action::Uses(..) if is_harmless => {}
                Action::Uses(Use::CopyOver, part)
                    if let (None, Some((_, from, to))) = (failure, input) =>
                {
                    let (start, end) = part.extent.bounds();
                    let end = start.saturating_add(to).min(end);
                    ledger.write(part, None);
                    let extent = Extent::Bytes { start: start + from, end };
                    ledger.write(Part { extent, ..part }, fault);
                }
                Action::Uses(Use::Overwrite | Use::CopyOver, part) => ledger.write(part, fault),
                Action::Uses(Use::Update | Use::Scatter, part) if fault.is_some() => {
                    ledger.write(part, fault)
                }
                Action::Uses(Use::Read | Use::Update | Use::Scatter, _) | Action::Nothing => {}
                #[cfg(feature = "std")]
                Action::After(point) => fault = self.fault_before(point),
                #[cfg(not(feature = "std"))]
                Action::After(_) => {}
                Action::Replay(_) if is_harmless && !self.has_broken_graph => {}
                Action::Replay(graph) => fault = self.settle_task(ledger, graph, failure).1,
                Action::Group(List { first: mut member, .. }) => {
                    while let Some(task) = member {
                        let (after, result) = self.settle_task(ledger, task, failure);
                        (member, fault) = (after, fault.or(result));
                    }
                }
                Action::Replace { group, kernels, is_complete } => {
                    self.replace(group, kernels, is_complete, failure);
                }
            }
            next = step.next;
        }
        (next, fault)
    }

    /// Settles a task that has run on no stream.
    pub fn settle_at_once(&mut self, ledger: &mut Ledger<'_>, task: List, code: AclCode) {
        self.stamp(task, 0, code);
        if let Some(first) = task.first {
            self.settle_task(ledger, first, None);
        }
    }
}
