//! The bytes that a call touches: their bounds, their races, and kernel launches.

use super::call::{Family, Handle, Operand};
use super::check::{Check, Step};
use super::memory::Place;
use super::records::{BufferKind, Grave, Stream};
use super::streams::Target;
use super::{Origin, Outcome, Validator, dispatch};
use crate::finding::{Sink, Verb, memory::Problem};
use crate::order::{Extent, Task, Use, View};
use crate::storage::Id;

pub(super) struct Effect {
    stream: Option<Id<Stream>>,
    task: Task,
}

impl Validator<'_> {
    /// The tracked bytes of `extent`, which counts from the pointer, cut to their buffer.
    #[inline]
    pub(super) fn use_of(&self, place: Place, extent: Extent, write: bool) -> Option<Use> {
        let Place::Live { buffer, offset, .. } = place else { return None };
        let buffer = &self.buffers[buffer];
        let end = offset.saturating_add(extent.end).min(buffer.size.unwrap_or(u64::MAX));
        let extent = Extent { start: offset, end, ..extent };
        (!extent.is_empty()).then_some(Use { region: buffer.region, extent, write })
    }

    /// Checks that the memory is live and large enough, and returns the bytes to track.
    #[inline]
    pub(super) fn checked_use(
        &self,
        check: &mut Check,
        place: Place,
        extent: Extent,
        write: bool,
    ) -> Option<Use> {
        match place {
            Place::Freed(Grave { object, destroyed }) => {
                check.flag(Problem::Stale { buffer: object, freed: destroyed })
            }
            Place::Live { buffer, offset: start, .. } => {
                let end = start.saturating_add(extent.end);
                // A registration may be only a part of an allocation that we did not see.
                if let Some(size) = self.buffers[buffer].size.filter(|&size| {
                    end > size && self.buffers[buffer].kind != BufferKind::Registered
                }) {
                    check.flag(Problem::OutOfBounds {
                        buffer: self.buffer_object(buffer),
                        size,
                        verb: Verb::of(write),
                        start,
                        end,
                    });
                }
            }
            Place::Local | Place::Unknown => {}
        }
        self.use_of(place, extent, write)
    }

    pub(super) fn host_race(&mut self, view: View, access: Use) -> Option<Problem> {
        let conflict = self.order.conflict(view, access)?;
        Some(Problem::RaceHost { verb: Verb::of(access.write), task: conflict.task })
    }

    /// Judges bytes that the calling thread touches before the call returns.
    pub(super) fn check_host_uses(
        &mut self,
        check: &mut Check,
        uses: impl IntoIterator<Item = Option<Use>>,
    ) {
        let callback = self.thread(check.thread).and_then(|thread| thread.callback?.blocks);
        let view = callback.map_or(View::Host, View::Callback);
        if let Some(problem) =
            uses.into_iter().flatten().find_map(|access| self.host_race(view, access))
        {
            check.flag(problem);
        }
    }

    pub(super) fn borrow(
        &mut self,
        check: &mut Check,
        Operand { pointer, size, write }: Operand,
    ) -> Step<dispatch::Effect> {
        let place = self.place(pointer);
        let access = self.checked_use(check, place, Extent::bytes(0, size.unwrap_or(1)), write);
        if let Some(problem) = access.and_then(|access| self.host_race(View::Host, access)) {
            check.flag(problem);
        }
        check.proceed().map(|()| dispatch::Effect::None)
    }

    #[inline]
    fn check_task_use(&mut self, check: &mut Check, stream: Option<Id<Stream>>, access: Use) {
        let Some(lane) = stream
            .map(|stream| self.streams[stream].lane)
            .filter(|&lane| self.order.judges_now(lane))
        else {
            return;
        };
        if let Some(conflict) = self.order.conflict(View::Lane(lane), access) {
            check.flag(Problem::RaceStreams {
                stream: self.order.lane_object(lane),
                verb: Verb::of(access.write),
                other: conflict.task,
            });
        }
    }

    #[inline]
    fn start_task(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        uses: usize,
    ) -> Step<Task> {
        check.proceed()?;
        let lane = self.lane_of(stream, check.site)?;
        Ok(self.order.begin_task(lane, check.site, uses)?)
    }

    /// Judges and queues a copy or a fill.
    #[inline]
    pub(super) fn queue_task(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        uses: &[Option<Use>],
    ) -> Step<dispatch::Effect> {
        uses.iter().flatten().for_each(|&access| self.check_task_use(check, stream, access));
        let mut task = self.start_task(check, stream, uses.iter().flatten().count())?;
        uses.iter().flatten().for_each(|&access| self.order.add_use(&mut task, check.site, access));
        Ok(Effect { stream, task }.into())
    }

    pub(super) fn launch(
        &mut self,
        check: &mut Check,
        stream: Handle,
        operands: &[Operand],
    ) -> Step<dispatch::Effect> {
        let named = self.name_stream(check, stream)?;
        let Target { stream, device } = self.target(check, named)?;
        let operands = || operands.iter().filter(|operand| operand.size != Some(0));
        let extent = |operand: &Operand| Extent::bytes(0, operand.size.unwrap_or(1));
        for operand in operands() {
            let place = self.place(operand.pointer);
            if let Place::Live { buffer, family: Family::Device, .. } = place
                && let Some((device, owner)) =
                    self.unreachable_peer(device, self.buffers[buffer].tenancy.device)
            {
                check.flag(Problem::OtherDevice {
                    buffer: self.buffer_object(buffer),
                    owner,
                    device,
                });
            }
            if let Some(access) = self.checked_use(check, place, extent(operand), operand.write) {
                self.check_task_use(check, stream, access);
            }
        }
        let mut task = self.start_task(check, stream, operands().count())?;
        for operand in operands() {
            let place = self.place(operand.pointer);
            if let Some(access) = self.use_of(place, extent(operand), operand.write) {
                self.order.add_use(&mut task, check.site, access);
            }
        }
        Ok(Effect { stream, task }.into())
    }

    #[inline]
    pub(super) fn settle_task(
        &mut self,
        Effect { stream, task }: Effect,
        origin: Origin,
        outcome: Outcome,
        _: &mut Sink<'_>,
    ) -> Option<u64> {
        let queued =
            outcome.output().is_some() && self.surviving_lane(stream, origin.site).is_some();
        self.order.end_task(task, origin.site, queued);
        None
    }
}
