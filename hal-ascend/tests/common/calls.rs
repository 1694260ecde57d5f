//! Every method of `Hal`'s supertraits, with what the C library must see and what must come back.
//!
//! Handles, addresses and sizes exceed 32 bits, so that a narrowed type shows.

use std::ffi::c_void;
use std::num::NonZeroUsize;
use std::ptr::{NonNull, without_provenance_mut};

use aclguard_hal::Timeout::{Millis, Never};
use aclguard_hal::*;
use aclguard_hal_ascend::Ascend;

pub const fn raw(value: usize) -> NonZeroUsize {
    NonZeroUsize::new(value).unwrap()
}

const CONTEXT: RawContext = RawContext(raw(0xc000000001));
pub const STREAM: RawStream = RawStream(raw(0x5000000001));
pub const ON: Option<RawStream> = Some(STREAM);
pub const EVENT: RawEvent = RawEvent(raw(0xe000000001));
const LATER_EVENT: RawEvent = RawEvent(raw(0xe000000002));
const NOTIFY: RawNotify = RawNotify(raw(0xf000000001));
pub const DEVICE: *mut u8 = without_provenance_mut(0xd000000040);
const PINNED: *mut u8 = without_provenance_mut(0xa000000040);
pub const SIZE: usize = 0x100000005;

/// How often a callback was called with its data.
fn times_called(launch: impl FnOnce(CallbackFn, *mut c_void) -> HalResult<()>) -> HalResult<u32> {
    unsafe extern "C" fn count(calls: *mut c_void) {
        // SAFETY: the library calls back before the launch returns, while `calls` lives.
        unsafe { *calls.cast::<u32>() += 1 };
    }
    let mut calls = 0_u32;
    launch(count, (&raw mut calls).cast()).map(|()| calls)
}

/// The call, what arrives, and its result in `Debug` form.
pub type Call = (fn(&Ascend) -> HalResult<String>, &'static str, String);

macro_rules! calls {
    ($npu:ident: $($call:expr => $arrives:literal $(= $returns:expr)?;)*) => {
        vec![$((
            // SAFETY: the library dereferences no handle or address.
            |$npu| unsafe { $call }.map(|value| format!("{value:?}")),
            $arrives,
            format!("{:?}", ($($returns)?)),
        )),*]
    };
}
pub(crate) use calls;

#[allow(unused_unsafe, unused_parens)]
pub fn runtime_calls() -> Vec<Call> {
    calls! { npu:
        npu.init(None) => "aclInit(NULL)";
        npu.init(Some(c"acl.json")) => "aclInit(acl.json)";
        npu.finalize() => "aclFinalize()";
        npu.soc_name() => "aclrtGetSocName()" = "Ascend310P3";
        npu.run_mode() => "aclrtGetRunMode()" = RunMode::Host;
        npu.version() => "aclrtGetVersion()" = [1, 22, 333];

        npu.device_count() => "aclrtGetDeviceCount()" = 3;
        npu.set_device(-7) => "aclrtSetDevice(-7)";
        npu.reset_device(6) => "aclrtResetDevice(6)";
        npu.current_device() => "aclrtGetDevice()" = 2;
        npu.synchronize_device(Never) => "aclrtSynchronizeDevice()";
        npu.synchronize_device(Millis(250)) => "aclrtSynchronizeDeviceWithTimeout(250)";
        npu.can_access_peer(4, 5) => "aclrtDeviceCanAccessPeer(4, 5)" = true;
        npu.enable_peer_access(5) => "aclrtDeviceEnablePeerAccess(5, 0)";
        npu.disable_peer_access(5) => "aclrtDeviceDisablePeerAccess(5)";
        npu.create_context(4) => "aclrtCreateContext(4)" = CONTEXT;
        npu.destroy_context(CONTEXT) => "aclrtDestroyContext(0xc000000001)";
        npu.set_current_context(CONTEXT) => "aclrtSetCurrentContext(0xc000000001)";
        npu.current_context() => "aclrtGetCurrentContext()" = CONTEXT;

        npu.create_stream(0, StreamFlags(0)) => "aclrtCreateStream()" = STREAM;
        npu.create_stream(7, StreamFlags(0)) => "aclrtCreateStreamWithConfig(7, 0)" = STREAM;
        npu.create_stream(0, StreamFlags::FAST_SYNC) => "aclrtCreateStreamWithConfig(0, 0x2)" = STREAM;
        npu.destroy_stream(STREAM) => "aclrtDestroyStream(0x5000000001)";
        npu.destroy_stream_force(STREAM) => "aclrtDestroyStreamForce(0x5000000001)";
        npu.default_stream() => "aclrtCtxGetCurrentDefaultStream()" = STREAM;
        npu.synchronize_stream(None, Never) => "aclrtSynchronizeStream(0)";
        npu.synchronize_stream(ON, Never) => "aclrtSynchronizeStream(0x5000000001)";
        npu.synchronize_stream(ON, Millis(9)) => "aclrtSynchronizeStreamWithTimeout(0x5000000001, 9)";
        npu.query_stream(ON) => "aclrtStreamQuery(0x5000000001)" = false;
        npu.abort_stream(ON) => "aclrtStreamAbort(0x5000000001)";
        npu.set_failure_mode(ON, FailureMode::Stop) => "aclrtSetStreamFailureMode(0x5000000001, 1)";
        npu.set_failure_mode(None, FailureMode::Continue) => "aclrtSetStreamFailureMode(0, 0)";

        npu.create_event(EventKind::Plain) => "aclrtCreateEvent()" = EVENT;
        npu.create_event(EventKind::WithFlag(EventFlags::TIME_LINE)) => "aclrtCreateEventWithFlag(0x8)" = EVENT;
        npu.create_event(EventKind::Ex(EventFlags::SYNC)) => "aclrtCreateEventExWithFlag(0x1)" = EVENT;
        npu.destroy_event(EVENT) => "aclrtDestroyEvent(0xe000000001)";
        npu.record_event(EVENT, ON) => "aclrtRecordEvent(0xe000000001, 0x5000000001)";
        npu.reset_event(EVENT, ON) => "aclrtResetEvent(0xe000000001, 0x5000000001)";
        npu.stream_wait_event(ON, EVENT) => "aclrtStreamWaitEvent(0x5000000001, 0xe000000001)";
        npu.synchronize_event(EVENT, Never) => "aclrtSynchronizeEvent(0xe000000001)";
        npu.synchronize_event(EVENT, Millis(9)) => "aclrtSynchronizeEventWithTimeout(0xe000000001, 9)";
        npu.query_event(EVENT) => "aclrtQueryEventStatus(0xe000000001)" = true;
        npu.elapsed_time(EVENT, LATER_EVENT) => "aclrtEventElapsedTime(0xe000000001, 0xe000000002)" = 1.5;
        npu.create_notify() => "aclrtCreateNotify(0)" = NOTIFY;
        npu.destroy_notify(NOTIFY) => "aclrtDestroyNotify(0xf000000001)";
        npu.record_notify(NOTIFY, ON) => "aclrtRecordNotify(0xf000000001, 0x5000000001)";
        npu.wait_notify(NOTIFY, ON) => "aclrtWaitAndResetNotify(0xf000000001, 0x5000000001, 0)";

        npu.malloc(SIZE, AllocPolicy::NormalOnly) => "aclrtMalloc(0x100000005, 2)" = DEVICE;
        npu.free(NonNull::new(DEVICE).unwrap()) => "aclrtFree(0xd000000040)";
        npu.malloc_host(SIZE) => "aclrtMallocHost(0x100000005)" = PINNED;
        npu.free_host(NonNull::new(PINNED).unwrap()) => "aclrtFreeHost(0xa000000040)";
        npu.memory_info() => "aclrtGetMemInfo(1)" = MemoryInfo { free: 0x300000000, total: 0x800000000 };
        npu.memcpy(DEVICE, PINNED, SIZE, CopyKind::HostToDevice)
            => "aclrtMemcpy(0xd000000040, 0x100000005, 0xa000000040, 0x100000005, 1)";
        npu.memcpy_async(PINNED, DEVICE, SIZE, CopyKind::DeviceToHost, ON)
            => "aclrtMemcpyAsync(0xa000000040, 0x100000005, 0xd000000040, 0x100000005, 2, 0x5000000001)";
        npu.memset(DEVICE, 200, SIZE) => "aclrtMemset(0xd000000040, 0x100000005, 200, 0x100000005)";
        npu.memset_async(DEVICE, 200, SIZE, ON)
            => "aclrtMemsetAsync(0xd000000040, 0x100000005, 200, 0x100000005, 0x5000000001)";

        npu.subscribe_report(0x7f00000001, ON) => "aclrtSubscribeReport(0x7f00000001, 0x5000000001)";
        npu.unsubscribe_report(0x7f00000001, ON) => "aclrtUnSubscribeReport(0x7f00000001, 0x5000000001)";
        times_called(|callback, data| npu.launch_callback(callback, data, true, ON))
            => "aclrtLaunchCallback(1, 0x5000000001)" = 1;
        times_called(|callback, data| npu.launch_callback(callback, data, false, None))
            => "aclrtLaunchCallback(0, 0)" = 1;
        npu.process_report(Never) => "aclrtProcessReport(-1)";
        npu.process_report(Millis(9)) => "aclrtProcessReport(9)";
        times_called(|callback, data| npu.launch_host_func(callback, data, ON))
            => "aclrtLaunchHostFunc(0x5000000001)" = 1;
    }
}
