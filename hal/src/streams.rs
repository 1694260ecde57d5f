//! Streams.

use core::task::Waker;

use crate::handles::flags;
use crate::{AclCode, HalResult, RawStream, table, unsupported};

flags! {
    /// The flags of `aclrtCreateStreamWithConfig`.
    StreamFlags, "ACL_STREAM_": FAST_LAUNCH FAST_SYNC PERSISTENT HUGE CPU_SCHEDULE DEVICE_USE_ONLY
}

/// How long the host waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timeout {
    /// Until the work has ended.
    Never,
    /// At most this many milliseconds. The runtime refuses 0.
    Millis(i32),
}

/// What a stream does after one of its tasks has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
#[non_exhaustive]
pub enum FailureMode {
    /// Later tasks run; the next wait for the stream or its device returns the task's code once.
    Continue = table::known("ACL_CONTINUE_ON_FAILURE") as u64,
    /// Later tasks are dropped, and the whole context keeps returning the code.
    Stop = table::known("ACL_STOP_ON_FAILURE") as u64,
}

/// The tasks that have failed so far, from [`Streams::task_failures`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TaskFailures {
    /// It wraps around, and only its changes have a meaning.
    pub count: u32,
    /// The code of the last one.
    pub latest: AclCode,
    /// The backend cannot tell whose task failed, and counts those of the whole device.
    pub includes_other_streams: bool,
}

/// Queues of tasks that run in order.
///
/// # Safety
///
/// Two live streams never share a handle, and a stream runs its tasks one after another. When
/// [`synchronize_stream`](Self::synchronize_stream) or [`destroy_stream`](Self::destroy_stream)
/// succeeds, or [`query_stream`](Self::query_stream) says `true`, all work queued on the stream
/// before the call has ended and its writes are visible to the caller. The same holds when the wait
/// returns the code of a failed task. It does not hold for streams created as `PERSISTENT`,
/// `CPU_SCHEDULE` or `DEVICE_USE_ONLY`, for which the runtime does not wait.
pub unsafe trait Streams {
    /// `aclrtCreateStream`, or `aclrtCreateStreamWithConfig` unless both arguments are 0.
    fn create_stream(&self, priority: u32, flags: StreamFlags) -> HalResult<RawStream> {
        unsupported!(aclrtCreateStream, priority, flags)
    }

    /// `aclrtDestroyStream`: waits for the stream first.
    ///
    /// # Safety
    ///
    /// `stream` must be live, not a default stream, and unused afterwards.
    unsafe fn destroy_stream(&self, stream: RawStream) -> HalResult<()> {
        unsupported!(aclrtDestroyStream, stream)
    }

    /// `aclrtDestroyStreamForce`: does not wait, and may drop tasks.
    ///
    /// # Safety
    ///
    /// As for [`destroy_stream`](Self::destroy_stream).
    unsafe fn destroy_stream_force(&self, stream: RawStream) -> HalResult<()> {
        unsupported!(aclrtDestroyStreamForce, stream)
    }

    /// `aclrtCtxGetCurrentDefaultStream`
    fn default_stream(&self) -> HalResult<RawStream> {
        unsupported!(aclrtCtxGetCurrentDefaultStream)
    }

    /// `aclrtSynchronizeStream`, or `aclrtSynchronizeStreamWithTimeout`.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn synchronize_stream(
        &self,
        stream: Option<RawStream>,
        timeout: Timeout,
    ) -> HalResult<()> {
        unsupported!(aclrtSynchronizeStream, stream, timeout)
    }

    /// `aclrtStreamQuery`: whether all queued work has ended.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn query_stream(&self, stream: Option<RawStream>) -> HalResult<bool> {
        unsupported!(aclrtStreamQuery, stream)
    }

    /// Has `waker` woken once any task ends from now on, and returns whether it will be. Firmware can
    /// do that from an interrupt, and so sleep through an `await`. Otherwise the caller asks again later.
    fn wake_on_progress(&self, waker: &Waker) -> bool {
        let _ = waker;
        false
    }

    /// Whether a task can fail after its call has succeeded. Firmware whose backend answers a constant
    /// `false` links none of the code that follows failed tasks. It must never change.
    fn tasks_can_fail(&self) -> bool {
        true
    }

    /// Counts the stream's failed tasks, as `aclrtExceptionInfoCallbackRegister` announces them.
    ///
    /// A failure must be counted before the stream's next task starts. The count is how a callback, a
    /// query or a wait for an event learns of it, so a backend whose tasks can fail should have this.
    /// Without it, a failure is found only by a wait that returns its code.
    ///
    /// It is called under a lock of the caller's, so it must not wait or run any task. It needs no
    /// current context, and leaves the failure for the next wait to return.
    ///
    /// # Safety
    ///
    /// `stream` must be a live stream of `device`.
    unsafe fn task_failures(&self, device: i32, stream: RawStream) -> HalResult<TaskFailures> {
        unsupported!(aclrtExceptionInfoCallbackRegister, device, stream)
    }

    /// `aclrtStreamAbort`: drops the queued tasks. The stream stays usable.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn abort_stream(&self, stream: Option<RawStream>) -> HalResult<()> {
        unsupported!(aclrtStreamAbort, stream)
    }

    /// `aclrtSetStreamFailureMode`
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn set_failure_mode(
        &self,
        stream: Option<RawStream>,
        mode: FailureMode,
    ) -> HalResult<()> {
        unsupported!(aclrtSetStreamFailureMode, stream, mode)
    }
}
