//! Devices, streams and graphs come and go here, and the program's callbacks hear of it.
//!
//! A callback of a device or a stream runs in the middle of a call, so its own calls are not judged.

use std::mem::transmute;
use std::num::NonZeroUsize;

use aclguard_hal::{AclCode, Devices, Graphs, RawGraph, RawStream, StreamFlags, Streams};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::{Handle, Observer, Subject};

use super::words::{Out, constant};
use super::{Refusal, Result, handlers};
use crate::threads::Inside;

#[derive(Clone, Copy, Default)]
struct StreamConfig {
    priority: u32,
    flags: u32,
}

fn observer(function: Option<NonZeroUsize>, data: usize) -> Option<Observer> {
    function.map(|function| Observer { function, data })
}

/// Calls each observer of devices or of streams, whose two types pass their words alike.
fn tell(npu: &MockNpu, subject: Subject, object: usize, state: i64) {
    type Callback = unsafe extern "C" fn(usize, i32, usize);
    for Observer { function, data } in npu.observers(subject) {
        // SAFETY: the program registered this function for this subject.
        unsafe { transmute::<NonZeroUsize, Callback>(function)(object, state as i32, data) };
    }
}

/// `before` is the state that observers hear of first, if the change opens or closes the device.
fn change_device(
    npu: &MockNpu,
    device: i32,
    before: Option<i64>,
    change: impl FnOnce() -> Result,
) -> Result {
    npu.check_device(device)?;
    let tell = |step| {
        before.into_iter().for_each(|it| tell(npu, Subject::Devices, device as usize, it + step))
    };
    tell(0);
    change().map(|()| tell(1))
}

fn tell_of_abort(npu: &MockNpu, device: i32, stage: i64, timeout: u32) -> Result {
    type Callback = unsafe extern "C" fn(i32, i32, u32, usize) -> i32;
    npu.observers(Subject::Aborts).into_iter().try_for_each(|Observer { function, data }| {
        // SAFETY: the program registered this function for aborts.
        match unsafe {
            transmute::<NonZeroUsize, Callback>(function)(device, stage as i32, timeout, data)
        } {
            0 => Ok(()),
            _ => Err(Refusal::new(AclCode::RT_INTERNAL_ERROR, "a callback for aborts has failed")),
        }
    })
}

fn create_stream(
    npu: &MockNpu,
    StreamConfig { priority, flags }: StreamConfig,
) -> Result<RawStream> {
    let stream = npu.create_stream(priority, StreamFlags(flags))?;
    tell(npu, Subject::Streams, stream.0.get(), constant!(ACL_RT_STREAM_STATE_CREATE_POST));
    Ok(stream)
}

fn tell_of_destruction(npu: &MockNpu, stream: RawStream) {
    if npu.stream_id(Some(stream)).is_ok() {
        tell(npu, Subject::Streams, stream.0.get(), constant!(ACL_RT_STREAM_STATE_DESTROY_PRE));
    }
}

const SET: i64 = constant!(ACL_RT_DEVICE_STATE_SET_PRE);
const RESET: i64 = constant!(ACL_RT_DEVICE_STATE_RESET_PRE);

handlers! {
    |npu|
    aclrtRegDeviceStateCallback(name: String, function: Option<NonZeroUsize>, data: usize) =>
        _ = npu.observe(Subject::Devices, name, observer(function, data))?;
    aclrtRegStreamStateCallback(name: String, function: Option<NonZeroUsize>, data: usize) =>
        _ = npu.observe(Subject::Streams, name, observer(function, data))?;
    aclrtSetDeviceTaskAbortCallback(name: String, function: Option<NonZeroUsize>, data: usize) =>
        _ = npu.observe(Subject::Aborts, name, observer(function, data))?;
    aclmdlRIDestroyRegisterCallback(graph: RawGraph, function: NonZeroUsize, data: usize) =>
        _ = npu.observe(Subject::Graph(graph), format!("{function:#x}"), Some(Observer { function, data }))?;
    aclmdlRIDestroyUnregisterCallback(graph: RawGraph, function: NonZeroUsize) => {
        if !npu.observe(Subject::Graph(graph), format!("{function:#x}"), None)? {
            return Err(Refusal::new(AclCode::RT_PARAM_INVALID, "that callback is not registered"));
        }
    };

    aclrtSetDevice(device: i32) =>
        change_device(npu, device, (npu.device_users(device) == 0).then_some(SET), || Ok(npu.set_device(device)?))?;
    aclrtResetDevice(device: i32) =>
        change_device(npu, device, (npu.device_users(device) == 1).then_some(RESET), || Ok(npu.reset_device(device)?))?;
    aclrtResetDeviceForce(device: i32) =>
        change_device(npu, device, (npu.device_users(device) > 0).then_some(RESET), || Ok(npu.reset_device_force(device)?))?;
    aclrtDeviceTaskAbort(device: i32, timeout: u32) => {
        tell_of_abort(npu, device, constant!(ACL_RT_DEVICE_TASK_ABORT_PRE), timeout)?;
        npu.abort_device(device)?;
        tell_of_abort(npu, device, constant!(ACL_RT_DEVICE_TASK_ABORT_POST), timeout)?
    };

    aclrtCreateStream(stream: Out<u64>) => stream.give(create_stream(npu, StreamConfig::default())?);
    aclrtCreateStreamWithConfig(stream: Out<u64>, priority: u32, flags: u32) =>
        stream.give(create_stream(npu, StreamConfig { priority, flags })?);
    aclrtCreateStreamV2(stream: Out<u64>, config: Option<Handle<StreamConfig>>) => {
        let config = config.map(|config| npu.descriptor(config, |it| *it)).transpose()?;
        stream.give(create_stream(npu, config.unwrap_or_default())?)
    };
    aclrtCreateStreamConfigHandle() => npu.create_descriptor(StreamConfig::default())?;
    aclrtDestroyStreamConfigHandle(config: Handle<StreamConfig>) => npu.destroy_descriptor(Some(config))?;
    // A stream needs no work memory here.
    aclrtSetStreamConfigOpt(config: Handle<StreamConfig>, option: i64, value: Out<u32>) => {
        let value = value.get();
        npu.descriptor(config, |it| match option {
            _ if option == constant!(ACL_RT_STREAM_FLAG) => it.flags = value,
            _ if option == constant!(ACL_RT_STREAM_PRIORITY) => it.priority = value,
            _ => {}
        })?
    };
    aclrtDestroyStream(stream: RawStream) => {
        tell_of_destruction(npu, stream);
        npu.patiently(|| npu.destroy_stream(stream))?
    };
    aclrtDestroyStreamForce(stream: RawStream) => {
        tell_of_destruction(npu, stream);
        npu.destroy_stream_force(stream)?
    };

    aclmdlRIDestroy(graph: RawGraph) => {
        npu.destroy_graph(graph)?;
        for Observer { function, data } in npu.observers(Subject::Graph(graph)) {
            let _inside = Inside::set(false);
            transmute::<NonZeroUsize, unsafe extern "C" fn(usize)>(function)(data);
        }
    };
}
