//! Gives tasks to streams, and logs which bytes they use.

use core::mem;

use super::faults::{Action, Opened};
use super::link::origin;
use super::output::outcome_of;
use crate::api::prelude::*;

fn code_of(result: HalResult<()>) -> AclCode {
    result.map_or_else(|cause| cause.code(), |()| AclCode::SUCCESS)
}

impl<'a, 's, H: Hal> Caller<'a, 's, H> {
    /// Makes a call that queues one task, or fails and queues none.
    #[inline(always)]
    pub fn queue(
        self,
        queue: QueueId,
        call: &Call<'_>,
        actions: &[Action],
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<()>,
    ) -> Result<()> {
        if !self.follows_faults() {
            return self.call(call, site, forward);
        }
        let route = Route::of(call);
        self.enter(site)?;
        // The common case takes the lock only as often as the validator does.
        let mut steps = List::default();
        if Routine::may_take(call)
            && let Some((routine, opened)) = self.shared.with(
                #[inline(always)]
                |state| {
                    state.log.has_room(actions.len()).then_some(())?;
                    let routine =
                        state.validator.begin_routine(call, &origin(site, self.context))?;
                    for &action in actions {
                        state.log.push(&mut steps, action, site);
                    }
                    state.log.prefetch(1);
                    Some((routine, state.log.begin_call(self.hal, queue)))
                },
            )
        {
            let result = forward(self.hal);
            self.shared.with(|state| {
                if result.is_err() {
                    state.log.free(mem::take(&mut steps).first, None);
                }
                state.log.prefetch(2);
                state.log.end_call(opened, steps, AclCode::SUCCESS);
                state.validator.finish_routine(routine, site, outcome_of(&result));
            });
            return result.map_err(|cause| self.failure(cause, site));
        }
        let mut forward = Some(forward);
        self.queue_in_full(queue, route, call, actions, site, &mut |hal| {
            forward.take().ok_or(AclCode::FAILURE)?(hal)
        })
    }

    /// All calls share this, which keeps firmware small. It calls `forward` at most once.
    fn queue_in_full(
        self,
        queue: QueueId,
        route: Route,
        call: &Call<'_>,
        actions: &[Action],
        site: Site,
        forward: &mut dyn FnMut(&H) -> HalResult<()>,
    ) -> Result<()> {
        let task = self.task(actions, site)?;
        let ticket = self.shared.begin_routed(route, call, site, self.context)?;
        let queuing = task.begin(queue, Some(ticket));
        queuing.end(forward(self.hal), false)
    }

    /// The queue of a stream that has a handle, or had one.
    pub fn find_queue(self, stream: RawStream) -> Option<QueueId> {
        self.with_log(|state| state.log.find(stream)).unwrap_or(Some(QueueId::UNUSED))
    }

    /// Starts to put a task together.
    pub fn task(self, actions: &[Action], site: Site) -> Result<Task<'a, 's, H>> {
        let mut task = Task { caller: self, steps: List::default(), site };
        actions.iter().try_for_each(|&action| task.add(action).map(drop))?;
        Ok(task)
    }

    /// The error for a use of tainted bytes.
    #[cold]
    pub fn tainted(self, fault: Fault, site: Site) -> Error {
        self.shared.with(|state| state.log.note_failed_read(fault.code));
        Error::Device(DeviceError::of_task(fault.code, Some(fault.task), site))
    }
}

/// A task that has not been queued. It holds its room in the log.
pub(super) struct Task<'a, 's, H: Hal> {
    caller: Caller<'a, 's, H>,
    steps: List,
    site: Site,
}

impl<'a, 's, H: Hal> Task<'a, 's, H> {
    /// If the log is full, it waits for the streams, as a launch does on a full queue of the device.
    pub fn add(&mut self, action: Action) -> Result<StepId> {
        let (caller, site) = (self.caller, self.site);
        if !caller.follows_faults() {
            return Ok(StepId::UNUSED);
        }
        let mut push = || caller.shared.with(|state| state.log.push(&mut self.steps, action, site));
        let step = push().or_else(|| {
            caller.empty_log(site);
            push()
        });
        step.ok_or(Error::Full(Full(TableKind::Tasks)))
    }

    /// Hands the steps to a new owner.
    pub fn into_steps(mut self) -> List {
        mem::take(&mut self.steps)
    }

    /// Call it right before the backend is called.
    pub fn begin(self, queue: QueueId, ticket: Option<Ticket>) -> Queuing<'a, 's, H> {
        let opened = self.caller.with_log(|state| state.log.begin_call(self.caller.hal, queue));
        Queuing { task: self, opened, ticket, code: AclCode::FAILURE, outcome: Outcome::DONE }
    }

    /// For work of several tasks, of which some may be queued before the call fails or panics.
    #[inline(always)]
    pub fn queue_even_if_failed(
        mut self,
        queue: QueueId,
        call: &Call<'_>,
        forward: impl FnOnce(&H) -> HalResult<()>,
    ) -> Result<()> {
        let (caller, site) = (self.caller, self.site);
        if self.steps.first.is_none() {
            self.add(Action::Nothing)?;
        }
        caller.enter(site)?;
        let ticket = caller.shared.begin(call, site, caller.context)?;
        let queuing = self.begin(queue, Some(ticket));
        queuing.end(forward(caller.hal), true)
    }

    /// For work that has ended when its call returns. It is not done on tainted inputs, and its
    /// outputs are then tainted in turn, as they hold an earlier result.
    #[inline(always)]
    pub fn run(self, call: &Call<'_>, forward: impl FnOnce(&H) -> HalResult<()>) -> Result<()> {
        let (caller, mut input) = (self.caller, None);
        caller.call(call, self.site, |hal| {
            input =
                caller.with_log(|it| it.log.tainted_input(&it.ledger, self.steps.first?)).flatten();
            let result = if input.is_none() { forward(hal) } else { Ok(()) };
            caller.with_log(|state| {
                state.log.settle_at_once(&mut state.ledger, self.steps, code_of(result))
            });
            result
        })?;
        input.map_or(Ok(()), |(fault, ..)| Err(self.caller.tainted(fault, self.site)))
    }
}

impl<H: Hal> Drop for Task<'_, '_, H> {
    fn drop(&mut self) {
        if self.steps.first.is_some() {
            self.caller.with_log(|state| state.log.free(self.steps.first, None));
        }
    }
}

/// A task that the backend is being given. If a panic drops this, it counts as queued and as failed.
pub(super) struct Queuing<'a, 's, H: Hal> {
    task: Task<'a, 's, H>,
    opened: Option<Opened>,
    ticket: Option<Ticket>,
    code: AclCode,
    outcome: Outcome,
}

impl<H: Hal> Queuing<'_, '_, H> {
    pub fn end(mut self, result: HalResult<()>, is_queued_anyway: bool) -> Result<()> {
        let (caller, site) = (self.task.caller, self.task.site);
        self.code = code_of(result);
        if !is_queued_anyway {
            self.outcome = outcome_of(&result);
        }
        drop(self);
        result.map_err(|cause| caller.failure(cause, site))
    }
}

impl<H: Hal> Drop for Queuing<'_, '_, H> {
    fn drop(&mut self) {
        let (shared, is_queued) =
            (self.task.caller.shared, !matches!(self.outcome, Outcome::Failed(_)));
        let steps = if is_queued { mem::take(&mut self.task.steps) } else { List::default() };
        let code = if is_queued { self.code } else { AclCode::SUCCESS };
        // The log comes first, so that it holds every task that the validator may find complete.
        if let Some(opened) = self.opened {
            shared.with(|state| state.log.end_call(opened, steps, code));
        }
        if let Some(ticket) = self.ticket.take() {
            shared.finish(ticket, self.outcome);
        }
    }
}
