//! Events and notifies: order between streams.

use crate::handles::flags;
use crate::{HalResult, RawEvent, RawNotify, RawStream, Timeout, unsupported};

flags! {
    /// The flags of `aclrtCreateEventWithFlag` and `aclrtCreateEventExWithFlag`.
    EventFlags, "ACL_EVENT_": SYNC CAPTURE_STREAM_PROGRESS TIME_LINE DEVICE_USE_ONLY EXTERNAL IPC
}

/// Which call creates an event. That decides what a wait for it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// `aclrtCreateEvent`: a wait refers to the latest record at the time of the call.
    Plain,
    /// `aclrtCreateEventWithFlag`. With `SYNC` or `EXTERNAL` it is a latch: one bit that a record
    /// sets and a reset clears, and that a wait may precede.
    WithFlag(EventFlags),
    /// `aclrtCreateEventExWithFlag`: as `Plain`, but a wait before any record does nothing.
    Ex(EventFlags),
}

/// Events and notifies.
///
/// # Safety
///
/// Two live events or notifies never share a handle. Tasks queued after a wait start only once all
/// tasks queued before the record that it refers to have ended. When
/// [`synchronize_event`](Self::synchronize_event) succeeds or [`query_event`](Self::query_event)
/// says `true`, the tasks before the latest record have ended and their writes are visible.
pub unsafe trait Events {
    /// Creates an event on the current device.
    fn create_event(&self, kind: EventKind) -> HalResult<RawEvent> {
        unsupported!(aclrtCreateEvent, kind)
    }

    /// `aclrtDestroyEvent`: queued records and waits still take place.
    ///
    /// # Safety
    ///
    /// `event` must be live, and unused afterwards.
    unsafe fn destroy_event(&self, event: RawEvent) -> HalResult<()> {
        unsupported!(aclrtDestroyEvent, event)
    }

    /// `aclrtRecordEvent`
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn record_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtRecordEvent, event, stream)
    }

    /// `aclrtResetEvent`
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn reset_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtResetEvent, event, stream)
    }

    /// `aclrtStreamWaitEvent`: holds back the stream's later tasks, not the host.
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn stream_wait_event(
        &self,
        stream: Option<RawStream>,
        event: RawEvent,
    ) -> HalResult<()> {
        unsupported!(aclrtStreamWaitEvent, stream, event)
    }

    /// `aclrtSynchronizeEvent`, or `aclrtSynchronizeEventWithTimeout`.
    ///
    /// # Safety
    ///
    /// `event` must be live.
    unsafe fn synchronize_event(&self, event: RawEvent, timeout: Timeout) -> HalResult<()> {
        unsupported!(aclrtSynchronizeEvent, event, timeout)
    }

    /// `aclrtQueryEventStatus`: whether the latest record has been reached.
    ///
    /// # Safety
    ///
    /// `event` must be live.
    unsafe fn query_event(&self, event: RawEvent) -> HalResult<bool> {
        unsupported!(aclrtQueryEventStatus, event)
    }

    /// `aclrtEventElapsedTime`, in milliseconds.
    ///
    /// # Safety
    ///
    /// Both events must be live.
    unsafe fn elapsed_time(&self, start: RawEvent, end: RawEvent) -> HalResult<f32> {
        unsupported!(aclrtEventElapsedTime, start, end)
    }

    /// `aclrtCreateNotify`: one bit that a record sets and a wait clears.
    fn create_notify(&self) -> HalResult<RawNotify> {
        unsupported!(aclrtCreateNotify)
    }

    /// `aclrtDestroyNotify`
    ///
    /// # Safety
    ///
    /// `notify` must be live, and unused afterwards, by queued tasks too.
    unsafe fn destroy_notify(&self, notify: RawNotify) -> HalResult<()> {
        unsupported!(aclrtDestroyNotify, notify)
    }

    /// `aclrtRecordNotify`
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn record_notify(&self, notify: RawNotify, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtRecordNotify, notify, stream)
    }

    /// `aclrtWaitAndResetNotify`, with no time limit.
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn wait_notify(&self, notify: RawNotify, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtWaitAndResetNotify, notify, stream)
    }
}
