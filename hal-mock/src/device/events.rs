//! Events and notifies.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::time::Duration;

use super::counters::{Change, Condition, Counters};
use super::graphs::EventUse;
use super::task::Signal;
use super::unknown_handle;
use crate::prelude::*;

const EVENT_FILE: &CStr = c"aclguard-event";
const NOTIFY_FILE: &CStr = c"aclguard-notify";

pub(crate) struct Event {
    pub(super) device: i32,
    behaviour: Behaviour,
    pub(super) kind: EventKind,
    pub(super) latest_record: Option<Mark>,
    pub(super) usage: EventUse,
    /// The streams' waits for it that may not have ended.
    pub waits: VecDeque<Mark>,
}

impl Event {
    /// Whether it counts as complete until its first record.
    pub fn starts_complete(&self) -> bool {
        matches!(self.kind, EventKind::Ex(_))
    }

    pub(super) fn is_marker(&self) -> bool {
        matches!(self.behaviour, Behaviour::Marker)
    }

    /// Whether a capture takes its records, waits and resets as tasks like any other.
    pub(super) fn is_external_latch(&self) -> bool {
        self.kind == EventKind::WithFlag(EventFlags::EXTERNAL)
    }
}

/// What a stream's wait for an event means.
#[derive(Clone)]
enum Behaviour {
    /// It refers to the latest record, and there must be one.
    Plain,
    /// It refers to the latest record, if there is one.
    Ex,
    Latch(Signal),
    /// It refers to the latest record of any process. The words count those run and those queued.
    Shared(Counters),
    /// The event is for the host only.
    Marker,
}

impl Behaviour {
    fn of(kind: EventKind) -> Outcome<Self> {
        use EventKind::*;
        let waitable = EventFlags::SYNC | EventFlags::EXTERNAL | EventFlags::IPC;
        // The vendor takes the bit 4 too, though its headers give it no name.
        let waitable = waitable | EventFlags::DEVICE_USE_ONLY | EventFlags(4);
        let marking = EventFlags::TIME_LINE | EventFlags::CAPTURE_STREAM_PROGRESS;
        match kind {
            Plain => Ok(Self::Plain),
            Ex(flags) if flags.intersects(waitable) => Ok(Self::Ex),
            WithFlag(flags) if flags.intersects(waitable) => Ok(Self::Latch(Signal::default())),
            Ex(flags) | WithFlag(flags) if flags.intersects(marking) => Ok(Self::Marker),
            _ => fail(AclCode::RT_PARAM_INVALID, format!("{kind:?} is no kind of event")),
        }
    }
}

pub(crate) struct Notify {
    pub(super) device: i32,
    signal: Signal,
}

stored!(RawEvent, Event, "event", events);
stored!(RawNotify, Notify, "notify", notifies);

impl State {
    pub fn create_event(&mut self, kind: EventKind) -> Outcome<RawEvent> {
        let event = Event {
            behaviour: Behaviour::of(kind)?,
            device: self.current_device()?,
            kind,
            latest_record: None,
            usage: EventUse::default(),
            waits: VecDeque::new(),
        };
        self.create(event)
    }

    pub fn event(&self, event: RawEvent) -> Outcome<&Event> {
        self.events.get(&event).ok_or_else(|| unknown_handle("event", event.0))
    }

    /// The record that a host wait or query refers to.
    pub fn record_for_host(&self, event: RawEvent) -> Outcome<Option<Mark>> {
        self.check_host_can_follow(event)?;
        Ok(self.event(event)?.latest_record.clone())
    }

    pub fn record_event(&mut self, event: RawEvent, stream: Option<RawStream>) -> Outcome {
        self.get_mut(event)?.usage.note_record(false)?;
        let stream = self.launch_stream(stream)?;
        if self.capture_of(stream).is_some() && !self.event(event)?.is_external_latch() {
            return self.capture_record(event, stream);
        }
        let task = match &self.event(event)?.behaviour {
            Behaviour::Latch(signal) => Task::Raise(signal.clone()),
            Behaviour::Shared(counters) => shared_record(counters),
            Behaviour::Plain | Behaviour::Ex | Behaviour::Marker => Task::Record,
        };
        if let Some(mark) = self.enqueue(stream, task)? {
            self.get_mut(event)?.latest_record = Some(mark);
        }
        Ok(())
    }

    pub fn reset_event(&mut self, event: RawEvent, stream: Option<RawStream>) -> Outcome {
        let task = match self.event(event)?.behaviour.clone() {
            Behaviour::Latch(signal) => Some(Task::Clear(signal)),
            // Its waits hold on to their record, so there is nothing to clear.
            Behaviour::Plain => None,
            Behaviour::Ex | Behaviour::Shared(_) | Behaviour::Marker => {
                let reason = "an Ex or marker event cannot be reset";
                return fail(AclCode::RT_FEATURE_NOT_SUPPORT, reason);
            }
        };
        let stream = self.launch_stream(stream)?;
        if self.capture_of(stream).is_some() && !self.event(event)?.is_external_latch() {
            self.check_capturable_event(event)?;
        }
        task.map_or(Ok(()), |task| self.enqueue(stream, task).map(drop))
    }

    pub fn wait_event(&mut self, stream: Option<RawStream>, handle: RawEvent) -> Outcome {
        let event = self.get_mut(handle)?;
        let reason = "a stream cannot wait for an event that lacks ACL_EVENT_SYNC";
        require(!event.is_marker(), AclCode::RT_FEATURE_NOT_SUPPORT, reason)?;
        event.usage.note_wait(false)?;
        let stream = self.launch_stream(stream)?;
        if self.capture_wait(stream, handle)? {
            return Ok(());
        }
        let event = self.event(handle)?;
        let task = match (&event.behaviour, &event.latest_record) {
            (Behaviour::Latch(signal), _) => Task::WaitForLatch(signal.clone()),
            (Behaviour::Shared(counters), _) => Task::WaitForCount {
                condition: all_queued(counters),
                counters: counters.clone(),
                clears: false,
            },
            (_, Some(record)) => Task::WaitFor(record.clone()),
            (Behaviour::Ex | Behaviour::Marker, None) => return Ok(()),
            (Behaviour::Plain, None) => {
                return fail(AclCode::RT_PARAM_INVALID, "the event has never been recorded");
            }
        };
        let wait = self.enqueue(stream, task)?;
        let waits = &mut self.get_mut(handle)?.waits;
        while waits.pop_front_if(|wait| wait.end().is_some()).is_some() {}
        waits.extend(wait);
        Ok(())
    }

    /// The virtual time at which the event's latest record ran.
    pub fn timestamp(&self, event: RawEvent) -> Outcome<Duration> {
        let Some(record) = &self.event(event)?.latest_record else {
            let reason = format!("event {:#x} has never been recorded", event.0);
            return fail(AclCode::RT_INTERNAL_ERROR, reason);
        };
        match record.end() {
            Some(End::Ran(time)) => Ok(*time),
            Some(End::Dropped(_)) | None => {
                let reason = format!("the latest record of event {:#x} has not run", event.0);
                fail(AclCode::RT_EVENT_TIMESTAMP_INVALID, reason)
            }
        }
    }

    pub fn create_notify(&mut self) -> Outcome<RawNotify> {
        self.create(Notify { device: self.current_device()?, signal: Signal::default() })
    }

    pub fn record_notify(&mut self, notify: RawNotify, stream: Option<RawStream>) -> Outcome {
        let task = Task::Raise(self.get_mut(notify)?.signal.clone());
        self.enqueue(self.launch_stream(stream)?, task).map(drop)
    }

    pub fn wait_notify(&mut self, notify: RawNotify, stream: Option<RawStream>) -> Outcome {
        let task = Task::WaitForNotify(self.get_mut(notify)?.signal.clone());
        self.enqueue(self.launch_stream(stream)?, task).map(drop)
    }
}

fn shared_record(counters: &Counters) -> Task {
    let number = counters.update(|[_, queued]| {
        *queued += 1;
        *queued
    });
    Task::Count(counters.clone(), Change::RaiseTo(number))
}

fn all_queued(counters: &Counters) -> Condition {
    Condition::AtLeast(counters.update(|[_, queued]| *queued))
}

fn unknown_key() -> Failure {
    Failure::new(AclCode::RT_PARAM_INVALID, "no process exports this key")
}

/// Sharing with other processes.
impl State {
    pub fn export_event(&mut self, handle: RawEvent) -> Outcome<u64> {
        let event = self.get_mut(handle)?;
        let reason = "only an event with ACL_EVENT_IPC can be exported";
        require(event.kind == EventKind::Ex(EventFlags::IPC), AclCode::RT_PARAM_INVALID, reason)?;
        if let Behaviour::Shared(counters) = &event.behaviour {
            return Ok(counters.export(EVENT_FILE)?);
        }
        let counters = Counters::default();
        let key = counters.export(EVENT_FILE)?;
        event.behaviour = Behaviour::Shared(counters.clone());
        if let Some(pending) = event.latest_record.clone().filter(|it| it.end().is_none()) {
            self.push_task(pending.stream, shared_record(&counters))?;
        }
        self.shares_signals = true;
        Ok(key)
    }

    pub fn import_event(&mut self, key: u64) -> Outcome<RawEvent> {
        let counters = Counters::import(key, EVENT_FILE).ok_or_else(unknown_key)?;
        let event = self.create_event(EventKind::Ex(EventFlags::IPC))?;
        self.get_mut(event)?.behaviour = Behaviour::Shared(counters);
        self.shares_signals = true;
        Ok(event)
    }

    /// What holds once the latest record of any process has run, if the event is shared.
    pub fn shared_progress(&self, event: RawEvent) -> Option<(Counters, Condition)> {
        let Behaviour::Shared(counters) = &self.events.get(&event)?.behaviour else { return None };
        Some((counters.clone(), all_queued(counters)))
    }

    pub fn export_notify(&mut self, notify: RawNotify) -> Outcome<u64> {
        self.shares_signals = true;
        Ok(self.get_mut(notify)?.signal.0.export(NOTIFY_FILE)?)
    }

    pub fn import_notify(&mut self, key: u64) -> Outcome<RawNotify> {
        let signal = Signal(Counters::import(key, NOTIFY_FILE).ok_or_else(unknown_key)?);
        self.shares_signals = true;
        self.create(Notify { device: self.current_device()?, signal })
    }

    pub fn reset_notify(&mut self, notify: RawNotify) -> Outcome {
        self.get_mut(notify).map(|notify| notify.signal.clear())
    }
}
