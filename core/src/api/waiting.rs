//! The host's waits and queries. Each settles the tasks that it shows complete, before the validator
//! hears of them.

use super::faults::Evidence;
use super::link::State;
use super::report;
use crate::api::prelude::*;
use crate::platform;

/// The limit of a wait for a stream that is idle, in case another thread has just given it work.
const MOMENT: Timeout = Timeout::Millis(1);

/// The code of a failed wait, unless it says that the wait expired or was never made.
fn fault_code(cause: HalError) -> Option<AclCode> {
    match cause {
        HalError::Code(AclCode::RT_STREAM_SYNC_TIMEOUT | AclCode::RT_EVENT_SYNC_TIMEOUT) => None,
        HalError::Code(code) => Some(code),
        _ => None,
    }
}

/// One call of the program's that waits, and the first error that it has met.
pub(super) struct Wait<'a, 's, H> {
    caller: Caller<'a, 's, H>,
    site: Site,
    error: Option<Error>,
}

impl<'a, 's, H: Hal> Caller<'a, 's, H> {
    /// Makes a call that waits. `forward` returns `Ok` if the work has ended, even if it has failed.
    #[inline(always)]
    pub fn wait(
        self,
        call: &Call<'_>,
        site: Site,
        forward: impl FnOnce(&mut Wait<'a, 's, H>) -> HalResult<()>,
    ) -> (bool, Result<()>) {
        let mut wait = Wait { caller: self, site, error: None };
        let result = self.call_unbound(call, site, |_| forward(&mut wait));
        (result.is_ok(), wait.error.map_or(result, Err))
    }

    /// Returns whether the stream is idle, and what the wait reports. The context must be bound.
    pub fn wait_for_stream(
        self,
        (raw, queue): (RawStream, QueueId),
        timeout: Timeout,
        listener: Listener,
        site: Site,
    ) -> (bool, Result<()>) {
        let millis = if let Timeout::Millis(it) = timeout { Some(it.into()) } else { FOREVER };
        self.wait(&Call::SynchronizeStream(handle_of(raw.0), millis), site, |wait| {
            let Some(begun) = self.with_log(|state| state.log.begin_wait(queue)) else {
                // SAFETY: the caller's handle or entry keeps the stream alive.
                return wait.twice(
                    &|| unsafe { self.hal.synchronize_stream(Some(raw), timeout) },
                    &|_, _| (),
                );
            };
            let end = wait.stream(begun, timeout)?;
            wait.report_fault(end, listener);
            wait.report_panic(queue, listener);
            Ok(())
        })
    }

    /// Whether the stream is idle. The context must be bound.
    pub fn query_stream(self, (raw, queue): (RawStream, QueueId), site: Site) -> Result<bool> {
        self.call_unbound(&Call::QueryStream(handle_of(raw.0)), site, |hal| {
            let end = self.with_log(|state| state.log.end_of(queue));
            // SAFETY: the caller's handle or entry keeps the stream alive.
            let is_complete = unsafe { hal.query_stream(Some(raw)) }?;
            if let Some(end) = end.filter(|_| is_complete) {
                self.settle(end, site);
            }
            Ok(is_complete)
        })
    }

    /// Settles the tasks up to a point that this thread has seen reached.
    pub fn settle(self, goal: Point, site: Site) {
        let next = |state: &mut State<'_>| {
            let is_in_callback = state.validator.is_in_callback(platform::thread());
            let settler = if is_in_callback { Settler::InCallback } else { Settler::Host };
            let point = state.log.settle(&mut state.ledger, self.hal, goal, settler)?;
            Some((point, state.log.begin_wait(point.queue)))
        };
        while let Some((point, idle)) = self.with_log(next).flatten() {
            let mut wait = Wait { caller: self, site, error: None };
            _ = wait.stream_unsettled(idle, MOMENT);
            wait.log_fault();
            self.shared.with(|state| state.log.check(self.hal, point, Evidence::None));
        }
    }

    /// Waits for every stream that has tasks in the log, if this thread may wait.
    #[cold]
    pub fn empty_log(self, site: Site) {
        let (slots, is_in_callback) = self.shared.with(|state| {
            (state.log.queue_slots(), state.validator.is_in_callback(platform::thread()))
        });
        if is_in_callback || self.bind().is_err() {
            return;
        }
        for queue in slots {
            let busy = self.shared.with(|State { log, .. }| {
                log.first_pending(log.end_of(queue)).filter(|_| !log.is_captured(queue))?;
                Some(log.begin_wait(queue))
            });
            if let Some(busy) = busy {
                let mut wait = Wait { caller: self, site, error: None };
                _ = wait.stream(busy, Timeout::Never);
                wait.log_fault();
            }
        }
    }
}

impl<H: Hal> Wait<'_, '_, H> {
    /// A wait that reports a failure is made again, since a sick device may report one without waiting.
    fn twice(
        &mut self,
        wait: &dyn Fn() -> HalResult<()>,
        blame: &dyn Fn(&mut State<'_>, AclCode),
    ) -> HalResult<()> {
        let mut result = Ok(());
        for _ in 0..2 {
            result = wait();
            let Err(cause) = result else { break };
            let error = self.caller.failure(cause, self.site);
            self.error.get_or_insert(error);
            let Some(code) = fault_code(cause) else { break };
            self.caller.with_log(|state| blame(state, code));
        }
        result
    }

    /// Ends a wait for a stream that the log has begun.
    fn stream_unsettled(
        &mut self,
        (raw, end): (RawStream, Point),
        timeout: Timeout,
    ) -> HalResult<()> {
        let Caller { hal, shared, .. } = self.caller;
        // SAFETY: a stream is not destroyed while the log counts a wait for it.
        let result = self.twice(
            &|| unsafe { hal.synchronize_stream(Some(raw), timeout) },
            &|state, code| {
                state.log.blame(hal, end.queue, Evidence::Failed(code));
            },
        );
        shared.with(|state| {
            #[cfg(feature = "std")]
            let is_alone = !state.gate.is_device_waiting();
            #[cfg(not(feature = "std"))]
            let is_alone = true;
            state.log.end_wait(hal, end, result.is_ok(), is_alone);
        });
        result
    }

    fn stream(&mut self, begun: (RawStream, Point), timeout: Timeout) -> HalResult<Point> {
        self.stream_unsettled(begun, timeout)?;
        self.caller.settle(begun.1, self.site);
        Ok(begun.1)
    }

    /// Waits for an event, whose latest record is `record` if we made it.
    pub fn event(
        &mut self,
        record: Option<Point>,
        listener: Listener,
        wait: &dyn Fn() -> HalResult<()>,
    ) -> HalResult<()> {
        let hal = self.caller.hal;
        self.twice(wait, &|state, code| {
            if let Some(record) = record.filter(|&it| state.log.first_pending(it).is_some()) {
                state.log.blame(hal, record.queue, Evidence::Failed(code));
            }
        })?;
        if let Some(record) = record {
            self.caller.settle(record, self.site);
            self.report_fault(record, listener);
            if listener == Listener::Stream {
                self.report_panic(record.queue, listener);
            }
        }
        Ok(())
    }

    /// Waits for the streams of the context.
    ///
    /// Ours are waited for one by one, since the backend's wait for a device does not say which has
    /// failed. That wait follows, for the streams that other code has made.
    pub fn device(&mut self) -> HalResult<()> {
        let Caller { hal, shared, context } = self.caller;
        for queue in self.caller.with_log(|state| state.log.queue_slots()).into_iter().flatten() {
            let begun = shared.with(|State { log, .. }| match log.is_of(queue, context) {
                true if log.is_captured(queue) => Err(AclCode::RT_STREAM_CAPTURED),
                true => Ok(Some(log.begin_wait(queue))),
                false => Ok(None),
            })?;
            if let Some(begun) = begun {
                let end = self.stream(begun, Timeout::Never)?;
                self.report_fault(end, Listener::Other);
            }
        }
        #[cfg(feature = "std")]
        let turn = super::gate::DeviceWait::begin(shared, context);
        #[cfg(not(feature = "std"))]
        let turn = Some(());
        if turn.is_some() {
            self.twice(&|| hal.synchronize_device(Timeout::Never), &|State { log, .. }, code| {
                for queue in log.queue_slots() {
                    if log.is_of(queue, context) && log.is_busy(queue) {
                        log.blame(hal, queue, Evidence::Failed(code));
                    }
                }
            })?;
        }
        if cfg!(feature = "std") && self.error.is_none() {
            let has_panicked = shared.with(|State { log, .. }| {
                let mut found = false;
                for queue in log.queue_slots() {
                    found |= log.is_of(queue, context) && log.take_panic(queue, Listener::Other);
                }
                found
            });
            self.error = has_panicked.then_some(Error::CallbackPanicked);
        }
        Ok(())
    }

    fn report_fault(&mut self, point: Point, listener: Listener) {
        if let Some(code) = self.caller.shared.with(|state| state.log.take_fault(point, listener)) {
            self.error.get_or_insert(Error::Device(DeviceError::of_task(code, None, self.site)));
        }
    }

    /// A panic is kept for the next wait if this one has an error already.
    fn report_panic(&mut self, queue: QueueId, listener: Listener) {
        if self.error.is_none()
            && self.caller.shared.with(|state| state.log.take_panic(queue, listener))
        {
            self.error = Some(Error::CallbackPanicked);
        }
    }

    /// For a wait that the program did not ask for. Its next one reports the code, but the backend
    /// gives its text only once.
    fn log_fault(&self) {
        if let Some(error @ Error::Device(failure)) = &self.error
            && fault_code(failure.cause()).is_some()
        {
            report::task_failed(error);
        }
    }
}
