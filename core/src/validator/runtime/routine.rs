//! The fast path for the calls that a program makes most: tasks, records and waits on a stream.
//!
//! It states no rule. It runs the handlers' own checks, and leaves the call to its handler if one of
//! them objects, or if the call is anything but a plain task. It gains by a small ticket, and by
//! looking for a race and noting the access in one step.

use super::{event_tasks, tasks};
use crate::order::{Op, OpenTask};
use crate::validator::Ticket;
use crate::validator::call::{CopyCall, EventCallForm, FillCall};
use crate::validator::prelude::*;

/// A [`Ticket`] that is small enough to stay in registers.
#[must_use]
pub struct Routine(Queued);

enum Queued {
    Task(Id<Stream>, OpenTask),
    Record(Id<Event>, MarkId),
    Wait(Id<Stream>, MarkId),
}

impl Routine {
    pub fn into_ticket(self, origin: Origin) -> Ticket {
        let effect: dispatch::Effect = match self.0 {
            Queued::Task(stream, task) => {
                tasks::Effect { stream: Some(stream), task: Task::Open(task) }.into()
            }
            Queued::Record(event, mark) => {
                event_tasks::Effect::Record { event: Some(event), mark, signal: None }.into()
            }
            Queued::Wait(stream, mark) => {
                event_tasks::Effect::Queue { stream: Some(stream), op: Op::Await(mark) }.into()
            }
        };
        Ticket { origin, effect }
    }

    /// Whether calls of this kind can be routine.
    #[inline(always)]
    pub fn may_take(call: &Call<'_>) -> bool {
        stream_of(call).is_some()
    }
}

#[inline(always)]
fn stream_of(call: &Call<'_>) -> Option<Handle> {
    match *call {
        // Firmware has no flash to spare for a second copy of the checks.
        _ if !cfg!(feature = "std") => None,
        Call::Copy(CopyCall { stream, .. }) | Call::Fill(FillCall { stream, .. }) => stream,
        Call::Launch { stream, .. }
        | Call::RecordEvent { stream, form: EventCallForm::Basic, .. }
        | Call::WaitEvent { stream, form: EventCallForm::Basic, .. } => Some(stream),
        _ => None,
    }
}

impl Validator<'_> {
    /// As [`begin`](Self::begin), for a call that draws no finding. `None` leaves it to be judged.
    #[inline(always)]
    pub fn begin_routine(&mut self, call: &Call<'_>, origin: &Origin) -> Option<Routine> {
        let (handle, sink) = (stream_of(call)?, &mut drop);
        let check = &mut Check::new(*origin, self.settings.policy, sink);
        #[cfg(feature = "std")]
        self.device_wait.is_none().then_some(())?;
        (!origin.has_failed && self.unsettled.is_empty()).then_some(())?;
        self.lifecycle.check_initialized(call, check);
        self.check_reentry(call, check);
        let (named, current) = (self.name_stream(check, handle).ok()?, self.active_current(check)?);
        let target = self.target_in(check, named, current).ok()?;
        let stream = target.stream?;
        let lane = self.streams[stream].lane;
        if self.may_divert(Some(stream)) || !self.order.takes_routine(lane) {
            return None;
        }
        let task = |task| Queued::Task(stream, task);
        let queued = match *call {
            Call::Copy(ref copy) => {
                let [read, written] = self.routine_copy(check, copy)?;
                let (read, written) = (read?, written?);
                task(self.routine_task(
                    check,
                    lane,
                    2,
                    #[inline(always)]
                    |_, _, index| Some(if index == 0 { read } else { written }),
                )?)
            }
            Call::Fill(ref fill) => {
                let written = self.routine_fill(check, fill)?;
                task(self.routine_task(check, lane, 1, |_, _, _| Some(written))?)
            }
            Call::Launch { operands, .. } => task(self.routine_task(
                check,
                lane,
                operands.len(),
                #[inline(always)]
                |this, check, index| {
                    let it = &operands[index];
                    this.kernel_use(check, target.device, it.pointer, it.extent(), it.write)
                },
            )?),
            Call::RecordEvent { event, .. } => {
                let event = self.routine_record(check, event, named, &target)?;
                (!check.has_problems()).then_some(())?;
                Queued::Record(event, self.order.record(lane, origin.site).ok()?)
            }
            Call::WaitEvent { event, .. } => {
                let mark = self.routine_wait(check, event, named, &target)?;
                (!check.has_problems()).then_some(())?;
                self.order.reserve_await(mark).ok()?;
                Queued::Wait(stream, mark)
            }
            _ => return None,
        };
        Some(Routine(queued))
    }

    /// Gives a task the accesses that `access` judges, and takes them back if any is not clear.
    #[inline(always)]
    fn routine_task(
        &mut self,
        check: &mut Check,
        lane: LaneId,
        count: usize,
        access: impl Fn(&Self, &mut Check, usize) -> Option<Use>,
    ) -> Option<OpenTask> {
        self.order.ensure_access_room(count).ok()?;
        let (mut task, mut index) = (self.order.open_task(lane), 0);
        while index < count
            && let Some(access) = access(self, check, index)
            && self.order.add_if_clear(&mut task, check.site, access)
        {
            index += 1;
        }
        if index == count && !check.has_problems() {
            return Some(task);
        }
        self.order.end_task(Task::Open(task), check.site, false);
        None
    }

    /// As [`finish`](Self::finish). `site` is the call's.
    #[inline(always)]
    pub fn finish_routine(&mut self, Routine(queued): Routine, site: Site, outcome: Outcome) {
        let accepted = outcome.output().is_some();
        match queued {
            Queued::Task(stream, task) => {
                let is_queued = accepted && self.streams.get(stream).is_some();
                self.order.end_open_task(task, site, is_queued);
            }
            Queued::Record(event, mark) => self.settle_record(Some(event), mark, None, accepted),
            Queued::Wait(stream, mark) => {
                let lane = self.streams.get(stream).filter(|_| accepted).map(|it| it.lane);
                // This kind of step draws no finding.
                self.order.queue_reserved(lane, Op::Await(mark), site, &mut drop);
            }
        }
    }
}
