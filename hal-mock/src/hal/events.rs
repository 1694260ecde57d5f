use aclguard_hal::table::Function::*;

use super::wait_function;
use crate::prelude::*;

// SAFETY: handles come from a counter. A record is a task, so it runs only after the earlier tasks of
// its stream, and every wait is held until it has.
unsafe impl Events for MockNpu {
    fn create_event(&self, kind: EventKind) -> HalResult<RawEvent> {
        let function = match kind {
            EventKind::WithFlag(_) => aclrtCreateEventWithFlag,
            EventKind::Ex(_) => aclrtCreateEventExWithFlag,
            _ => aclrtCreateEvent,
        };
        self.locked_call(function, |state| state.create_event(kind))
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> HalResult<()> {
        self.locked_call(aclrtDestroyEvent, |state| state.destroy(event))
    }

    unsafe fn record_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtRecordEvent, |state| state.record_event(event, stream))
    }

    unsafe fn reset_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtResetEvent, |state| state.reset_event(event, stream))
    }

    unsafe fn stream_wait_event(
        &self,
        stream: Option<RawStream>,
        event: RawEvent,
    ) -> HalResult<()> {
        self.locked_call(aclrtStreamWaitEvent, |state| state.wait_event(stream, event))
    }

    unsafe fn synchronize_event(&self, event: RawEvent, timeout: Timeout) -> HalResult<()> {
        let function =
            wait_function(timeout, aclrtSynchronizeEvent, aclrtSynchronizeEventWithTimeout);
        self.call(function, |shared| {
            let record = shared.with(|state| state.record_for_host(event))?;
            let limit = Limit::new(timeout, AclCode::RT_EVENT_SYNC_TIMEOUT)?;
            if let Some(mut goal) = shared.with(|state| state.shared_progress(event)) {
                shared.wait(&mut goal, limit)?;
            }
            shared.synchronize(record.as_slice(), limit)
        })
    }

    unsafe fn query_event(&self, event: RawEvent) -> HalResult<bool> {
        self.call(aclrtQueryEventStatus, |shared| {
            let (record, starts_complete) = shared.with(|state| {
                Outcome::Ok((state.record_for_host(event)?, state.event(event)?.starts_complete()))
            })?;
            match record {
                _ if let Some((counters, condition)) =
                    shared.with(|state| state.shared_progress(event))
                    && !counters.meets(condition) =>
                {
                    shared.run_one_task();
                    Ok(false)
                }
                Some(record) => shared.poll(&record),
                None if starts_complete => Ok(true),
                None => {
                    // Queued work may be what leads to the record.
                    shared.run_one_task();
                    Ok(false)
                }
            }
        })
    }

    unsafe fn elapsed_time(&self, start: RawEvent, end: RawEvent) -> HalResult<f32> {
        self.locked_call(aclrtEventElapsedTime, |state| {
            state.event(start).and(state.event(end))?;
            state.check_host_can_follow(start).and(state.check_host_can_follow(end))?;
            let (start, end) = (state.timestamp(start)?, state.timestamp(end)?);
            let millis = (end.abs_diff(start).as_nanos() as f64 / 1e6) as f32;
            Ok(if end < start { -millis } else { millis })
        })
    }

    fn create_notify(&self) -> HalResult<RawNotify> {
        self.locked_call(aclrtCreateNotify, |state| state.create_notify())
    }

    unsafe fn destroy_notify(&self, notify: RawNotify) -> HalResult<()> {
        self.locked_call(aclrtDestroyNotify, |state| state.destroy(notify))
    }

    unsafe fn record_notify(&self, notify: RawNotify, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtRecordNotify, |state| state.record_notify(notify, stream))
    }

    unsafe fn wait_notify(&self, notify: RawNotify, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtWaitAndResetNotify, |state| state.wait_notify(notify, stream))
    }
}
