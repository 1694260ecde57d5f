//! Host functions that run in a stream's order.

use core::ffi::c_void;

use crate::{HalResult, RawStream, Timeout, unsupported};

/// A function that the runtime calls with the pointer given at its launch. It must not unwind.
pub type CallbackFn = unsafe extern "C" fn(*mut c_void);

/// Callbacks, served either by a subscribed thread of the caller's or by one of the runtime's.
///
/// # Safety
///
/// A callback is called at most once, unless a graph holds it, and only after the earlier tasks of
/// its stream have ended. If its launch fails it is never called. A blocking callback has returned
/// before the stream's next task starts, and before a wait for the stream ends.
pub unsafe trait Callbacks {
    /// The id by which the runtime knows the calling thread, for [`subscribe_report`](Self::subscribe_report).
    fn thread_id(&self) -> HalResult<u64> {
        unsupported!(aclrtSubscribeReport)
    }

    /// `aclrtSubscribeReport`: names the thread that serves the stream's callbacks.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn subscribe_report(&self, thread: u64, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtSubscribeReport, thread, stream)
    }

    /// `aclrtUnSubscribeReport`
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn unsubscribe_report(&self, thread: u64, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtUnSubscribeReport, thread, stream)
    }

    /// `aclrtLaunchCallback`: queues `callback` for the subscribed thread.
    ///
    /// # Safety
    ///
    /// `stream` must be live, and calling `callback(data)` on that thread must be sound whenever it
    /// happens.
    unsafe fn launch_callback(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        blocking: bool,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(aclrtLaunchCallback, callback, data, blocking, stream)
    }

    /// `aclrtProcessReport`: waits for callbacks that are due on the calling thread, and runs them.
    /// Fails with [`RT_REPORT_TIMEOUT`](crate::AclCode::RT_REPORT_TIMEOUT) if none came.
    fn process_report(&self, timeout: Timeout) -> HalResult<()> {
        unsupported!(aclrtProcessReport, timeout)
    }

    /// `aclrtLaunchHostFunc`: queues a blocking callback for a thread of the runtime's.
    ///
    /// # Safety
    ///
    /// `stream` must be live, and calling `callback(data)` on any thread must be sound whenever it
    /// happens.
    unsafe fn launch_host_func(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(aclrtLaunchHostFunc, stream, callback, data)
    }
}
