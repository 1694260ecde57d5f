use aclguard_hal::*;

use super::{enumerator, non_null, output, stream_or_default};
use crate::Ascend;

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Events for Ascend {
    fn create_event(&self, kind: EventKind) -> HalResult<RawEvent> {
        // SAFETY: the output is a live variable, and the runtime checks the flags.
        non_null(RawEvent::from_ptr, |event| unsafe {
            match kind {
                EventKind::Plain => self.functions.aclrtCreateEvent(event),
                EventKind::WithFlag(flags) => {
                    self.functions.aclrtCreateEventWithFlag(event, flags.0)
                }
                EventKind::Ex(flags) => self.functions.aclrtCreateEventExWithFlag(event, flags.0),
                _ => Err(HalError::Unsupported("aclrtCreateEvent of this kind")),
            }
        })
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> HalResult<()> {
        // SAFETY: the caller gives up a live event.
        unsafe { self.functions.aclrtDestroyEvent(event.as_ptr()) }
    }

    unsafe fn record_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclrtRecordEvent(event.as_ptr(), stream_or_default(stream)) }
    }

    unsafe fn reset_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclrtResetEvent(event.as_ptr(), stream_or_default(stream)) }
    }

    unsafe fn stream_wait_event(
        &self,
        stream: Option<RawStream>,
        event: RawEvent,
    ) -> HalResult<()> {
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclrtStreamWaitEvent(stream_or_default(stream), event.as_ptr()) }
    }

    unsafe fn synchronize_event(&self, event: RawEvent, timeout: Timeout) -> HalResult<()> {
        // SAFETY: the caller's event is live.
        unsafe {
            match timeout {
                Timeout::Never => self.functions.aclrtSynchronizeEvent(event.as_ptr()),
                Timeout::Millis(limit) => {
                    self.functions.aclrtSynchronizeEventWithTimeout(event.as_ptr(), limit)
                }
            }
        }
    }

    unsafe fn query_event(&self, event: RawEvent) -> HalResult<bool> {
        // SAFETY: the caller's event is live, and the output is a live variable.
        let status = output(enumerator!(ACL_EVENT_RECORDED_STATUS_NOT_READY), |status| unsafe {
            self.functions.aclrtQueryEventStatus(event.as_ptr(), status)
        })?;
        Ok(status == enumerator!(ACL_EVENT_RECORDED_STATUS_COMPLETE))
    }

    unsafe fn elapsed_time(&self, start: RawEvent, end: RawEvent) -> HalResult<f32> {
        // SAFETY: the caller's events are live, and the output is a live variable.
        output(0.0, |millis| unsafe {
            self.functions.aclrtEventElapsedTime(millis, start.as_ptr(), end.as_ptr())
        })
    }

    fn create_notify(&self) -> HalResult<RawNotify> {
        const NO_FLAGS: u64 = 0;
        // SAFETY: the output is a live variable.
        non_null(RawNotify::from_ptr, |notify| unsafe {
            self.functions.aclrtCreateNotify(notify, NO_FLAGS)
        })
    }

    unsafe fn destroy_notify(&self, notify: RawNotify) -> HalResult<()> {
        // SAFETY: the caller gives up a live notify.
        unsafe { self.functions.aclrtDestroyNotify(notify.as_ptr()) }
    }

    unsafe fn record_notify(&self, notify: RawNotify, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclrtRecordNotify(notify.as_ptr(), stream_or_default(stream)) }
    }

    unsafe fn wait_notify(&self, notify: RawNotify, stream: Option<RawStream>) -> HalResult<()> {
        const FOR_EVER: u32 = 0;
        let stream = stream_or_default(stream);
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclrtWaitAndResetNotify(notify.as_ptr(), stream, FOR_EVER) }
    }
}
