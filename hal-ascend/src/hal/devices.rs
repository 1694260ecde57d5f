use aclguard_hal::{Devices, HalResult, RawContext, Timeout};

use super::{non_null, output};
use crate::Ascend;

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Devices for Ascend {
    fn device_count(&self) -> HalResult<u32> {
        // SAFETY: the output is a live variable.
        output(0, |count| unsafe { self.functions.aclrtGetDeviceCount(count) })
    }

    fn set_device(&self, device: i32) -> HalResult<()> {
        super::failures::forget_registration();
        // SAFETY: the runtime checks the id.
        unsafe { self.functions.aclrtSetDevice(device) }
    }

    unsafe fn reset_device(&self, device: i32) -> HalResult<()> {
        // SAFETY: the caller has finished with what the reset destroys.
        unsafe { self.functions.aclrtResetDevice(device) }
    }

    fn current_device(&self) -> HalResult<i32> {
        // SAFETY: the output is a live variable.
        output(-1, |device| unsafe { self.functions.aclrtGetDevice(device) })
    }

    fn synchronize_device(&self, timeout: Timeout) -> HalResult<()> {
        // SAFETY: the runtime checks the timeout and the current context.
        unsafe {
            match timeout {
                Timeout::Never => self.functions.aclrtSynchronizeDevice(),
                Timeout::Millis(limit) => self.functions.aclrtSynchronizeDeviceWithTimeout(limit),
            }
        }
    }

    fn can_access_peer(&self, device: i32, peer: i32) -> HalResult<bool> {
        // SAFETY: the output is a live variable, and the runtime checks the ids.
        output(0, |can| unsafe { self.functions.aclrtDeviceCanAccessPeer(can, device, peer) })
            .map(|can| can != 0)
    }

    fn enable_peer_access(&self, peer: i32) -> HalResult<()> {
        const RESERVED_FLAGS: u32 = 0;
        // SAFETY: the runtime checks the id.
        unsafe { self.functions.aclrtDeviceEnablePeerAccess(peer, RESERVED_FLAGS) }
    }

    unsafe fn disable_peer_access(&self, peer: i32) -> HalResult<()> {
        // SAFETY: the caller has no work between the two devices.
        unsafe { self.functions.aclrtDeviceDisablePeerAccess(peer) }
    }

    fn create_context(&self, device: i32) -> HalResult<RawContext> {
        // SAFETY: the output is a live variable, and the runtime checks the id.
        non_null(RawContext::from_ptr, |context| unsafe {
            self.functions.aclrtCreateContext(context, device)
        })
    }

    unsafe fn destroy_context(&self, context: RawContext) -> HalResult<()> {
        // SAFETY: the caller gives up a live context.
        unsafe { self.functions.aclrtDestroyContext(context.as_ptr()) }
    }

    unsafe fn set_current_context(&self, context: RawContext) -> HalResult<()> {
        // SAFETY: the caller's context is live.
        unsafe { self.functions.aclrtSetCurrentContext(context.as_ptr()) }
    }

    fn current_context(&self) -> HalResult<RawContext> {
        // SAFETY: the output is a live variable.
        non_null(RawContext::from_ptr, |context| unsafe {
            self.functions.aclrtGetCurrentContext(context)
        })
    }
}
