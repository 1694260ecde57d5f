use aclguard_hal::*;

use super::{enumerator, non_null, output, stream_or_default};
use crate::Ascend;

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Streams for Ascend {
    fn create_stream(&self, priority: u32, flags: StreamFlags) -> HalResult<RawStream> {
        // SAFETY: the output is a live variable, and the runtime checks the settings.
        non_null(RawStream::from_ptr, |stream| unsafe {
            match (priority, flags.0) {
                (0, 0) => self.functions.aclrtCreateStream(stream),
                _ => self.functions.aclrtCreateStreamWithConfig(stream, priority, flags.0),
            }
        })
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> HalResult<()> {
        // SAFETY: the caller gives up a live stream.
        unsafe { self.functions.aclrtDestroyStream(stream.as_ptr()) }
    }

    unsafe fn destroy_stream_force(&self, stream: RawStream) -> HalResult<()> {
        // SAFETY: the caller gives up a live stream.
        unsafe { self.functions.aclrtDestroyStreamForce(stream.as_ptr()) }
    }

    fn default_stream(&self) -> HalResult<RawStream> {
        // SAFETY: the output is a live variable.
        non_null(RawStream::from_ptr, |stream| unsafe {
            self.functions.aclrtCtxGetCurrentDefaultStream(stream)
        })
    }

    unsafe fn synchronize_stream(
        &self,
        stream: Option<RawStream>,
        timeout: Timeout,
    ) -> HalResult<()> {
        let stream = stream_or_default(stream);
        // SAFETY: the caller's stream is live.
        unsafe {
            match timeout {
                Timeout::Never => self.functions.aclrtSynchronizeStream(stream),
                Timeout::Millis(limit) => {
                    self.functions.aclrtSynchronizeStreamWithTimeout(stream, limit)
                }
            }
        }
    }

    unsafe fn query_stream(&self, stream: Option<RawStream>) -> HalResult<bool> {
        // SAFETY: the caller's stream is live, and the output is a live variable.
        let status = output(enumerator!(ACL_STREAM_STATUS_NOT_READY), |status| unsafe {
            self.functions.aclrtStreamQuery(stream_or_default(stream), status)
        })?;
        Ok(status == enumerator!(ACL_STREAM_STATUS_COMPLETE))
    }

    unsafe fn task_failures(&self, device: i32, _: RawStream) -> HalResult<TaskFailures> {
        self.failures_on(device)
    }

    unsafe fn abort_stream(&self, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the caller's stream is live.
        unsafe { self.functions.aclrtStreamAbort(stream_or_default(stream)) }
    }

    unsafe fn set_failure_mode(
        &self,
        stream: Option<RawStream>,
        mode: FailureMode,
    ) -> HalResult<()> {
        // SAFETY: the caller's stream is live.
        unsafe { self.functions.aclrtSetStreamFailureMode(stream_or_default(stream), mode as u64) }
    }
}
