use aclguard_hal::Devices;
use aclguard_hal::table::Function::*;

use super::wait_function;
use crate::prelude::*;

// SAFETY: handles come from a counter, a device's memory is released only with its last context, and
// the wait covers the last task of each of the context's streams.
unsafe impl Devices for MockNpu {
    fn device_count(&self) -> HalResult<u32> {
        self.call(aclrtGetDeviceCount, |shared| Ok(shared.settings.device_count))
    }

    fn set_device(&self, device: i32) -> HalResult<()> {
        self.locked_call(aclrtSetDevice, |state| state.set_device(device))
    }

    unsafe fn reset_device(&self, device: i32) -> HalResult<()> {
        self.locked_call(aclrtResetDevice, |state| state.reset_device(device))
    }

    fn current_device(&self) -> HalResult<i32> {
        self.locked_call(aclrtGetDevice, |state| state.current_device())
    }

    fn synchronize_device(&self, timeout: Timeout) -> HalResult<()> {
        let function =
            wait_function(timeout, aclrtSynchronizeDevice, aclrtSynchronizeDeviceWithTimeout);
        self.call(function, |shared| {
            shared.synchronize_device(Limit::new(timeout, AclCode::RT_STREAM_SYNC_TIMEOUT)?)
        })
    }

    fn can_access_peer(&self, device: i32, peer: i32) -> HalResult<bool> {
        self.locked_call(aclrtDeviceCanAccessPeer, |state| {
            state.check_peers(device, peer).map(|()| true)
        })
    }

    fn enable_peer_access(&self, peer: i32) -> HalResult<()> {
        self.locked_call(aclrtDeviceEnablePeerAccess, |state| state.set_peer_access(peer, true))
    }

    unsafe fn disable_peer_access(&self, peer: i32) -> HalResult<()> {
        self.locked_call(aclrtDeviceDisablePeerAccess, |state| state.set_peer_access(peer, false))
    }

    fn create_context(&self, device: i32) -> HalResult<RawContext> {
        self.locked_call(aclrtCreateContext, |state| state.create_context(device))
    }

    unsafe fn destroy_context(&self, context: RawContext) -> HalResult<()> {
        self.locked_call(aclrtDestroyContext, |state| state.destroy_context(context))
    }

    unsafe fn set_current_context(&self, context: RawContext) -> HalResult<()> {
        self.locked_call(aclrtSetCurrentContext, |state| state.set_current_context(context))
    }

    fn current_context(&self) -> HalResult<RawContext> {
        self.locked_call(aclrtGetCurrentContext, |state| Ok(state.current_context()?.0))
    }
}
