use aclguard_hal::table::Function::*;

use super::wait_function;
use crate::prelude::*;

// SAFETY: handles come from a counter, a stream starts a task only when none of its own is running,
// and a wait ends only after the mark of the last task, under the lock that ordered its writes.
unsafe impl Streams for MockNpu {
    fn create_stream(&self, priority: u32, flags: StreamFlags) -> HalResult<RawStream> {
        // Neither argument promises an order, so the seed alone decides it.
        let plain = priority == 0 && flags == StreamFlags::default();
        let function = if plain { aclrtCreateStream } else { aclrtCreateStreamWithConfig };
        let create = |state: &mut State| {
            let stream = state.create_stream()?;
            let settings = &mut state.get_mut(stream)?.settings;
            (settings.priority, settings.flags) = (priority, flags.0);
            Ok(stream)
        };
        self.call(function, |shared| shared.with_stream_lock(create))
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> HalResult<()> {
        self.call(aclrtDestroyStream, |shared| {
            let tail = shared.with_stream_lock(|state| {
                state.check_destroyable(stream)?;
                state.tail_of(Some(stream))
            })?;
            // A fault is not collected: it must not keep the stream from being destroyed.
            shared.wait(&mut Ended::new(&[tail]), Limit::STREAM_UNTIMED)?;
            shared.with(|state| state.destroy_stream(stream))
        })
    }

    unsafe fn destroy_stream_force(&self, stream: RawStream) -> HalResult<()> {
        self.call(aclrtDestroyStreamForce, |shared| {
            shared.with_stream_lock(|state| {
                state.check_destroyable(stream)?;
                state.destroy_stream(stream)
            })
        })
    }

    fn default_stream(&self) -> HalResult<RawStream> {
        self.locked_call(aclrtCtxGetCurrentDefaultStream, |state| {
            Ok(state.current_context()?.1.default_stream)
        })
    }

    unsafe fn synchronize_stream(
        &self,
        stream: Option<RawStream>,
        timeout: Timeout,
    ) -> HalResult<()> {
        let function =
            wait_function(timeout, aclrtSynchronizeStream, aclrtSynchronizeStreamWithTimeout);
        self.call(function, |shared| {
            shared.drain(stream, Limit::new(timeout, AclCode::RT_STREAM_SYNC_TIMEOUT)?)
        })
    }

    unsafe fn query_stream(&self, stream: Option<RawStream>) -> HalResult<bool> {
        self.call(aclrtStreamQuery, |shared| {
            shared.poll(&shared.with(|state| state.tail_of(stream))?)
        })
    }

    unsafe fn task_failures(
        &self,
        _: i32,
        stream: RawStream,
    ) -> HalResult<aclguard_hal::TaskFailures> {
        // On hardware this reads a variable of the program's, so it does not count as a call.
        self.shared.with(|state| state.task_failures(stream)).map_err(|it| it.code.into())
    }

    unsafe fn abort_stream(&self, stream: Option<RawStream>) -> HalResult<()> {
        self.locked_call(aclrtStreamAbort, |state| state.abort_stream(stream))
    }

    unsafe fn set_failure_mode(
        &self,
        stream: Option<RawStream>,
        mode: FailureMode,
    ) -> HalResult<()> {
        self.locked_call(aclrtSetStreamFailureMode, |state| state.set_failure_mode(stream, mode))
    }
}
