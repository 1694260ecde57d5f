//! The bytes that a call touches: their bounds, their races, and kernel launches.

use super::problems::memory::Problem;
use crate::validator::area::Action;
use crate::validator::call::Operand;
use crate::validator::prelude::*;

pub(in crate::validator) struct Effect {
    pub stream: Option<Id<Stream>>,
    pub task: Task,
}

impl Operand {
    #[inline]
    pub(super) fn extent(&self) -> Extent {
        Extent::bytes(0, self.size.unwrap_or(1))
    }
}

impl Buffer {
    #[cfg_attr(feature = "std", inline(always))]
    fn use_of(&self, offset: u64, extent: Extent, write: bool) -> Option<Use> {
        let end = offset.saturating_add(extent.end).min(self.size().unwrap_or(u64::MAX));
        let extent = Extent { start: offset, end, ..extent };
        (!extent.is_empty()).then_some(Use { region: self.region, extent, write })
    }
}

impl Validator<'_> {
    /// The tracked bytes of `extent`, which counts from the pointer, cut to their buffer.
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn use_of(
        &self,
        place: Place,
        extent: Extent,
        write: bool,
    ) -> Option<Use> {
        let Place::Live { buffer, offset, .. } = place else { return None };
        self.buffers[buffer].use_of(offset, extent, write)
    }

    /// The tracked bytes of a kernel's operand.
    #[inline]
    pub(in crate::validator) fn operand_use(&self, operand: &Operand) -> Option<Use> {
        let place = self.place(operand.pointer);
        self.use_of(place, operand.extent(), operand.write)
    }

    /// Checks that the memory is live, mapped and large enough, and returns the bytes to track.
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn checked_use(
        &self,
        check: &mut Check,
        place: Place,
        extent: Extent,
        write: bool,
    ) -> Option<Use> {
        #[cfg(feature = "alloc")]
        self.check_mapped(check, place, extent, extent.is_dense());
        self.bounded_use(check, place, extent, write)
    }

    #[cfg_attr(feature = "std", inline(always))]
    fn bounded_use(
        &self,
        check: &mut Check,
        place: Place,
        extent: Extent,
        write: bool,
    ) -> Option<Use> {
        if let Place::Freed(DestroyedHandle { object, destroyed }) = place {
            check.flag(Problem::Stale { buffer: object, freed: destroyed });
        }
        let Place::Live { buffer, offset: start, .. } = place else { return None };
        let (entry, end) = (&self.buffers[buffer], start.saturating_add(extent.end));
        let access = entry.use_of(start, extent, write);
        // A registration may be only a part of an allocation that we did not see.
        if let Some(size) = entry.size()
            && end > size
            && entry.kind != BufferKind::Registered
        {
            let (buffer, verb) = (self.buffer_object(buffer), Verb::of(write));
            check.flag(Problem::OutOfBounds { buffer, size, verb, start, end });
        }
        access
    }

    pub(in crate::validator) fn host_race(&mut self, view: View, access: Use) -> Option<Problem> {
        let conflict = self.order.conflict(view, access)?;
        Some(Problem::RaceHost { verb: Verb::of(access.write), task: conflict.task })
    }

    /// What a thread has seen complete. Inside a blocking callback, that includes the tasks before it.
    #[inline]
    pub(in crate::validator) fn host_view(&self, thread: u64) -> View {
        let callback = self.threads.of(thread).and_then(|thread| thread.callback?.blocks);
        callback.map_or(View::Host, View::Callback)
    }

    /// Judges bytes that the calling thread touches before the call returns.
    pub(in crate::validator) fn check_host_uses(
        &mut self,
        check: &mut Check,
        uses: &[Option<Use>],
    ) {
        let view = self.host_view(check.thread);
        for &access in uses.iter().flatten() {
            self.unsettled.check(&self.order, check, view, access);
            if let Some(problem) = self.host_race(view, access) {
                check.flag(problem);
            }
        }
    }

    /// Judges and starts a blocking copy or fill.
    pub(super) fn use_on_host(&mut self, check: &mut Check, uses: [Option<Use>; 2]) -> Verdict {
        self.check_host_uses(check, &uses);
        check.proceed()?;
        self.offer(check, Action::UseOnHost(uses)).map(|it| it.unwrap_or(dispatch::Effect::None))
    }

    fn checked_operand(&self, check: &mut Check, operand: Operand) -> Option<Use> {
        let place = self.place(operand.pointer);
        self.checked_use(check, place, operand.extent(), operand.write)
    }

    pub(super) fn borrow(&mut self, check: &mut Check, operand: Operand) -> Verdict {
        if let Some(access) = self.checked_operand(check, operand) {
            self.host_race(View::Host, access).into_iter().for_each(|problem| check.flag(problem));
            self.offer(check, Action::Borrow(access))?;
        }
        check.proceed().map(|()| dispatch::Effect::None)
    }

    pub(super) fn visit(&mut self, check: &mut Check, operand: Operand) -> Verdict {
        let place = self.place(operand.pointer);
        if let Place::Live { buffer, family: Family::Device, .. } = place
            && self.settings.run_mode == RunMode::Host
            && operand.size != Some(0)
        {
            let (verb, buffer) = (Verb::of(operand.write), self.buffer_object(buffer));
            check.flag(Problem::CpuOnDevice { verb, buffer });
        }
        let access = self.bounded_use(check, place, operand.extent(), operand.write);
        self.use_on_host(check, [access, None])
    }

    pub(super) fn source_changed(&self, check: &mut Check, pointer: Pointer) -> Verdict {
        if let Place::Live { buffer, .. } = self.place(pointer) {
            check.flag(Problem::SourceChanged { buffer: self.buffer_object(buffer) });
        }
        Ok(dispatch::Effect::None)
    }

    #[inline]
    pub(in crate::validator) fn check_task_use(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        access: Use,
    ) {
        let lane = stream.map(|stream| self.streams[stream].lane);
        let Some(lane) = lane.filter(|&lane| self.order.judges_now(lane)) else { return };
        self.unsettled.check(&self.order, check, View::Lane(lane), access);
        if let Some(conflict) = self.order.conflict(View::Lane(lane), access) {
            let stream = self.order.lane_object(lane);
            let verb = Verb::of(access.write);
            check.flag(Problem::RaceStreams { stream, verb, other: conflict.task });
        }
    }

    #[inline]
    pub(in crate::validator) fn start_task(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        uses: usize,
    ) -> Step<Task> {
        check.proceed()?;
        let lane = self.lane_of(stream, check.site)?;
        Ok(self.order.begin_task(lane, check.site, uses)?)
    }

    /// Judges and queues a task that uses memory, such as a copy or a fill.
    #[inline]
    pub(super) fn queue_task(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        kind: TaskKind,
        uses: &[Option<Use>],
    ) -> Verdict {
        match self.divert(check, stream, Work::Task(kind, Uses::Resolved(uses))) {
            Ok(None) => {}
            Ok(Some(effect)) => return Ok(effect),
            Err(stop) => return Err(stop),
        }
        uses.iter().flatten().for_each(|&access| self.check_task_use(check, stream, access));
        let mut task = self.start_task(check, stream, uses.iter().flatten().count())?;
        uses.iter().flatten().for_each(|&access| self.order.add_use(&mut task, check.site, access));
        Ok(Effect { stream, task }.into())
    }

    pub(super) fn launch(
        &mut self,
        check: &mut Check,
        stream: Handle,
        all: &[Operand],
        kind: Option<KernelKind>,
    ) -> Verdict {
        let named = self.name_stream(check, stream)?;
        let placement = self.target(check, named)?;
        for it in all.iter().filter(|operand| operand.size != Some(0)) {
            self.check_kernel_use(check, &placement, it.pointer, it.extent(), it.write);
        }
        self.queue_kernel(check, placement.stream, kind, Uses::Operands(all))
    }

    /// Judges bytes that a kernel uses, and returns those to track.
    #[inline]
    pub(in crate::validator) fn check_kernel_use(
        &mut self,
        check: &mut Check,
        &Placement { stream, device }: &Placement,
        pointer: Pointer,
        extent: Extent,
        write: bool,
    ) -> Option<Use> {
        let access = self.kernel_use(check, device, pointer, extent, write)?;
        if stream.is_none_or(|stream| self.streams[stream].runs_kernels()) {
            self.check_task_use(check, stream, access);
        }
        Some(access)
    }

    /// As [`checked_use`](Self::checked_use), for a kernel on `device`.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn kernel_use(
        &self,
        check: &mut Check,
        device: Option<Id<Device>>,
        pointer: Pointer,
        extent: Extent,
        write: bool,
    ) -> Option<Use> {
        let place = self.place(pointer);
        // With one device there is no other, which spares most programs a look-up.
        if self.devices.len() > 1
            && let Place::Live { buffer, family: Family::Device, .. } = place
            && let Some((device, owner)) =
                self.unreachable_peer(device, self.buffers[buffer].ownership.device)
        {
            check.flag(Problem::OtherDevice { buffer: self.buffer_object(buffer), owner, device });
        }
        // A tensor may span a whole reservation, of which its kernels use only what is mapped.
        #[cfg(feature = "alloc")]
        self.check_mapped(check, place, extent, false);
        self.bounded_use(check, place, extent, write)
    }

    #[inline]
    pub(in crate::validator) fn queue_kernel(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        kind: Option<KernelKind>,
        uses: Uses,
    ) -> Verdict {
        let is_opaque = kind == Some(KernelKind::Opaque);
        let kind = if is_opaque { TaskKind::Unknown } else { TaskKind::Kernel(kind) };
        if let Some(effect) = self.divert(check, stream, Work::Task(kind, uses))? {
            return Ok(effect);
        }
        let mut task = self.start_task(check, stream, uses.len())?;
        for index in 0..uses.len() {
            let access = match uses {
                Uses::Resolved(uses) => uses[index],
                Uses::Operands(operands) => self.operand_use(&operands[index]),
            };
            access.into_iter().for_each(|access| self.order.add_use(&mut task, check.site, access));
        }
        Ok(Effect { stream, task }.into())
    }

    #[inline]
    pub(in crate::validator) fn settle_task(
        &mut self,
        Effect { stream, task }: Effect,
        origin: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        let queued =
            outcome.output().is_some() && self.surviving_lane(stream, origin.site).is_some();
        self.order.end_task(task, origin.site, queued);
        None
    }
}
