//! Creating and destroying events, and what the host asks of them.

use super::problems::events::Problem;
use super::problems::{capture_conflicts, lifecycle};
use super::waits::check_millis;
use crate::validator::area::Action;
use crate::validator::call::{EventCreation, EventQuery};
use crate::validator::prelude::*;

/// The runtime's own flag for the kind of waiting that plain events do. No header names it.
const PLAIN_WAIT: EventFlags = EventFlags(4);
const PLAIN: EventFlags =
    EventFlags(PLAIN_WAIT.0 | EventFlags::TIME_LINE.0 | EventFlags::CAPTURE_STREAM_PROGRESS.0);

pub(in crate::validator) enum Effect {
    Create(Id<Event>),
    Destroy { event: Id<Event>, raw: Option<u64> },
}

impl Validator<'_> {
    /// A live event, or `None` for an unknown one.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn name_event(&self, check: &mut Check, handle: Handle) -> Lookup<Event> {
        let (event, entry) = match handle {
            Handle::Null => {
                let code = AclCode::INVALID_PARAM;
                let parameter = "event";
                return Err(check.reject(lifecycle::Problem::NullArgument { parameter, code }));
            }
            Handle::Raw(raw) if let Some(found) = self.events.look_up(raw) => found,
            Handle::Raw(_) | Handle::Wild => {
                return self.check_stray_handle(check, handle, ObjectKind::Event).map(|()| None);
            }
        };
        if let Event { object, orphaned: Some(closed), .. } = *entry {
            check.flag(lifecycle::Problem::Orphaned { object, closed });
        }
        Ok(Some(event))
    }

    fn check_event_flags(&self, check: &mut Check, value: i64, is_ex: bool) -> Step<EventFlags> {
        let flags = EventFlags(value as u32);
        let loners = [EventFlags::DEVICE_USE_ONLY, EventFlags::EXTERNAL, EventFlags::IPC];
        let why = match flags {
            EventFlags(0) => "pass at least one flag, such as `ACL_EVENT_SYNC`",
            _ if loners.into_iter().any(|loner| flags.intersects(loner) && flags != loner) => {
                "pass `ACL_EVENT_EXTERNAL`, `ACL_EVENT_DEVICE_USE_ONLY` and `ACL_EVENT_IPC` alone"
            }
            EventFlags::IPC if !is_ex => "create an IPC event with `aclrtCreateEventExWithFlag`",
            EventFlags::EXTERNAL | EventFlags::DEVICE_USE_ONLY if is_ex => {
                "create this kind of event with `aclrtCreateEventWithFlag`"
            }
            _ if flags.0 > EventFlags::IPC.0 => "pass only `ACL_EVENT_` flags",
            EventFlags::IPC => {
                return self.settings.require(check, Feature::IpcEvents).map(|()| flags);
            }
            _ => return Ok(flags),
        };
        Err(check.reject(Problem::Flags { flags: value, why, code: AclCode::RT_PARAM_INVALID }))
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn check_event_limit(&self, check: &mut Check, device: Option<Id<Device>>) -> Step {
        let (Some(id), Some(chip)) = (device, self.settings.chip) else { return Ok(()) };
        let Device { number: device, hardware_events, .. } = self.devices[id];
        let limit = chip.limits().events;
        check.require(hardware_events < limit, Problem::Limit { device, limit, chip })
    }

    pub(super) fn create_event(&mut self, check: &mut Check, creation: EventCreation) -> Verdict {
        let is_ex = matches!(creation, EventCreation::Ex(_));
        let flags = match creation {
            EventCreation::Plain => Some(PLAIN),
            EventCreation::WithFlag(flags) | EventCreation::Ex(flags) => {
                flags.map(|flags| self.check_event_flags(check, flags, is_ex)).transpose()?
            }
        };
        let current = self.current(check)?;
        let is_latch = !is_ex
            && flags.is_some_and(|flags| flags.intersects(EventFlags::SYNC | EventFlags::EXTERNAL));
        if flags == Some(EventFlags::DEVICE_USE_ONLY) {
            self.settings.require(check, Feature::DeviceUseOnly)?;
        }
        if is_latch {
            self.check_event_limit(check, current.device)?;
        }
        check.proceed()?;
        if !self.events.has_room() {
            return Err(TableKind::Events.into());
        }
        let object = Object { kind: ObjectKind::Event, created: check.site };
        let kind = match flags {
            _ if is_latch => {
                EventKind::Latch(self.order.open_signal(object).ok_or(TableKind::Latches)?)
            }
            None | Some(EventFlags::IPC) => EventKind::Unknown,
            Some(EventFlags::DEVICE_USE_ONLY) => EventKind::DeviceOnly,
            Some(flags) if !flags.intersects(EventFlags::SYNC | PLAIN_WAIT) => EventKind::Marker,
            Some(_) if is_ex => EventKind::Ex,
            Some(_) => EventKind::Plain,
        };
        if let (true, Some(device)) = (is_latch, current.device) {
            self.devices[device].hardware_events += 1;
        }
        let ownership = Ownership { device: current.device, leak_reported: false };
        let flags = flags.unwrap_or(EventFlags::TIME_LINE);
        let event = Event {
            object,
            ownership,
            context: current.context,
            orphaned: None,
            kind,
            flags,
            is_ex,
            was_awaited: false,
            latest: None,
            captured: None,
            records_are_external: None,
            waits_are_external: None,
            is_external: false,
            graph_uses: 0,
        };
        Ok(Effect::Create(self.events.insert(event).ok_or(TableKind::Events)?).into())
    }

    pub(super) fn destroy_event(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        let event = self.name_event(check, handle)?;
        if let Some(event) = event {
            self.offer(check, Action::DestroyEvent(event))?;
        }
        check.proceed()?;
        let Some(event) = event else { return Ok(dispatch::Effect::None) };
        let object = self.events[event].object;
        let raw = self.destroyed.retire(&mut self.events, event, object, check.site);
        Ok(Effect::Destroy { event, raw }.into())
    }

    fn remove_event(&mut self, event: Id<Event>) {
        let Some(event) = self.events.remove(event) else { return };
        event.latest.into_iter().for_each(|mark| self.order.release(mark));
        if let EventKind::Latch(signal) = event.kind {
            self.order.release_signal(signal);
            if let Some(device) = event.ownership.device {
                self.devices[device].hardware_events -= 1;
            }
        }
    }

    /// Refuses EXTERNAL and captured events, and IPC events unless `ipc_too`.
    fn check_host_use(&self, check: &mut Check, id: Id<Event>, ipc_too: bool) -> Step {
        let Event { object: event, flags, .. } = self.events[id];
        let problem = Problem::HostUse { event, flag: "ACL_EVENT_EXTERNAL" };
        check.require(flags != EventFlags::EXTERNAL, problem)?;
        check.require(
            ipc_too || flags != EventFlags::IPC,
            Problem::HostUse { event, flag: "ACL_EVENT_IPC" },
        )?;
        self.refuse_captured_event(check, id)
    }

    pub(super) fn synchronize_event(
        &mut self,
        check: &mut Check,
        handle: Handle,
        timeout: Millis,
    ) -> Verdict {
        check_millis(check, timeout.filter(|&millis| millis != 0))?;
        let event = self.name_event(check, handle)?;
        check_millis(check, timeout)?;
        event.map_or(Ok(()), |event| self.check_host_use(check, event, true))?;
        self.wait_for_event(check, event, Some(timeout))
    }

    pub(super) fn query_event(
        &mut self,
        check: &mut Check,
        handle: Handle,
        query: EventQuery,
    ) -> Verdict {
        let event = self.name_event(check, handle)?;
        if let Some(event) = event {
            let Event { object, is_ex, was_awaited, .. } = self.events[event];
            let problem = Problem::ExQuery { event: object };
            check.require(query == EventQuery::Status || !is_ex, problem)?;
            self.check_host_use(check, event, true)?;
            if query == EventQuery::Waits {
                // We do not keep which streams waited.
                return if was_awaited {
                    self.assume_all_work_over(check)
                } else {
                    Err(Stop::NoEffect)
                };
            }
        }
        self.wait_for_event(check, event, None)
    }

    fn wait_for_event(
        &mut self,
        check: &mut Check,
        event: Option<Id<Event>>,
        timeout: Option<Millis>,
    ) -> Verdict {
        let event = event.map(|event| &self.events[event]);
        let context = event.and_then(|event| event.context);
        let scope = match event {
            None | Some(Event { kind: EventKind::Unknown, latest: None, .. }) => Scope::Everything,
            Some(event) => event.latest.map_or(Scope::Nothing, Scope::Mark),
        };
        self.check_health(check, context)?;
        // The 950 keeps its events in another way.
        if let Some(&Event { object: event, is_external: true, latest: Some(mark), .. }) = event
            && self.settings.chip.is_some_and(|chip| !chip.is_950())
        {
            let record = self.order.mark_site(mark);
            let problem = capture_conflicts::Problem::ExternalHostWait { event, record };
            return Err(check.reject(problem));
        }
        self.begin_host_wait(check, scope, timeout, context, Then::Nothing)
    }

    pub(super) fn event_time(
        &self,
        check: &mut Check,
        start: Handle,
        end: Option<Handle>,
    ) -> Verdict {
        let start = self.name_event(check, start)?;
        let end = end.map(|end| self.name_event(check, end)).transpose()?.flatten();
        let both = || start.into_iter().chain(end);
        both().try_for_each(|event| self.refuse_captured_event(check, event))?;
        both().try_for_each(|event| self.check_host_use(check, event, false))?;
        for &Event { object: event, kind, latest, .. } in both().map(|event| &self.events[event]) {
            let problem = Problem::ElapsedUnrecorded { event };
            check.require(latest.is_some() || matches!(kind, EventKind::Unknown), problem)?;
        }
        for &Event { object: event, flags, latest, .. } in both().map(|event| &self.events[event]) {
            if let Some(mark) = latest.filter(|&mark| !self.order.may_be_complete(mark)) {
                check.flag(Problem::ElapsedPending { event, record: self.order.mark_site(mark) });
            }
            if !flags.intersects(EventFlags::TIME_LINE) {
                check.flag(Problem::ElapsedNoTimeline { event });
            }
        }
        let recorded = |event: Option<Id<Event>>| {
            Some((self.events[event?].object, self.events[event?].latest?))
        };
        if let (Some((start, first)), Some((end, second))) = (recorded(start), recorded(end))
            && self.order.mark_stamp(second).tick < self.order.mark_stamp(first).tick
        {
            let started = self.order.mark_site(first);
            let ended = self.order.mark_site(second);
            check.flag(Problem::ElapsedOrder { start, started, end, ended });
        }
        check.proceed().map(|()| dispatch::Effect::None)
    }

    pub(in crate::validator) fn settle_event(
        &mut self,
        effect: Effect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        match (effect, outcome.output()) {
            (Effect::Create(event), raw @ Some(_)) | (Effect::Destroy { event, raw }, None) => {
                self.destroyed.revive(&mut self.events, event, raw)
            }
            (Effect::Create(event), None) | (Effect::Destroy { event, .. }, Some(_)) => {
                self.remove_event(event)
            }
        }
        None
    }

    /// Refuses a call of the host on an event whose latest record is in an open capture.
    fn refuse_captured_event(&self, check: &mut Check, event: Id<Event>) -> Step {
        let Event { object: event, captured, .. } = self.events[event];
        let Some(record) = captured.map(|it| it.since) else { return Ok(()) };
        Err(check.reject(capture_conflicts::Problem::SyncEvent { event, record }))
    }
}
