use std::ffi::c_void;
use std::time::Duration;

use aclguard_hal::table::Function::*;

use crate::device::Due;
use crate::prelude::*;
use crate::thread::subscriber_id;

// SAFETY: a callback is one task, which leaves its queue once and after the earlier ones. A blocking
// one stays its stream's running task until it has returned.
unsafe impl Callbacks for MockNpu {
    fn thread_id(&self) -> HalResult<u64> {
        self.call(None, |_| Ok(subscriber_id()))
    }

    unsafe fn subscribe_report(&self, thread: u64, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtSubscribeReport, |state| state.subscribe(thread, stream))
    }

    unsafe fn unsubscribe_report(&self, thread: u64, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtUnSubscribeReport, |state| state.unsubscribe(thread, stream))
    }

    unsafe fn launch_callback(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        blocking: bool,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        // SAFETY: the caller's promise for the subscribed thread, the only one that serves a report.
        let callback = unsafe { Callback::new(callback, data) };
        self.locked_call(aclrtLaunchCallback, |state| {
            state.launch_report(callback, blocking, stream)
        })
    }

    fn process_report(&self, timeout: Timeout) -> HalResult<()> {
        self.call(aclrtProcessReport, |shared| {
            let limit = Limit::new(timeout, AclCode::RT_REPORT_TIMEOUT)
                .map_err(|invalid| Failure { code: AclCode::INVALID_PARAM, ..invalid })?;
            let thread = subscriber_id();
            // Another thread can drop the callback between the wait and its turn.
            while shared.with(|state| state.is_subscribed(thread)) {
                shared.wait(&mut ReportDue { thread }, limit)?;
                if serve_reports(shared, thread) > 0 {
                    return Ok(());
                }
            }
            fail(AclCode::RT_THREAD_SUBSCRIBE, "this thread is subscribed to no stream")
        })
    }

    unsafe fn launch_host_func(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        // SAFETY: the caller's promise for any thread.
        let task = Task::HostFunction(unsafe { Callback::new(callback, data) });
        self.locked_call(aclrtLaunchHostFunc, |state| {
            let stream = state.launch_stream(stream)?;
            let is_captured = state.capture_of(stream).is_some();
            state.get_mut(stream)?.has_host_function |= !is_captured;
            state.enqueue(stream, task).map(drop)
        })
    }
}

/// Runs the callbacks that are due now, and returns how many. Those that fall due meanwhile are left
/// for the next call, so that a busy stream cannot keep this one from returning.
fn serve_reports(shared: &Shared, thread: u64) -> usize {
    let unserved = shared.with(|state| state.unserved_reports(thread));
    for served in 0..unserved {
        let Some((stream, report)) = shared.with(|state| state.take_report(thread)) else {
            return served;
        };
        let call = || match report.callback {
            Due::Launched(callback) => callback.call(),
            Due::Frame(frame) => {
                let former = shared.with(|state| state.begin_frame_callback(&frame));
                frame.call();
                shared.with(|state| state.end_frame_callback(&frame, former));
            }
        };
        shared.work(call, |state, ()| {
            if report.blocking {
                state.end_blocking_report(stream);
            }
        });
    }
    unserved
}

/// The goal that the thread has a callback to serve, or can no longer get one.
struct ReportDue {
    thread: u64,
}

impl Goal for ReportDue {
    fn status(&mut self, state: &State) -> Status {
        match state.next_report(self.thread) {
            Some((due_at, _)) => Status::ReachedAt(due_at),
            None if state.is_subscribed(self.thread) => Status::NotBefore(Duration::ZERO),
            None => Status::ReachedAt(Duration::ZERO),
        }
    }

    fn obstacle(&self, _state: &State) -> String {
        "no callback fell due for this thread".to_owned()
    }
}
