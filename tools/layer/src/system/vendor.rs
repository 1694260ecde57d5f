//! Functions of CANN's graph engine, profiler and kernel loader that torch_npu binds when it is
//! loaded. They are not checked. A call goes to the library that has the function, if one is loaded.

use std::ffi::CStr;

use aclguard_hal::AclCode;

use crate::entry::guarded;
use crate::print::refuse_to_run;
use crate::process::Process;

/// What a call does if no library has the function.
#[derive(Clone, Copy)]
pub enum Absent {
    /// It tells the graph engine of something, and there is none to tell.
    Ignored,
    Fails,
    /// It has no way to fail, and its caller would use an object that was never made.
    Stops,
}

pub fn answer(name: &CStr, absent: Absent) -> u64 {
    let reason = || format!("{} is not supported by the simulated NPU", name.to_string_lossy());
    match absent {
        Absent::Ignored => 0,
        Absent::Fails => {
            guarded(|| Process::get().channel.note_once(reason()));
            AclCode::RT_FEATURE_NOT_SUPPORT.0 as u64
        }
        Absent::Stops => refuse_to_run(&reason()),
    }
}
