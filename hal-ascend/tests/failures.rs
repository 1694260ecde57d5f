//! The count of failed tasks. It belongs to the process, so this test has one to itself.
#![cfg(feature = "std")]

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use aclguard_hal::{AclCode, Devices, RawStream, Streams};
use aclguard_hal_ascend::Ascend;
use fake_cann::Fake;

type FailTask = extern "C" fn(device: u32, code: u32);
type LastCall = extern "C" fn() -> *const c_char;

#[test]
fn the_exception_callback_counts_the_failures_of_each_device() {
    for (fake, registration, code) in [
        (Fake::Recent, c"aclrtExceptionInfoCallbackRegister()", AclCode::RT_MODEL_EXECUTE),
        (Fake::Old, c"aclrtSetExceptionInfoCallback()", AclCode::FAILURE),
    ] {
        let root = tempfile::tempdir().unwrap();
        let npu = Ascend::load_from(fake.install(root.path(), "libascendcl.so")).unwrap();
        let symbol = |name| npu.symbol(name).unwrap();
        // SAFETY: these are the functions' types, the library returns a C string, and it dereferences
        // no handle.
        unsafe {
            let fail_task = transmute::<NonNull<c_void>, FailTask>(symbol("fake_fail_task"));
            let last_call = transmute::<NonNull<c_void>, LastCall>(symbol("fake_last_call"));
            let count = |device| npu.task_failures(device, RawStream(NonZeroUsize::MIN)).unwrap();
            npu.set_device(1).unwrap();
            let before = [count(0), count(1)];
            assert_eq!(CStr::from_ptr(last_call()), registration);

            npu.device_count().unwrap();
            fail_task(1, 507011);
            let after = count(1);
            assert_eq!(
                (count(0), after.count, after.latest),
                (before[0], before[1].count + 1, code)
            );
            assert!(after.includes_other_streams);
            assert_eq!(CStr::from_ptr(last_call()), c"aclrtGetDeviceCount()");
        }
    }
}
