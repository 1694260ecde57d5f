use std::ffi::CStr;

use aclguard_hal::Lifecycle;
use aclguard_hal::table::Function::{self, *};

use crate::device::Config;
use crate::prelude::*;
use crate::trace;

/// The interface version of CANN 9.1.
const VERSION: [i32; 3] = [1, 17, 0];

// SAFETY: device memory is ordinary heap memory, which the CPU can use in either run mode.
unsafe impl Lifecycle for MockNpu {
    fn init(&self, config: Option<&CStr>) -> HalResult<()> {
        self.call(aclInit, |shared| {
            let config = config.and_then(Config::read).unwrap_or_default();
            shared.with(|state| state.init(config))
        })
    }

    unsafe fn finalize(&self) -> HalResult<()> {
        self.release_references(aclFinalize, u64::MAX).map(drop)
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
        let text = self.locked_call(aclGetRecentErrMsg, |state| Ok(state.messages.take()))?;
        text.inspect(|text| read(text));
        Ok(())
    }
}

impl MockNpu {
    /// Gives back up to `count` references of `aclInit`, and returns how many are left.
    pub(crate) fn release_references(&self, function: Function, count: u64) -> HalResult<u64> {
        self.call(function, |shared| {
            let (left, collection) = shared.with(|state| state.finalize(count))?;
            trace::write(collection).map(|()| left)
        })
    }
}
