//! Counts failed tasks through the vendor's exception callback.
//!
//! The callback names a model's or a graph's own stream, not the one that it was run on. So the count
//! is kept for each device.

use core::ffi::c_void;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU32};
use core::{mem, ptr};

use aclguard_hal::{AclCode, HalError, HalResult, TaskFailures};

use crate::Ascend;

/// Devices beyond this many share their counts with others.
const DEVICES: usize = 64;

type Getter = unsafe extern "C" fn(*const c_void) -> u32;

static COUNTS: [AtomicU32; DEVICES] = [const { AtomicU32::new(0) }; DEVICES];
static CODES: [AtomicI32; DEVICES] = [const { AtomicI32::new(0) }; DEVICES];
static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
/// The callback gets no pointer of ours, so it finds the functions that read its argument here.
static GET_DEVICE: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());
static GET_CODE: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

unsafe extern "C" fn on_failure(info: *mut c_void) {
    let get = |getter: &AtomicPtr<()>| {
        // SAFETY: it is NULL or a `Getter`, and the runtime has passed a live description.
        unsafe {
            mem::transmute::<*mut (), Option<Getter>>(getter.load(Acquire)).map(|it| it(info))
        }
    };
    let code = get(&GET_CODE).filter(|&code| code != 0).map_or(AclCode::FAILURE.0, |it| it as i32);
    // A failure whose device is not known counts on all.
    let device = get(&GET_DEVICE).map(|device| device as usize % DEVICES);
    for slot in device.map_or(0..DEVICES, |device| device..device + 1) {
        CODES[slot].store(code, Relaxed);
        COUNTS[slot].fetch_add(1, Release);
    }
}

/// Has the next count register the callback again, in case a finalization has removed it.
pub(super) fn forget_registration() {
    IS_REGISTERED.store(false, Release);
}

impl Ascend {
    pub(super) fn failures_on(&self, device: i32) -> HalResult<TaskFailures> {
        if !IS_REGISTERED.load(Acquire) {
            self.register()?;
            IS_REGISTERED.store(true, Release);
        }
        let slot = device as usize % DEVICES;
        let count = COUNTS[slot].load(Acquire);
        let latest = AclCode(CODES[slot].load(Relaxed));
        Ok(TaskFailures { count, latest, includes_other_streams: true })
    }

    fn register(&self) -> HalResult<()> {
        let functions = &self.functions;
        let address = |getter: Option<Getter>| getter.map_or(ptr::null_mut(), |it| it as *mut ());
        GET_DEVICE.store(address(functions.aclrtGetDeviceIdFromExceptionInfo), Release);
        GET_CODE.store(address(functions.aclrtGetErrorCodeFromExceptionInfo), Release);
        // SAFETY: the callback may run on any thread at any time.
        unsafe {
            match functions.aclrtExceptionInfoCallbackRegister(on_failure) {
                // Earlier releases have room for one callback only, which this replaces.
                Err(HalError::Unsupported(_)) => {
                    functions.aclrtSetExceptionInfoCallback(on_failure)
                }
                result => result,
            }
        }
    }
}
