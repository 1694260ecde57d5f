//! The host's waits and queries, and the failures of tasks that they bring back.

use super::problems::streams::Problem;
use super::problems::{callbacks, capture_conflicts, lifecycle, memory};
use crate::order::HostWait;
use crate::validator::Ticket;
use crate::validator::area::Action;
use crate::validator::prelude::*;

pub(in crate::validator) struct Effect {
    wait: HostWait,
    kind: Kind,
    /// The context whose failed tasks the wait reports.
    context: Option<Id<Context>>,
    then: Then,
    /// The wait was blocked when it began, so `then` could not be judged yet.
    deferred: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Query,
    Endless,
    /// The wait may expire, and then returns this code.
    Timed(AclCode),
    /// Its time limit is unknown.
    MayExpire,
}

/// What a call does after its wait.
pub(in crate::validator) enum Then {
    /// The call only waits.
    Nothing,
    /// The call destroys the stream that it has waited for.
    DestroyStream { stream: Id<Stream>, raw: Option<u64> },
    /// The call frees a buffer once the device is idle.
    Free { buffer: Id<Buffer>, raw: Option<u64> },
    /// `is_pageable` is false if the copy's host side is unknown.
    Copy { uses: [Option<Use>; 2], is_pageable: bool },
}

/// Whether a wait that returns `code` reports a task that failed on the device.
fn is_task_fault(code: AclCode) -> bool {
    matches!(code.0, 507001 | 507011 | 507013..=507018 | 507034..=507036 | 507042..=507045 | 507048..=507050 | 507053..=507057)
}

pub(in crate::validator) fn check_millis(check: &mut Check, timeout: Millis) -> Step {
    let Some(timeout) = timeout else { return Ok(()) };
    let allowed = "a positive number of milliseconds, or -1 to wait for ever";
    check.require(timeout == -1 || timeout > 0, lifecycle::Problem::Timeout { timeout, allowed })
}

impl Validator<'_> {
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn check_health(
        &self,
        check: &mut Check,
        context: Option<Id<Context>>,
    ) -> Step {
        match context.and_then(|context| self.contexts.get(context)).map(|context| context.health) {
            Some(Health::Stopped { code: AclCode::RT_DEVICE_TASK_ABORT, fault, .. }) => {
                Err(check.reject(Problem::Aborted { abort: fault }))
            }
            Some(Health::Stopped { since, code, fault }) => {
                Err(check.reject(Problem::Faulted { code, fault, stopped: since }))
            }
            Some(Health::Continues | Health::Stops { .. }) | None => Ok(()),
        }
    }

    pub(super) fn synchronize_device(&mut self, check: &mut Check, timeout: Millis) -> Verdict {
        check_millis(check, timeout)?;
        let (scope, context) = self.device_scope(check)?;
        self.begin_host_wait(check, scope, Some(timeout), context, Then::Nothing)
    }

    /// The checks of a device-wide wait, which covers the current context only.
    pub(super) fn device_scope(&mut self, check: &mut Check) -> Step<(Scope, Option<Id<Context>>)> {
        let context = self.current(check)?.context;
        self.offer(check, Action::WaitForDevice(context))?;
        self.check_health(check, context)?;
        Ok((context.map_or(Scope::Everything, |context| Scope::Context(context.index())), context))
    }

    /// A synchronize, or with no `timeout` a query.
    pub(super) fn wait_for_stream(
        &mut self,
        check: &mut Check,
        handle: Handle,
        timeout: Option<Millis>,
    ) -> Verdict {
        let timeout_or_none = timeout.unwrap_or(FOREVER);
        // The wrapper refuses a limit below -1, and only the runtime behind it refuses 0.
        check_millis(check, timeout_or_none.filter(|&millis| millis != 0))?;
        let named = self.name_stream(check, handle)?;
        check_millis(check, timeout_or_none)?;
        self.refuse_in_capture(check, named, |stream, since| {
            capture_conflicts::Problem::SyncStream { stream, since }
        })?;
        self.wait_for_named(check, named, timeout, Then::Nothing)
    }

    pub(in crate::validator) fn wait_for_named(
        &mut self,
        check: &mut Check,
        named: Named,
        timeout: Option<Millis>,
        then: Then,
    ) -> Verdict {
        if let Named::Known(stream) = named
            && !self.streams[stream].host_can_wait
        {
            check.flag(Problem::SyncNoEffect { stream: self.stream_object(stream) });
            return self.begin_host_wait(check, Scope::Nothing, timeout, None, then);
        }
        let current = self.current(check)?;
        let Some(stream) = self.stream_in(check, named, current)? else {
            return self.begin_host_wait(check, Scope::Everything, timeout, None, then);
        };
        let Stream { lane, context, .. } = self.streams[stream];
        self.check_health(check, context)?;
        let effect = self.begin_host_wait(check, Scope::Lane(lane), timeout, context, then)?;
        // To wait for another context's stream the runtime switches to it, and back as if by
        // `aclrtSetCurrentContext`.
        if let (Some(own), Some(other), Some(_)) = (current.context, context, timeout)
            && own != other
        {
            self.threads
                .bind(check.thread, Binding::Explicit { context: own, since: current.since });
        }
        Ok(effect)
    }

    /// Judges a call that may end work that we cannot name.
    pub(in crate::validator) fn assume_all_work_over(&mut self, check: &mut Check) -> Verdict {
        self.begin_host_wait(check, Scope::Everything, None, None, Then::Nothing)
    }

    /// Judges and starts a wait, or with no `timeout` a query.
    pub(in crate::validator) fn begin_host_wait(
        &mut self,
        check: &mut Check,
        scope: Scope,
        timeout: Option<Millis>,
        context: Option<Id<Context>>,
        mut then: Then,
    ) -> Verdict {
        let expiry = match scope {
            Scope::Mark(_) => AclCode::RT_EVENT_SYNC_TIMEOUT,
            _ => AclCode::RT_STREAM_SYNC_TIMEOUT,
        };
        let kind = match timeout {
            None => Kind::Query,
            Some(None) => Kind::MayExpire,
            Some(FOREVER) => Kind::Endless,
            Some(Some(_)) => Kind::Timed(expiry),
        };
        if kind != Kind::Query
            && let Some((stream, launched)) = self.order.unserved_before(scope, check.thread)
        {
            let problem = |timeout| callbacks::Problem::Deadlock { stream, launched, timeout };
            check.require(kind != Kind::Timed(expiry), problem(Some(expiry)))?;
            check.flag(problem(None));
        }
        #[cfg(feature = "alloc")]
        if self.order.would_block(scope) {
            self.offer(check, Action::WaitForHeldWork)?;
        }
        let deferred = !check.refuses() && self.order.would_block(scope);
        if !deferred && let Some(problem) = self.judge_after(&then, scope) {
            check.flag(problem);
        }
        check.proceed_even_if_failed()?;
        match (&then, scope) {
            (&Then::Copy { uses, is_pageable: true }, Scope::Lane(lane)) => {
                self.unsettled.note_copy(&mut self.order, check, lane, uses)
            }
            _ => self.unsettled.note_wait(scope),
        }
        match &mut then {
            Then::DestroyStream { stream, raw } => {
                let object = self.stream_object(*stream);
                *raw = self.destroyed.retire(&mut self.streams, *stream, object, check.site);
            }
            Then::Free { buffer, raw } => *raw = self.retire_buffer(*buffer, check.site),
            Then::Nothing | Then::Copy { .. } => {}
        }
        Ok(Effect { wait: self.order.begin_wait(scope), kind, context, then, deferred }.into())
    }

    fn judge_after(&mut self, then: &Then, scope: Scope) -> Option<memory::Problem> {
        match *then {
            Then::Free { buffer, .. } => {
                let region = self.buffers.get(buffer)?.region;
                let conflict = self.order.in_flight(scope.view(), region, Extent::EVERYTHING)?;
                Some(memory::Problem::FreeInFlight { task: conflict.task })
            }
            Then::Copy { ref uses, .. } => {
                uses.iter().flatten().find_map(|&access| self.host_race(scope.view(), access))
            }
            Then::Nothing | Then::DestroyStream { .. } => None,
        }
    }

    pub(in crate::validator) fn settle_wait(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let Effect { wait, context, then, deferred, .. } = effect;
        let site = origin.site;
        let succeeded = outcome.output().is_some();
        #[cfg(feature = "std")]
        if !succeeded {
            // A wait that has failed holds no lock.
            self.device_wait.take_if(|wait| wait.is_of(origin.thread));
        }
        let fault = match outcome {
            Outcome::Failed(code) if is_task_fault(code) => Some(code),
            _ => None,
        };
        // A sick device may report a fault without waiting, and memory safety must not rest on that.
        let drained = fault.is_some() && self.settings.policy != Policy::Refuse;
        self.order.end_wait(wait, succeeded || drained, site, sink);
        if let Some(code) = fault {
            self.note_fault(context, code, site, sink);
        }
        if deferred
            && succeeded
            && let Some(problem) = self.judge_after(&then, Scope::Nothing)
        {
            sink(Finding::new(problem, site));
        }
        match then {
            Then::DestroyStream { stream, raw } => {
                let lane = self.settle_destruction(stream, raw, site, succeeded)?;
                self.order.close_lane(lane);
                self.order.release_lanes(site, sink);
            }
            Then::Free { buffer, raw } => self.settle_free(buffer, raw, succeeded),
            Then::Nothing | Then::Copy { .. } => {}
        }
        None
    }

    fn note_fault(&mut self, id: Option<Id<Context>>, code: AclCode, site: Site, sink: &mut Sink) {
        let Some(context) = id.and_then(|id| self.contexts.get_mut(id)) else {
            return sink(Finding::new(Problem::TaskFailed { code }, site));
        };
        match context.health {
            Health::Continues => sink(Finding::new(Problem::TaskFailed { code }, site)),
            Health::Stops { since } => {
                context.health = Health::Stopped { since, code, fault: site };
                // No wait can succeed any more, so what is left on its streams counts as over.
                for stream in self.streams.values().filter(|stream| stream.context == id) {
                    self.order.end_work(stream.lane);
                }
                self.order.release_lanes(site, sink);
            }
            Health::Stopped { .. } => {}
        }
    }

    /// Whether the call cannot return until another thread makes a call.
    pub fn is_blocked(&self, ticket: &Ticket) -> bool {
        match &ticket.effect {
            dispatch::Effect::Wait(effect) => self.order.blocking(&effect.wait).is_some(),
            dispatch::Effect::Callback(super::callbacks::Effect::Serve) => true,
            _ => false,
        }
    }

    /// The finding for a blocked wait, given that no other thread will release it.
    pub fn deadlock(&self, ticket: &Ticket) -> Option<Finding> {
        let dispatch::Effect::Wait(Effect { wait, kind, .. }) = &ticket.effect else { return None };
        let blocker = self.order.blocking(wait).filter(|_| *kind != Kind::Query)?;
        let timeout = if let Kind::Timed(code) = *kind { Some(code) } else { None };
        let (stream, signal, wait) = (blocker.stream, blocker.signal, blocker.site);
        let problem = match blocker.held_record {
            _ if blocker.expires => Problem::WaitExpires { stream, signal, wait },
            None => Problem::NeverRecorded { stream, signal, wait, timeout },
            Some(record) => Problem::RecordIsHeld { stream, signal, wait, record, timeout },
        };
        Some(Finding::new(problem, ticket.origin.site))
    }

    /// Ends a blocked call that no other thread will release. After a hang, checking carries on as
    /// if the wait had ended, so that one bug draws one error.
    pub fn give_up(&mut self, ticket: Ticket, sink: &mut Sink) {
        self.deadlock(&ticket).into_iter().for_each(&mut *sink);
        let expires = matches!(&ticket.effect, dispatch::Effect::Wait(effect) if effect.kind != Kind::Endless);
        self.finish(ticket, if expires { Outcome::NotReady } else { Outcome::DONE }, sink);
    }
}
