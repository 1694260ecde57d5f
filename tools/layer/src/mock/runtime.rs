//! Initialization, devices, contexts, streams, events, notifies and callbacks.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use aclguard_hal::{
    AclCode, CallbackFn, Callbacks, Devices, EventFlags, EventKind, Events, FailureMode, HalError,
    Lifecycle as _, RawContext, RawEvent, RawNotify, RawStream, StreamFlags, Streams, Timeout,
};

use super::words::{Out, Stream, constant};
use super::{Result, Simulator, handlers};
use crate::process::lock;

#[derive(Default)]
pub struct Lifecycle {
    /// Every `aclInit` takes one, even those that fail for being repeated.
    references: u64,
    /// The device that the configuration sets for a thread with no context.
    pub default_device: Option<i32>,
}

fn default_device(config: &CStr) -> Option<i32> {
    let path =
        Some(Path::new(OsStr::from_bytes(config.to_bytes()))).filter(|path| path.is_file())?;
    let bytes = std::fs::read(path).ok()?;
    let text = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
    let config: serde_json::Value = serde_json::from_slice(text).ok()?;
    config["defaultDevice"]["default_device"].as_str()?.parse().ok()
}

impl Simulator {
    fn init(&self, config: Option<&CStr>) -> Result {
        let mut lifecycle = lock(&self.lifecycle);
        let result = self.npu.init(config);
        match result {
            Ok(()) => {
                *lifecycle =
                    Lifecycle { references: 1, default_device: config.and_then(default_device) }
            }
            Err(HalError::Code(AclCode::REPEAT_INITIALIZE)) => lifecycle.references += 1,
            Err(_) => {}
        }
        Ok(result?)
    }

    /// Gives back one reference or all, and returns how many are left.
    fn finalize(&self, all: bool) -> Result<u64> {
        let mut lifecycle = lock(&self.lifecycle);
        if all || lifecycle.references <= 1 {
            *lifecycle = Lifecycle::default();
            // SAFETY: the NPU answers any later use of what this releases with a code.
            unsafe { self.npu.finalize() }?;
        }
        lifecycle.references = lifecycle.references.saturating_sub(1);
        Ok(lifecycle.references)
    }

    fn process_report(&self, timeout: Timeout) -> Result {
        loop {
            match self.npu.process_report(timeout) {
                // It is no fault of a serving thread that nothing falls due.
                Err(HalError::Code(AclCode::RT_REPORT_TIMEOUT)) if timeout == Timeout::Never => {}
                result => return Ok(result?),
            }
        }
    }
}

fn status(is_complete: bool, complete: i64, not_ready: i64) -> i32 {
    (if is_complete { complete } else { not_ready }) as i32
}

handlers! {
    |simulator, npu|
    aclInit(config: Option<&CStr>) => simulator.init(config)?;
    aclFinalize() => _ = simulator.finalize(true)?;
    aclFinalizeReference(count: Option<Out<u64>>) => {
        let left = simulator.finalize(false)?;
        count.into_iter().for_each(|count| count.set(left));
    };

    aclrtGetDeviceCount(count: Out<u32>) => count.set(npu.device_count()?);
    aclrtSetDevice(device: i32) => npu.set_device(device)?;
    aclrtResetDevice(device: i32) => simulator.after_teardown(npu.reset_device(device))?;
    aclrtResetDeviceForce(device: i32) => simulator.after_teardown(npu.reset_device_force(device))?;
    aclrtGetDevice(device: Out<i32>) => device.set(npu.current_device()?);
    aclrtSynchronizeDevice() => simulator.patiently(|| npu.synchronize_device(Timeout::Never))?;
    aclrtSynchronizeDeviceWithTimeout(timeout: Timeout) => npu.synchronize_device(timeout)?;
    aclrtDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) =>
        can.set(npu.can_access_peer(device, peer)?.into());
    aclrtDeviceEnablePeerAccess(peer: i32) => npu.enable_peer_access(peer)?;
    aclrtDeviceDisablePeerAccess(peer: i32) => npu.disable_peer_access(peer)?;
    aclrtCreateContext(context: Out<u64>, device: i32) => context.give(npu.create_context(device)?);
    aclrtDestroyContext(context: RawContext) => simulator.after_teardown(npu.destroy_context(context))?;
    aclrtSetCurrentContext(context: RawContext) => npu.set_current_context(context)?;
    aclrtGetCurrentContext(context: Out<u64>) => context.give(npu.current_context()?);

    aclrtCreateStream(stream: Out<u64>) => stream.give(npu.create_stream(0, StreamFlags(0))?);
    aclrtCreateStreamWithConfig(stream: Out<u64>, priority: u32, flags: u32) =>
        stream.give(npu.create_stream(priority, StreamFlags(flags))?);
    aclrtDestroyStream(stream: RawStream) => simulator.patiently(|| npu.destroy_stream(stream))?;
    aclrtDestroyStreamForce(stream: RawStream) => npu.destroy_stream_force(stream)?;
    aclrtCtxGetCurrentDefaultStream(stream: Out<u64>) => stream.give(npu.default_stream()?);
    aclrtSynchronizeStream(stream: Stream) =>
        simulator.patiently(|| npu.synchronize_stream(stream, Timeout::Never))?;
    aclrtSynchronizeStreamWithTimeout(stream: Stream, timeout: Timeout) =>
        npu.synchronize_stream(stream, timeout)?;
    aclrtStreamQuery(stream: Stream, out: Out<i32>) => out.set(status(
        npu.query_stream(stream)?,
        constant!(ACL_STREAM_STATUS_COMPLETE),
        constant!(ACL_STREAM_STATUS_NOT_READY),
    ));
    aclrtStreamAbort(stream: Stream) => npu.abort_stream(stream)?;
    aclrtSetStreamFailureMode(stream: Stream, mode: u64) => {
        let stops = mode == FailureMode::Stop as u64;
        npu.set_failure_mode(stream, if stops { FailureMode::Stop } else { FailureMode::Continue })?
    };

    aclrtCreateEvent(event: Out<u64>) => event.give(npu.create_event(EventKind::Plain)?);
    aclrtCreateEventWithFlag(event: Out<u64>, flags: u32) =>
        event.give(npu.create_event(EventKind::WithFlag(EventFlags(flags)))?);
    aclrtCreateEventExWithFlag(event: Out<u64>, flags: u32) =>
        event.give(npu.create_event(EventKind::Ex(EventFlags(flags)))?);
    aclrtDestroyEvent(event: RawEvent) => npu.destroy_event(event)?;
    aclrtRecordEvent(event: RawEvent, stream: Stream) => npu.record_event(event, stream)?;
    aclrtResetEvent(event: RawEvent, stream: Stream) => npu.reset_event(event, stream)?;
    aclrtStreamWaitEvent | aclrtStreamWaitEventWithTimeout(stream: Stream, event: RawEvent) =>
        npu.stream_wait_event(stream, event)?;
    aclrtSynchronizeEvent(event: RawEvent) =>
        simulator.patiently(|| npu.synchronize_event(event, Timeout::Never))?;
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

    aclrtSubscribeReport(thread: u64, stream: Stream) => npu.subscribe_report(thread, stream)?;
    aclrtUnSubscribeReport(thread: u64, stream: Stream) => npu.unsubscribe_report(thread, stream)?;
    aclrtProcessReport(timeout: Timeout) => simulator.process_report(timeout)?;
    aclrtLaunchCallback(callback: CallbackFn, data: *mut c_void, block: i64, stream: Stream) =>
        npu.launch_callback(callback, data, block == constant!(ACL_CALLBACK_BLOCK), stream)?;
    aclrtLaunchHostFunc(stream: Stream, callback: CallbackFn, data: *mut c_void) =>
        npu.launch_host_func(callback, data, stream)?;
}
