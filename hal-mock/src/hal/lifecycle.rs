use std::ffi::CStr;
use std::mem;

use aclguard_hal::table::Function::*;
use aclguard_hal::{AclCode, HalResult, Lifecycle, RunMode};

use crate::MockNpu;
use crate::device::Phase;
use crate::failure::fail;

/// The interface version of CANN 9.1.
const VERSION: [i32; 3] = [1, 17, 0];

// SAFETY: device memory is ordinary heap memory, which the CPU can use in either run mode.
unsafe impl Lifecycle for MockNpu {
    fn init(&self, _config: Option<&CStr>) -> HalResult<()> {
        self.locked_call(aclInit, |state| {
            match mem::replace(&mut state.phase, Phase::Initialized) {
                Phase::Fresh | Phase::Finalized => Ok(()),
                Phase::Initialized => fail(AclCode::REPEAT_INITIALIZE, "already initialized"),
            }
        })
    }

    unsafe fn finalize(&self) -> HalResult<()> {
        self.locked_call(aclFinalize, |state| {
            match mem::replace(&mut state.phase, Phase::Finalized) {
                Phase::Fresh | Phase::Initialized => Ok(()),
                Phase::Finalized => fail(AclCode::REPEAT_FINALIZE, "already finalized"),
            }
        })
    }

    fn soc_name(&self) -> HalResult<&str> {
        self.call(aclrtGetSocName, |_| Ok(self.shared.settings.soc_name.as_str()))
    }

    fn run_mode(&self) -> HalResult<RunMode> {
        self.call(aclrtGetRunMode, |shared| Ok(shared.settings.run_mode))
    }

    fn version(&self) -> HalResult<[i32; 3]> {
        self.call(aclrtGetVersion, |_| Ok(VERSION))
    }

    fn take_error_message(&self, read: &mut dyn FnMut(&CStr)) -> HalResult<()> {
        if let Some(text) =
            self.locked_call(aclGetRecentErrMsg, |state| Ok(state.take_messages()))?
        {
            read(&text);
        }
        Ok(())
    }
}
