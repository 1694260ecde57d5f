use std::ffi::CStr;
use std::path::PathBuf;
use std::{fs, mem};

use aclguard_hal::table::Function::*;
use aclguard_hal::{AclCode, HalResult, Lifecycle, RunMode};
use serde_json::Value;

use crate::device::Phase;
use crate::failure::fail;
use crate::{MockNpu, files, trace};

/// The interface version of CANN 9.1.
const VERSION: [i32; 3] = [1, 17, 0];

// SAFETY: device memory is ordinary heap memory, which the CPU can use in either run mode.
unsafe impl Lifecycle for MockNpu {
    fn init(&self, config: Option<&CStr>) -> HalResult<()> {
        self.call(aclInit, |shared| {
            let collection = config.and_then(configured_collection);
            shared.with(|state| {
                if state.phase == Phase::Initialized {
                    return fail(AclCode::REPEAT_INITIALIZE, "already initialized");
                }
                if let Some((folder, with_markers)) = collection {
                    state.collect_until_finalize(folder, with_markers)?;
                }
                state.phase = Phase::Initialized;
                Ok(())
            })
        })
    }

    unsafe fn finalize(&self) -> HalResult<()> {
        self.call(aclFinalize, |shared| {
            trace::write(shared.with(|state| {
                match mem::replace(&mut state.phase, Phase::Finalized) {
                    Phase::Fresh | Phase::Initialized => Ok(state.finalize_with_runtime()),
                    Phase::Finalized => fail(AclCode::REPEAT_FINALIZE, "already finalized"),
                }
            })?)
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

/// The folder of the collection that the file of `aclInit` asks for, and whether it takes markers.
fn configured_collection(config: &CStr) -> Option<(PathBuf, bool)> {
    let path = Some(files::path(config)).filter(|path| path.is_file())?;
    let config: Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
    let profiler = &config["profiler"];
    let folder = files::absolute(profiler["output"].as_str().unwrap_or(".").into());
    (profiler["switch"] == "on").then(|| (folder, profiler["msproftx"] == "on"))
}
