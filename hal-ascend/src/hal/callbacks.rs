use core::ffi::c_void;

use aclguard_hal::{CallbackFn, Callbacks, HalResult, RawStream, Timeout};

use super::{enumerator, stream_or_default};
use crate::Ascend;

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Callbacks for Ascend {
    /// The runtime knows a thread by `pthread_self`, not by its kernel id.
    #[cfg(unix)]
    fn thread_id(&self) -> HalResult<u64> {
        // SAFETY: the call has no conditions.
        Ok(unsafe { libc::pthread_self() } as u64)
    }

    unsafe fn subscribe_report(&self, thread: u64, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the caller's stream is live, and the id is only a key.
        unsafe { self.functions.aclrtSubscribeReport(thread, stream_or_default(stream)) }
    }

    unsafe fn unsubscribe_report(&self, thread: u64, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the caller's stream is live, and the id is only a key.
        unsafe { self.functions.aclrtUnSubscribeReport(thread, stream_or_default(stream)) }
    }

    unsafe fn launch_callback(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        blocking: bool,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let block = match blocking {
            true => enumerator!(ACL_CALLBACK_BLOCK),
            false => enumerator!(ACL_CALLBACK_NO_BLOCK),
        };
        let stream = stream_or_default(stream);
        // SAFETY: the caller's stream is live, and the callback is sound to call.
        unsafe { self.functions.aclrtLaunchCallback(callback, data, block, stream) }
    }

    fn process_report(&self, timeout: Timeout) -> HalResult<()> {
        let limit = match timeout {
            Timeout::Never => -1,
            Timeout::Millis(limit) => limit,
        };
        // SAFETY: whoever launched the callbacks vouched for calling them on this thread.
        unsafe { self.functions.aclrtProcessReport(limit) }
    }

    unsafe fn launch_host_func(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        // SAFETY: the caller's stream is live, and the callback is sound to call.
        unsafe { self.functions.aclrtLaunchHostFunc(stream_or_default(stream), callback, data) }
    }
}
