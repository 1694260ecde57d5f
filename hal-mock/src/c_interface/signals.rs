//! Counting notifies, and the events and notifies that processes share.

use super::{Change, Condition, Handle};
use crate::device::Counters;
use crate::prelude::*;

/// A notify with a number in place of a bit.
#[derive(Default)]
pub struct CountingNotify(Counters);

#[doc(hidden)]
impl MockNpu {
    pub fn export_event(&self, event: RawEvent) -> Outcome<u64> {
        self.shared.with(|state| state.export_event(event))
    }

    pub fn import_event(&self, key: u64) -> Outcome<RawEvent> {
        self.shared.with(|state| state.import_event(key))
    }

    pub fn export_notify(&self, notify: RawNotify) -> Outcome<u64> {
        self.shared.with(|state| state.export_notify(notify))
    }

    pub fn import_notify(&self, key: u64) -> Outcome<RawNotify> {
        self.shared.with(|state| state.import_notify(key))
    }

    pub fn reset_notify(&self, notify: RawNotify) -> Outcome {
        self.shared.with(|state| state.reset_notify(notify))
    }

    pub fn change_count(
        &self,
        notify: Handle<CountingNotify>,
        change: Change,
        stream: Option<RawStream>,
    ) -> Outcome {
        self.queue(stream, Task::Count(self.descriptor(notify, |it| it.0.clone())?, change))
    }

    pub fn wait_for_count(
        &self,
        notify: Handle<CountingNotify>,
        condition: Condition,
        clears: bool,
        stream: Option<RawStream>,
    ) -> Outcome {
        let counters = self.descriptor(notify, |it| it.0.clone())?;
        self.queue(stream, Task::WaitForCount { counters, condition, clears })
    }
}
