//! Initialisation, devices and contexts.

use core::ffi::CStr;

use crate::{HalResult, RawContext, Timeout, table, unsupported};

/// Where the application runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum RunMode {
    /// On the chip, as on a developer board: the CPU can address device memory.
    Device = table::known("ACL_DEVICE") as i32,
    /// On a separate host, with the card behind PCIe.
    #[default]
    Host = table::known("ACL_HOST") as i32,
}

/// Starting and stopping the runtime, and what it says of itself.
///
/// # Safety
///
/// [`run_mode`](Self::run_mode) may answer [`RunMode::Device`] only if the CPU can read and write
/// all device memory.
pub unsafe trait Lifecycle {
    /// `aclInit`, with the path of a JSON configuration.
    fn init(&self, config: Option<&CStr>) -> HalResult<()> {
        unsupported!(aclInit, config)
    }

    /// `aclFinalize`
    ///
    /// # Safety
    ///
    /// Nothing else in the process may still use the runtime.
    unsafe fn finalize(&self) -> HalResult<()> {
        unsupported!(aclFinalize)
    }

    /// `aclrtGetSocName`: the chip, such as `Ascend910B1`.
    fn soc_name(&self) -> HalResult<&str> {
        unsupported!(aclrtGetSocName)
    }

    /// `aclrtGetRunMode`
    fn run_mode(&self) -> HalResult<RunMode> {
        unsupported!(aclrtGetRunMode)
    }

    /// `aclrtGetVersion`: major, minor and patch number of the interface.
    fn version(&self) -> HalResult<[i32; 3]> {
        unsupported!(aclrtGetVersion)
    }

    /// `aclGetRecentErrMsg`: hands `read` the text of this thread's failures, if there is any, and
    /// clears it.
    fn take_error_message(&self, read: &mut dyn FnMut(&CStr)) -> HalResult<()> {
        unsupported!(aclGetRecentErrMsg, read)
    }
}

/// Devices and the calling thread's current context.
///
/// # Safety
///
/// Two live contexts never share a handle. A device's memory stays valid while the device is set
/// or has an explicit context. When [`synchronize_device`](Self::synchronize_device) succeeds, all
/// work queued before it on the current context's streams has ended.
pub unsafe trait Devices {
    /// `aclrtGetDeviceCount`
    fn device_count(&self) -> HalResult<u32> {
        unsupported!(aclrtGetDeviceCount)
    }

    /// `aclrtSetDevice`: counts one more user, and makes the device's default context current.
    fn set_device(&self, device: i32) -> HalResult<()> {
        unsupported!(aclrtSetDevice, device)
    }

    /// `aclrtResetDevice`: counts one user less. The last reset destroys the default context.
    ///
    /// # Safety
    ///
    /// After the last reset, nothing that was created on the device may be used.
    unsafe fn reset_device(&self, device: i32) -> HalResult<()> {
        unsupported!(aclrtResetDevice, device)
    }

    /// `aclrtGetDevice`: the device of the current context.
    fn current_device(&self) -> HalResult<i32> {
        unsupported!(aclrtGetDevice)
    }

    /// `aclrtSynchronizeDevice`, or `aclrtSynchronizeDeviceWithTimeout`: waits for the streams of
    /// the current context.
    fn synchronize_device(&self, timeout: Timeout) -> HalResult<()> {
        unsupported!(aclrtSynchronizeDevice, timeout)
    }

    /// `aclrtDeviceCanAccessPeer`
    fn can_access_peer(&self, device: i32, peer: i32) -> HalResult<bool> {
        unsupported!(aclrtDeviceCanAccessPeer, device, peer)
    }

    /// `aclrtDeviceEnablePeerAccess`: lets the current device reach the memory of `peer`.
    fn enable_peer_access(&self, peer: i32) -> HalResult<()> {
        unsupported!(aclrtDeviceEnablePeerAccess, peer)
    }

    /// `aclrtDeviceDisablePeerAccess`
    ///
    /// # Safety
    ///
    /// No queued work may still cross between the two devices.
    unsafe fn disable_peer_access(&self, peer: i32) -> HalResult<()> {
        unsupported!(aclrtDeviceDisablePeerAccess, peer)
    }

    /// `aclrtCreateContext`: the new context becomes current.
    fn create_context(&self, device: i32) -> HalResult<RawContext> {
        unsupported!(aclrtCreateContext, device)
    }

    /// `aclrtDestroyContext`: destroys its streams too, without waiting.
    ///
    /// # Safety
    ///
    /// `context` must be live, and neither it nor its streams may be used afterwards.
    unsafe fn destroy_context(&self, context: RawContext) -> HalResult<()> {
        unsupported!(aclrtDestroyContext, context)
    }

    /// `aclrtSetCurrentContext`
    ///
    /// # Safety
    ///
    /// `context` must be live.
    unsafe fn set_current_context(&self, context: RawContext) -> HalResult<()> {
        unsupported!(aclrtSetCurrentContext, context)
    }

    /// `aclrtGetCurrentContext`
    fn current_context(&self) -> HalResult<RawContext> {
        unsupported!(aclrtGetCurrentContext)
    }
}
