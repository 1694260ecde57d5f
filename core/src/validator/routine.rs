//! The fast path for the calls that a program makes most: tasks, records and waits on a stream.
//!
//! It knows no rule and makes no finding. It takes a call only if nothing about it is out of the
//! ordinary, and otherwise leaves it untouched to its machine. A new check on these calls therefore
//! needs a condition here, and the lockstep test compares the two paths.

use aclguard_hal::{CopyKind, RunMode};

use super::call::{
    Call, CopyCall, EventCallForm, Family, FillCall, Handle, Operand, Pointer, Shape,
};
use super::runtime::copies::COPY_ALIGNMENT;
use super::runtime::{
    Binding, BufferKind, ContextState, DefaultStream, Device, Event, EventKind, Grouping, Health,
    Stream, event_tasks, tasks,
};
use super::{Origin, Outcome, Policy, Ticket, Validator, dispatch};
use crate::finding::Site;
use crate::order::{Extent, LaneId, MarkId, Op, OpenTask, Task, Use};
use crate::storage::Id;

/// A [`Ticket`] that is small enough to stay in registers.
#[must_use]
pub struct Routine(Work);

enum Work {
    Task(Id<Stream>, OpenTask),
    Record(Id<Event>, MarkId),
    Wait(Id<Stream>, MarkId),
}

impl Routine {
    pub fn into_ticket(self, origin: Origin) -> Ticket {
        let effect: dispatch::Effect = match self.0 {
            Work::Task(stream, task) => {
                tasks::Effect { stream: Some(stream), task: Task::Open(task) }.into()
            }
            Work::Record(event, mark) => {
                event_tasks::Effect::Record { event: Some(event), mark, signal: None }.into()
            }
            Work::Wait(stream, mark) => {
                event_tasks::Effect::Queue { stream: Some(stream), op: Op::Await(mark) }.into()
            }
        };
        Ticket { origin, effect }
    }

    /// Whether calls of this kind can be routine. Firmware has no flash to spare for a second path.
    #[inline(always)]
    pub fn may_take(call: &Call<'_>) -> bool {
        cfg!(feature = "std")
            && matches!(
                call,
                Call::Copy(CopyCall { stream: Some(_), .. })
                    | Call::Fill(FillCall { stream: Some(_), .. })
                    | Call::Launch { .. }
                    | Call::RecordEvent { .. }
                    | Call::WaitEvent { .. }
            )
    }
}

/// A stream of the caller's context, on which tasks run and are judged at once.
#[derive(Clone, Copy)]
struct Queue {
    stream: Id<Stream>,
    lane: LaneId,
    device: Option<Id<Device>>,
}

/// A task that is being given its accesses.
struct Draft {
    task: OpenTask,
    device: Option<Id<Device>>,
    site: Site,
}

impl Validator<'_> {
    /// As [`begin`](Self::begin), for a call that draws no finding. `None` leaves it to be judged.
    #[inline(always)]
    pub fn begin_routine(&mut self, call: &Call<'_>, origin: &Origin) -> Option<Routine> {
        use EventCallForm::Basic;
        let work = match *call {
            _ if !Routine::may_take(call) => None,
            Call::Copy(ref copy) => self.routine_copy(copy, origin),
            Call::Fill(ref fill) => self.routine_fill(fill, origin),
            Call::Launch { stream, operands, .. } => self.routine_launch(stream, operands, origin),
            Call::RecordEvent { event, stream, form: Basic } => {
                self.routine_record(event, stream, origin)
            }
            Call::WaitEvent { event, stream, form: Basic } => {
                self.routine_wait(event, stream, origin)
            }
            _ => None,
        };
        work.map(Routine)
    }

    /// As [`finish`](Self::finish). `site` is the call's.
    #[inline(always)]
    pub fn finish_routine(&mut self, Routine(work): Routine, site: Site, outcome: Outcome) {
        let accepted = outcome.output().is_some();
        match work {
            Work::Task(stream, task) => {
                let is_queued = accepted && self.streams.get(stream).is_some();
                self.order.end_open_task(task, site, is_queued);
            }
            Work::Record(event, mark) => self.settle_record(Some(event), mark, None, accepted),
            Work::Wait(stream, mark) => {
                let lane = self.streams.get(stream).filter(|_| accepted).map(|it| it.lane);
                // This kind of step draws no finding.
                self.order.queue_reserved(lane, Op::Await(mark), site, &mut drop);
            }
        }
    }

    #[inline(always)]
    fn routine_queue(&self, stream: Handle, origin: &Origin) -> Option<Queue> {
        self.lifecycle.initialized()?;
        if origin.has_failed || self.is_in_callback(origin.thread) || !self.unsettled.is_empty() {
            return None;
        }
        #[cfg(feature = "std")]
        if self.device_wait.is_some() {
            return None;
        }
        let (current, context) = match origin.context {
            Some(context) => self.contexts.look_up(raw(context)?)?,
            None => match self.threads.look_up(origin.thread)?.1.binding {
                Binding::ByDevice { context, .. } | Binding::Explicit { context, .. } => {
                    (context, self.contexts.get(context)?)
                }
                _ => return None,
            },
        };
        let (id, stream) = match (stream, context.default_stream) {
            (Handle::Null, DefaultStream::Live(id)) => (id, self.streams.get(id)?),
            (stream, _) => self.streams.look_up(raw(stream)?)?,
        };
        let is_ordinary = matches!(context.state, ContextState::Active)
            && !matches!(context.health, Health::Stopped { .. })
            && stream.context == Some(current)
            && stream.track.is_none()
            && matches!(stream.grouping, Grouping::None)
            && !(stream.is_default && self.open_captures > 0)
            && self.order.takes_routine(stream.lane);
        is_ordinary.then_some(Queue { stream: id, lane: stream.lane, device: stream.device })
    }

    /// Has `add` give a task at most `uses` accesses, and takes them back if it gives up.
    #[inline(always)]
    fn routine_task(
        &mut self,
        (stream, origin): (Handle, &Origin),
        uses: usize,
        add: impl FnOnce(&mut Self, &mut Draft) -> Option<()>,
    ) -> Option<Work> {
        let Queue { stream, lane, device } = self.routine_queue(stream, origin)?;
        self.order.ensure_access_room(uses).ok()?;
        let mut draft = Draft { task: self.order.open_task(lane), device, site: origin.site };
        if add(self, &mut draft).is_some() {
            return Some(Work::Task(stream, draft.task));
        }
        self.order.end_task(Task::Open(draft.task), origin.site, false);
        None
    }

    /// Adds bytes of a live allocation, of which the call says that there are `claimed`. Returns
    /// whether they are on the device. They must start a multiple of `alignment` into it.
    #[inline(always)]
    fn routine_use(
        &mut self,
        draft: &mut Draft,
        operand: Operand,
        claimed: u64,
        alignment: u64,
    ) -> Option<bool> {
        let Operand { pointer: Pointer::At { base, offset }, size: Some(size), write } = operand
        else {
            return None;
        };
        let buffer = match self.buffers.look_up(base) {
            Some((_, buffer)) => buffer,
            None => self.allocation_around(base).and_then(|id| self.buffers.get(id))?,
        };
        let is_on_device = match buffer.kind {
            BufferKind::Allocated(Family::Device) => true,
            BufferKind::Allocated(Family::Pinned) => false,
            _ => return None,
        };
        let start = base.wrapping_add(offset).wrapping_sub(buffer.base);
        let is_ordinary = (1..=claimed).contains(&size)
            && start.is_multiple_of(alignment)
            && claimed <= buffer.size?.checked_sub(start)?
            && (!is_on_device || buffer.ownership.device.is_none_or(|it| Some(it) == draft.device));
        let access = Use { region: buffer.region, extent: Extent::bytes(start, size), write };
        (is_ordinary && self.order.add_if_clear(&mut draft.task, draft.site, access))
            .then_some(is_on_device)
    }

    #[inline(always)]
    fn routine_copy(&mut self, copy: &CopyCall, origin: &Origin) -> Option<Work> {
        let Shape::Linear { dest_max, count: size } = copy.shape else { return None };
        self.routine_task(
            (copy.stream?, origin),
            2,
            #[inline(always)]
            |this, draft| {
                let read = Operand { pointer: copy.src, size, write: false };
                let from_device = this.routine_use(draft, read, size?, COPY_ALIGNMENT)?;
                let written = Operand { pointer: copy.dst, size, write: true };
                let kind = match (
                    from_device,
                    this.routine_use(draft, written, dest_max?, COPY_ALIGNMENT)?,
                ) {
                    _ if this.settings.run_mode == RunMode::Device => CopyKind::DeviceToDevice,
                    (true, true) => CopyKind::DeviceToDevice,
                    (false, true) => CopyKind::HostToDevice,
                    (true, false) => CopyKind::DeviceToHost,
                    (false, false) => return None,
                };
                (copy.kind == Some(kind as i64) && copy.src != copy.dst).then_some(())
            },
        )
    }

    #[inline(always)]
    fn routine_fill(&mut self, fill: &FillCall, origin: &Origin) -> Option<Work> {
        self.routine_task((fill.stream?, origin), 1, |this, draft| {
            let written = Operand { pointer: fill.dst, size: fill.count, write: true };
            this.routine_use(draft, written, fill.dest_max?, 1)?.then_some(())
        })
    }

    #[inline(always)]
    fn routine_launch(&mut self, stream: Handle, all: &[Operand], origin: &Origin) -> Option<Work> {
        self.routine_task(
            (stream, origin),
            all.len(),
            #[inline(always)]
            |this, draft| {
                for &operand in all {
                    this.routine_use(draft, operand, operand.size?, 1)?;
                }
                Some(())
            },
        )
    }

    /// `flag` is what the event's first call of this kind had.
    #[inline(always)]
    fn routine_event(
        &self,
        queue: Queue,
        event: Handle,
        flag: impl Fn(&Event) -> Option<bool>,
    ) -> Option<Id<Event>> {
        let (id, event) = self.events.look_up(raw(event)?)?;
        let is_ordinary = matches!(event.kind, EventKind::Plain | EventKind::Ex)
            && event.orphaned.is_none()
            && event.captured.is_none()
            && event.ownership.device == queue.device
            && flag(event)
                .map_or(self.settings.policy == Policy::Refuse, |is_external| !is_external);
        is_ordinary.then_some(id)
    }

    #[inline(always)]
    fn routine_record(&mut self, event: Handle, stream: Handle, origin: &Origin) -> Option<Work> {
        let queue = self.routine_queue(stream, origin)?;
        let event = self.routine_event(queue, event, |event| event.records_are_external)?;
        if self.reached_event_limit(queue.device).is_some() {
            return None;
        }
        Some(Work::Record(event, self.order.record(queue.lane, origin.site).ok()?))
    }

    #[inline(always)]
    fn routine_wait(&mut self, event: Handle, stream: Handle, origin: &Origin) -> Option<Work> {
        let queue = self.routine_queue(stream, origin)?;
        let event = self.routine_event(queue, event, |event| event.waits_are_external)?;
        let event = self.events.get_mut(event)?;
        let mark = event.latest?;
        self.order.reserve_await(mark).ok()?;
        event.was_awaited = true;
        Some(Work::Wait(queue.stream, mark))
    }
}

#[inline]
fn raw(handle: Handle) -> Option<u64> {
    if let Handle::Raw(raw) = handle { Some(raw) } else { None }
}
