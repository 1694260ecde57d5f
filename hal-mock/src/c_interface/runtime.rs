//! Versions, devices, events, callbacks and waits.

use std::time::Duration;

use aclguard_hal::Lifecycle;
use aclguard_hal::chips::Product;
use aclguard_hal::table::Function::*;

use crate::prelude::*;

/// The release of CANN whose behaviour is simulated.
pub const RELEASE: [&str; 3] = ["9", "1", "0"];
/// The number that CANN makes of that release.
pub const RELEASE_NUMBER: i32 = 90_100_000;

#[doc(hidden)]
impl MockNpu {
    /// Gives back the reference of one `aclInit`, and returns how many are left.
    ///
    /// # Safety
    ///
    /// As for `Lifecycle::finalize`.
    pub unsafe fn finalize_reference(&self) -> HalResult<u64> {
        self.release_references(aclFinalizeReference, 1)
    }

    /// Whether this chip runs code that was compiled for the named one.
    pub fn runs_code_of(&self, chip: &str) -> HalResult<bool> {
        let products = Product::of(self.soc_name()?).zip(Product::of(chip));
        Ok(products.is_some_and(|(own, other)| own.runs_models_of(other)))
    }

    pub fn check_device(&self, device: i32) -> Outcome {
        self.shared.with(|state| state.check_device(device))
    }

    pub fn reset_device_force(&self, device: i32) -> HalResult<()> {
        self.locked_call(aclrtResetDeviceForce, |state| state.reset_device_force(device))
    }

    pub fn abort_device(&self, device: i32) -> Outcome {
        self.shared.with(|state| state.abort_device(device))
    }

    pub fn wait_for_value(
        &self,
        address: usize,
        flag: i64,
        value: u64,
        stream: Option<RawStream>,
    ) -> Outcome {
        self.queue(stream, Task::WaitForValue { address, flag, value })
    }

    pub(super) fn queue(&self, stream: Option<RawStream>, task: Task) -> Outcome {
        self.shared.with(|state| state.enqueue(state.launch_stream(stream)?, task).map(drop))
    }

    /// The number by which an exception names the task that this thread queued last.
    pub fn last_task(&self) -> u64 {
        crate::device::LAST_TASK.get()
    }

    /// The calling thread's context. Asking is not counted as a call, and leaves no message.
    pub fn bound_context(&self) -> Option<RawContext> {
        self.shared.with(|state| state.current_context().ok().map(|(context, _)| context))
    }

    pub fn stream_or_default(&self, stream: Option<RawStream>) -> HalResult<RawStream> {
        stream.map_or_else(|| self.default_stream(), Ok)
    }

    /// Whether a graph takes the stream's tasks. Asking is not counted as a call.
    pub fn is_captured(&self, stream: RawStream) -> bool {
        self.shared.with(|state| state.capture_of(stream).is_some())
    }

    /// The virtual time at which the event's latest record ran.
    pub fn event_timestamp(&self, event: RawEvent) -> HalResult<Duration> {
        self.locked_call(aclrtEventGetTimestamp, |state| state.timestamp(event))
    }

    /// Whether every stream's wait for the event has ended.
    pub fn query_event_waits(&self, event: RawEvent) -> HalResult<bool> {
        self.call(aclrtQueryEventWaitStatus, |shared| {
            let has_ended = || {
                shared.with(|state| {
                    Outcome::Ok(state.event(event)?.waits.iter().all(|wait| wait.end().is_some()))
                })
            };
            if !has_ended()? {
                shared.run_one_task();
            }
            has_ended()
        })
    }

    /// Runs the queued work if no task has started since the last call, and returns whether a later
    /// call may find some to run. The caller keeps `started`, which begins as `None`.
    #[cfg(not(target_family = "wasm"))]
    pub fn run_if_quiet(&self, started: &mut Option<u64>) -> bool {
        /// Other ranks that answer within this are followed without another quiet time.
        const PROMPT: Duration = Duration::from_millis(50);
        let waiting_since = || self.shared.with(|state| state.exchanges.waiting_since());
        let now = self.shared.with(|state| state.scheduler.backlog());
        let now = now.or(waiting_since().map(|_| u64::MAX));
        if now.is_none() || std::mem::replace(started, now) != now {
            return now.is_some();
        }
        loop {
            let has_run = std::iter::from_fn(|| self.shared.run_one_task()).count() > 0;
            match waiting_since() {
                Some(since) if since.elapsed() < PROMPT => {
                    std::thread::sleep(crate::ranks::Seat::nap(since))
                }
                since => {
                    return has_run
                        || since.is_some()
                        || self.shared.with(|state| state.shares_signals);
                }
            }
        }
    }

    /// As `Callbacks::process_report`, but with no timeout it outlasts the patience: it is no fault
    /// of a serving thread that nothing falls due.
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn serve_callbacks(&self, timeout: Timeout) -> HalResult<()> {
        loop {
            match self.process_report(timeout) {
                Err(HalError::Code(AclCode::RT_REPORT_TIMEOUT)) if timeout == Timeout::Never => {}
                result => return result,
            }
        }
    }

    /// Runs a callback with `context` current, as the vendor's runtime does.
    pub fn run_callback(&self, context: RawContext, callback: impl FnOnce()) {
        let former = self.shared.with(|state| {
            state.activity.enter_callback();
            state.enter_context(context)
        });
        callback();
        self.shared.with(|state| {
            state.leave_context(former);
            state.activity.leave_callback();
        });
    }

    /// Repeats a wait that gives up for as long as another thread is in a callback, which may end it.
    pub fn patiently(&self, wait: impl Fn() -> HalResult<()>) -> HalResult<()> {
        loop {
            match wait() {
                Err(HalError::Code(
                    AclCode::RT_STREAM_SYNC_TIMEOUT | AclCode::RT_EVENT_SYNC_TIMEOUT,
                )) if self.shared.with(|state| state.activity.has_callback_elsewhere()) => {}
                result => return result,
            }
        }
    }
}
