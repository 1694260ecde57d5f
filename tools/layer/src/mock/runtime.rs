//! Devices, contexts, streams, events, notifies and callbacks.

use std::ffi::c_void;
use std::num::NonZeroUsize;

use aclguard_hal::{
    CallbackFn, Callbacks, Devices, EventFlags, EventKind, Events, FailureMode, RawContext,
    RawEvent, RawNotify, Streams, Timeout,
};
use aclguard_hal_mock::c_interface::{FailedTask, id_of};

use super::handlers;
use super::words::{Out, Stream, constant};

fn status(is_complete: bool, complete: i64, not_ready: i64) -> i32 {
    (if is_complete { complete } else { not_ready }) as i32
}

handlers! {
    |npu|
    aclrtGetDeviceCount(count: Out<u32>) => count.set(npu.device_count()?);
    aclrtGetDevice(device: Out<i32>) => device.set(npu.current_device()?);
    aclrtSynchronizeDevice() => npu.patiently(|| npu.synchronize_device(Timeout::Never))?;
    aclrtSynchronizeDeviceWithTimeout(timeout: Timeout) => npu.synchronize_device(timeout)?;
    aclrtDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) =>
        can.set(npu.can_access_peer(device, peer)?.into());
    aclrtDeviceEnablePeerAccess(peer: i32) => npu.enable_peer_access(peer)?;
    aclrtDeviceDisablePeerAccess(peer: i32) => npu.disable_peer_access(peer)?;
    aclrtCreateContext(context: Out<u64>, device: i32) => context.give(npu.create_context(device)?);
    aclrtDestroyContext(context: RawContext) => npu.destroy_context(context)?;
    aclrtSetCurrentContext(context: RawContext) => npu.set_current_context(context)?;
    aclrtGetCurrentContext(context: Out<u64>) => context.give(npu.current_context()?);

    aclrtCtxGetCurrentDefaultStream(stream: Out<u64>) => stream.give(npu.default_stream()?);
    aclrtSynchronizeStream(stream: Stream) =>
        npu.patiently(|| npu.synchronize_stream(stream, Timeout::Never))?;
    aclrtSynchronizeStreamWithTimeout(stream: Stream, timeout: Timeout) =>
        npu.synchronize_stream(stream, timeout)?;
    aclrtStreamQuery(stream: Stream, out: Out<i32>) => out.set(status(
        npu.query_stream(stream)?,
        constant!(ACL_STREAM_STATUS_COMPLETE),
        constant!(ACL_STREAM_STATUS_NOT_READY),
    ));
    aclrtStreamAbort | aclrtStreamStop(stream: Stream) => npu.abort_stream(stream)?;
    aclrtSetStreamFailureMode(stream: Stream, mode: u64) => {
        let stops = mode == FailureMode::Stop as u64;
        npu.set_failure_mode(stream, if stops { FailureMode::Stop } else { FailureMode::Continue })?
    };

    aclrtCreateEvent(event: Out<u64>) => event.give(npu.create_event(EventKind::Plain)?);
    aclrtCreateEventWithFlag(event: Out<u64>, flags: u32) =>
        event.give(npu.create_event(EventKind::WithFlag(EventFlags(flags)))?);
    aclrtCreateEventExWithFlag(event: Out<u64>, flags: u32) =>
        event.give(npu.create_event(EventKind::Ex(EventFlags(flags)))?);
    aclrtGetEventId(event: RawEvent, id: Out<u32>) => id.set(id_of(event.0));
    aclrtDestroyEvent(event: RawEvent) => npu.destroy_event(event)?;
    aclrtRecordEvent(event: RawEvent, stream: Stream) => npu.record_event(event, stream)?;
    aclrtResetEvent(event: RawEvent, stream: Stream) => npu.reset_event(event, stream)?;
    aclrtStreamWaitEvent | aclrtStreamWaitEventWithTimeout(stream: Stream, event: RawEvent) =>
        npu.stream_wait_event(stream, event)?;
    aclrtSynchronizeEvent(event: RawEvent) =>
        npu.patiently(|| npu.synchronize_event(event, Timeout::Never))?;
    aclrtSynchronizeEventWithTimeout(event: RawEvent, timeout: Timeout) =>
        npu.synchronize_event(event, timeout)?;
    aclrtQueryEventStatus(event: RawEvent, out: Out<i32>) => out.set(status(
        npu.query_event(event)?,
        constant!(ACL_EVENT_RECORDED_STATUS_COMPLETE),
        constant!(ACL_EVENT_RECORDED_STATUS_NOT_READY),
    ));
    aclrtQueryEvent(event: RawEvent, out: Out<i32>) => out.set(status(
        npu.query_event(event)?,
        constant!(ACL_EVENT_STATUS_COMPLETE),
        constant!(ACL_EVENT_STATUS_NOT_READY),
    ));
    aclrtQueryEventWaitStatus(event: RawEvent, out: Out<i32>) => out.set(status(
        npu.query_event_waits(event)?,
        constant!(ACL_EVENT_WAIT_STATUS_COMPLETE),
        constant!(ACL_EVENT_WAIT_STATUS_NOT_READY),
    ));
    aclrtEventElapsedTime(millis: Out<f32>, start: RawEvent, end: RawEvent) =>
        millis.set(npu.elapsed_time(start, end)?);
    aclrtEventGetTimestamp(event: RawEvent, micros: Out<u64>) =>
        micros.set(npu.event_timestamp(event)?.as_micros() as u64);
    aclrtCreateNotify(notify: Out<u64>) => notify.give(npu.create_notify()?);
    aclrtDestroyNotify(notify: RawNotify) => npu.destroy_notify(notify)?;
    aclrtRecordNotify(notify: RawNotify, stream: Stream) => npu.record_notify(notify, stream)?;
    aclrtWaitAndResetNotify(notify: RawNotify, stream: Stream) => npu.wait_notify(notify, stream)?;
    aclrtValueWrite(address: usize, value: u64, _: u32, stream: Stream) =>
        npu.launch(stream, move |kernel| kernel.write(address, value))?;
    aclrtValueWait(address: usize, value: u64, flag: u32, stream: Stream) =>
        npu.wait_for_value(address, flag.into(), value, stream)?;

    aclrtSubscribeReport(thread: u64, stream: Stream) => npu.subscribe_report(thread, stream)?;
    aclrtUnSubscribeReport(thread: u64, stream: Stream) => npu.unsubscribe_report(thread, stream)?;
    aclrtProcessReport(timeout: Timeout) => npu.serve_callbacks(timeout)?;
    aclrtLaunchCallback(callback: CallbackFn, data: *mut c_void, block: i64, stream: Stream) =>
        npu.launch_callback(callback, data, block == constant!(ACL_CALLBACK_BLOCK), stream)?;
    aclrtLaunchHostFunc(stream: Stream, callback: CallbackFn, data: *mut c_void) =>
        npu.launch_host_func(callback, data, stream)?;

    aclrtSetExceptionInfoCallback(callback: Option<NonZeroUsize>) => npu.set_exception_callback(callback);
    aclrtExceptionInfoCallbackRegister(callback: NonZeroUsize) => npu.register_exception_callback(callback);
    aclrtExceptionInfoCallbackUnregister(callback: usize) => npu.unregister_exception_callback(callback);
    aclrtGetDeviceIdFromExceptionInfo(task: Out<FailedTask>) => task.get().device as u32;
    aclrtGetStreamIdFromExceptionInfo(task: Out<FailedTask>) => id_of(task.get().stream.0);
    aclrtGetTaskIdFromExceptionInfo(task: Out<FailedTask>) => task.get().task as u32;
    aclrtGetErrorCodeFromExceptionInfo(task: Out<FailedTask>) => task.get().code.0 as u32;
    aclrtGetThreadLastTaskId(task: Out<u32>) => task.set(npu.last_task() as u32);
}
