//! Records, waits and resets: the tasks that order one stream after another.

use super::problems::events::Problem;
use super::problems::{capture_conflicts, lifecycle, streams};
use crate::order::Op;
use crate::validator::call::EventCallForm;
use crate::validator::prelude::*;

pub(in crate::validator) enum Effect {
    /// Holds a reference to the mark, and to the signal.
    Record { event: Option<Id<Event>>, mark: MarkId, signal: Option<SignalId> },
    /// A wait or a reset. It is queued only once accepted, since it cannot be taken back.
    Queue { stream: Option<Id<Stream>>, op: Op },
    /// A wait for something that we cannot see.
    LoseSight(Option<Id<Stream>>),
}

impl EventCallForm {
    fn is_external(self) -> bool {
        matches!(self, Self::External { .. })
    }
}

impl Validator<'_> {
    fn check_form(&self, check: &mut Check, form: EventCallForm) -> Step {
        match form {
            EventCallForm::Basic | EventCallForm::WithSeconds(None) => {}
            EventCallForm::WithSeconds(Some(timeout)) => {
                let allowed = "a number of seconds, or 0 to wait for ever";
                check.require(timeout >= 0, lifecycle::Problem::Timeout { timeout, allowed })?;
            }
            EventCallForm::External { timeout } => {
                let timeout = timeout.unwrap_or(0);
                let problem = capture_conflicts::Problem::ExternalTimeout { timeout };
                check.require(timeout == 0, problem)?;
            }
            EventCallForm::WithFlag(flags) => {
                let why = "pass the default flag, 0, or the external flag, 1";
                let flags = flags.unwrap_or(0);
                let problem = Problem::Flags { flags, why, code: AclCode::INVALID_PARAM };
                check.require(flags == 0, problem)?;
                if let Some(chip) = self.settings.chip_without(Feature::EventCallFlags) {
                    let feature = Feature::EventCallFlags;
                    check.flag(lifecycle::Problem::Undocumented { feature, chip });
                }
            }
        }
        Ok(())
    }

    /// Refuses the kinds of event that no stream can wait for or reset.
    #[cfg_attr(feature = "std", inline(always))]
    fn check_waitable(&self, check: &mut Check, event: Id<Event>) -> Step {
        match self.events[event] {
            Event { kind: EventKind::DeviceOnly, object, .. } => {
                Err(check.reject(Problem::DeviceOnly { event: object }))
            }
            Event { kind: EventKind::Marker, object, .. } => {
                Err(check.reject(Problem::NotWaitable { event: object }))
            }
            _ => Ok(()),
        }
    }

    /// The checks of a record or a wait that come before those of its context.
    #[cfg_attr(feature = "std", inline(always))]
    fn check_event_call(
        &mut self,
        check: &mut Check,
        id: Id<Event>,
        named: Named,
        form: EventCallForm,
        is_record: bool,
    ) -> Step {
        if self.open_captures > 0
            && let Event { object: event, flags: EventFlags::IPC, .. } = self.events[id]
        {
            self.refuse_in_capture(check, named, |stream, since| {
                capture_conflicts::Problem::LegacyEvent { event, stream, since }
            })?;
        }
        let is_external = match form {
            EventCallForm::WithFlag(None) => return Ok(()),
            form => form.is_external(),
        };
        let entry = &mut self.events[id];
        let Event { object: event, kind, flags, is_ex, .. } = *entry;
        let is_unknown = matches!(kind, EventKind::Unknown) && flags != EventFlags::IPC;
        let takes_flag = is_unknown || (is_ex && flags == EventFlags::SYNC);
        let problem = capture_conflicts::Problem::ExternalKind { event };
        check.require(!is_external || takes_flag, problem)?;
        let (first, calls) = if is_record {
            (&mut entry.records_are_external, "records")
        } else {
            (&mut entry.waits_are_external, "waits")
        };
        // The runtime notes the flag even if the call goes on to fail. A refused call has no effect,
        // so the plain flag, which the safe API alone uses, is then not noted at all.
        let was_external = if check.refuses() && !is_external {
            first.unwrap_or(false)
        } else {
            *first.get_or_insert(is_external)
        };
        let first = if was_external { "with" } else { "without" };
        let problem = capture_conflicts::Problem::FlagChanged { event, calls, first };
        check.require(was_external == is_external, problem)
    }

    /// Where a task on an event goes. A graph that is built by hand takes only some kinds of event.
    fn event_target(
        &mut self,
        check: &mut Check,
        event: Option<Id<Event>>,
        named: Named,
    ) -> Step<Placement> {
        let current = self.current(check)?;
        if let Some(stream) =
            self.stream_in(check, named, current)?.filter(|&it| self.streams[it].is_bound)
            && let Some(&Event { object: event, kind, is_ex, .. }) =
                event.map(|id| &self.events[id])
        {
            let problem =
                streams::Problem::BoundEvent { stream: self.stream_object(stream), event };
            check.require(!is_ex && !matches!(kind, EventKind::Plain), problem)?;
        }
        self.target_in(check, named, current)
    }

    /// Gives an effect if the record or wait is not an ordinary task of its stream.
    fn divert_event_call(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        (event, form): (Option<Id<Event>>, EventCallForm),
        is_record: bool,
    ) -> Step<Option<dispatch::Effect>> {
        let is_external = form.is_external();
        if is_external && stream.is_none_or(|stream| self.streams[stream].track.is_none()) {
            if let Some(known) = stream.filter(|_| !self.may_be_captured_unseen(stream)) {
                let stream = self.stream_object(known);
                let problem = capture_conflicts::Problem::ExternalNotCapturing { stream };
                return Err(check.reject(problem));
            }
            // A graph that we cannot see uses the event from now on.
            check.proceed()?;
            event.into_iter().for_each(|event| self.events[event].kind = EventKind::Unknown);
            return Ok(Some(Effect::LoseSight(stream).into()));
        }
        let is_captured = stream.is_some_and(|stream| self.streams[stream].track.is_some());
        let event =
            event.filter(|_| !(is_captured && matches!(form, EventCallForm::WithFlag(None))));
        let work = if is_record {
            Work::Record { event, is_external }
        } else {
            Work::Wait { event, is_external }
        };
        self.divert(check, stream, work)
    }

    pub(super) fn record_event(
        &mut self,
        check: &mut Check,
        event: Handle,
        stream: Handle,
        form: EventCallForm,
    ) -> Verdict {
        self.check_form(check, form)?;
        let event = self.name_event(check, event)?;
        let named = self.name_stream(check, stream)?;
        if let Some(id) = event {
            self.check_recordable(check, id, named, form)?;
        }
        let target = self.event_target(check, event, named)?;
        if let Some(effect) = self.divert_event_call(check, target.stream, (event, form), true)? {
            return Ok(effect);
        }
        let id = event.ok_or(Stop::NoEffect)?;
        let kind = self.check_record(check, id, &target)?;
        let signal = if let EventKind::Latch(signal) = kind { Some(signal) } else { None };
        self.queue_record(check, target.stream, Some(id), signal)
    }

    #[cfg_attr(feature = "std", inline(always))]
    fn check_recordable(
        &mut self,
        check: &mut Check,
        id: Id<Event>,
        named: Named,
        form: EventCallForm,
    ) -> Step {
        let Event { object: event, kind, .. } = self.events[id];
        check.require(!matches!(kind, EventKind::DeviceOnly), Problem::DeviceOnly { event })?;
        self.check_event_call(check, id, named, form, true)
    }

    /// The checks of a record that runs on its stream.
    #[cfg_attr(feature = "std", inline(always))]
    fn check_record(
        &self,
        check: &mut Check,
        id: Id<Event>,
        target: &Placement,
    ) -> Step<EventKind> {
        let Event { object: event, kind, ownership, .. } = self.events[id];
        if let EventKind::Plain | EventKind::Ex = kind {
            self.check_event_limit(check, ownership.device)?;
        }
        if let (Some(stream), Some((owner, device))) =
            (target.stream, self.different_devices(ownership.device, target.device))
        {
            let stream = self.stream_object(stream);
            check.flag(Problem::RecordOtherDevice { event, owner, stream, device });
        }
        Ok(kind)
    }

    /// The checks above, for a record that only notes how far its stream has got.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn routine_record(
        &mut self,
        check: &mut Check,
        event: Handle,
        named: Named,
        target: &Placement,
    ) -> Option<Id<Event>> {
        let id = self.name_event(check, event).ok()??;
        self.check_recordable(check, id, named, EventCallForm::Basic).ok()?;
        matches!(self.check_record(check, id, target), Ok(EventKind::Plain | EventKind::Ex))
            .then_some(id)
    }

    /// A record takes effect at once, because the wait that it releases may return before it does.
    pub(super) fn queue_record(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        event: Option<Id<Event>>,
        signal: Option<SignalId>,
    ) -> Verdict {
        check.proceed()?;
        let lane = self.lane_of(stream, check.site)?;
        self.reclaim_records();
        let mark = match signal {
            Some(signal) => self.order.record_signal(lane, signal, check.site, check.sink)?,
            None => self.order.record(lane, check.site)?,
        };
        let signal = signal.map(|signal| self.order.share_signal(signal));
        Ok(Effect::Record { event, mark, signal }.into())
    }

    pub(super) fn wait_event(
        &mut self,
        check: &mut Check,
        event: Handle,
        stream: Handle,
        form: EventCallForm,
    ) -> Verdict {
        self.check_form(check, form)?;
        let named = self.name_stream(check, stream)?;
        // This form alone leaves a NULL event to the runtime.
        if event == Handle::Null && matches!(form, EventCallForm::WithSeconds(_)) {
            let code = AclCode::RT_PARAM_INVALID;
            return Err(check.reject(lifecycle::Problem::NullArgument { parameter: "event", code }));
        }
        let event = self.name_event(check, event)?;
        if let Some(event) = event {
            self.check_waitable(check, event)?;
            self.check_event_call(check, event, named, form, false)?;
        }
        let target = self.event_target(check, event, named)?;
        let stream = target.stream;
        if let Some(effect) = self.divert_event_call(check, stream, (event, form), false)? {
            return Ok(effect);
        }
        let Some(id) = event else {
            return check.proceed().map(|()| Effect::LoseSight(stream).into());
        };
        let Some((kind, latest)) = self.check_wait(check, id, &target)? else {
            return check.proceed().map(|()| dispatch::Effect::None);
        };
        self.check_takes_tasks(check, stream)?;
        check.proceed()?;
        let op = match (kind, latest) {
            (EventKind::Latch(signal), _) => {
                let expires = matches!(form, EventCallForm::WithSeconds(Some(1..)));
                self.order.set_wait_expires(signal, expires);
                self.order.reserve_signal_op(signal, true)?
            }
            (EventKind::Plain | EventKind::Ex, Some(mark)) => self.order.reserve_await(mark)?,
            _ => return Ok(Effect::LoseSight(stream).into()),
        };
        Ok(Effect::Queue { stream, op }.into())
    }

    /// The checks of a wait that runs on its stream. `None` if the wait does nothing.
    #[cfg_attr(feature = "std", inline(always))]
    fn check_wait(
        &mut self,
        check: &mut Check,
        id: Id<Event>,
        target: &Placement,
    ) -> Step<Option<(EventKind, Option<MarkId>)>> {
        let entry = &mut self.events[id];
        entry.was_awaited = true;
        let Event { object: event, kind, latest, ownership, .. } = *entry;
        match (kind, latest) {
            (EventKind::Plain, None) => return Err(check.reject(Problem::WaitUnrecorded { event })),
            (EventKind::Ex, None) => {
                check.flag(Problem::WaitNoEffect { event });
                return Ok(None);
            }
            _ => {}
        }
        if let Some((owner, _)) = self.different_devices(ownership.device, target.device)
            && let Some(chip) = self.settings.chip_without(Feature::WaitAcrossDevices)
        {
            check.flag(Problem::WaitOtherDevice { event, owner, chip });
            return Err(Stop::NoEffect);
        }
        Ok(Some((kind, latest)))
    }

    /// The checks above, for a wait for a record that is already queued.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn routine_wait(
        &mut self,
        check: &mut Check,
        event: Handle,
        named: Named,
        target: &Placement,
    ) -> Option<MarkId> {
        let id = self.name_event(check, event).ok()??;
        self.check_waitable(check, id).ok()?;
        self.check_event_call(check, id, named, EventCallForm::Basic, false).ok()?;
        let (EventKind::Plain | EventKind::Ex, latest) =
            self.check_wait(check, id, target).ok()??
        else {
            return None;
        };
        latest
    }

    pub(super) fn reset_event(
        &mut self,
        check: &mut Check,
        event: Handle,
        stream: Handle,
    ) -> Verdict {
        let event = self.name_event(check, event)?;
        let named = self.name_stream(check, stream)?;
        let Some(id) = event else {
            let stream = self.target(check, named)?.stream;
            return self.divert(check, stream, Work::Reset(None))?.ok_or(Stop::NoEffect);
        };
        let Event { object: event, kind, flags, is_ex, .. } = self.events[id];
        check.require(flags != EventFlags::IPC, Problem::ExReset { event })?;
        self.check_waitable(check, id)?;
        self.current(check)?;
        check.require(!is_ex, Problem::ExReset { event })?;
        let stream = self.event_target(check, Some(id), named)?.stream;
        if let Some(effect) = self.divert(check, stream, Work::Reset(Some(id)))? {
            return Ok(effect);
        }
        if let EventKind::Plain = kind {
            check.flag(Problem::ResetPlain { event });
        }
        check.proceed()?;
        let EventKind::Latch(signal) = kind else { return Ok(dispatch::Effect::None) };
        Ok(Effect::Queue { stream, op: self.order.reserve_signal_op(signal, false)? }.into())
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn settle_record(
        &mut self,
        event: Option<Id<Event>>,
        mark: MarkId,
        signal: Option<SignalId>,
        accepted: bool,
    ) {
        let event = event.filter(|_| accepted).and_then(|event| self.events.get_mut(event));
        let unused = event.map_or(Some(mark), |event| event.latest.replace(mark));
        if let Some(signal) = signal {
            if !accepted {
                self.order.revoke_record(signal, mark);
            }
            self.order.release_signal(signal);
        }
        if let Some(mark) = unused {
            self.order.release(mark);
        }
    }

    pub(in crate::validator) fn settle_event_task(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let accepted = outcome.output().is_some();
        match effect {
            Effect::Record { event, mark, signal } => {
                self.settle_record(event, mark, signal, accepted)
            }
            Effect::Queue { stream, op } => {
                let lane = accepted.then(|| self.surviving_lane(stream, origin.site)).flatten();
                self.order.queue_reserved(lane, op, origin.site, sink);
            }
            Effect::LoseSight(stream) => {
                let lane = accepted.then(|| self.surviving_lane(stream, origin.site))??;
                self.order.lose_sight(lane, origin.site, sink);
            }
        }
        None
    }
}
