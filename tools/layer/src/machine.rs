//! Asks the vendor's runtime for the chip, the device count and the run mode.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use aclguard_checker::recording::needs_machine;
use aclguard_hal::RunMode;
use aclguard_hal::table::Function;
use aclguard_layer_judge::{Event, Facts, Invocation};

use crate::callee::Callee;
use crate::process::Process;

/// Whether this process has asked the vendor's runtime.
#[derive(Default)]
pub struct Asked(AtomicBool);

/// Asks the vendor's runtime before the first call that needs the answer, and no sooner: the
/// program may yet set the variables that the runtime reads when it starts.
pub fn ask_once(process: &Process, call: &Invocation) {
    if process.asked.0.load(Acquire) || !call.function().map_or(call.takes_stream(), needs_machine)
    {
        return;
    }
    if process.is_checked() {
        process.tell(Event::Machine(ask(process)));
    }
    process.asked.0.store(true, Release);
}

/// None of the three opens a device.
fn ask(process: &Process) -> Facts {
    let find =
        |function: Function| process.modules.vendor_function(Callee::export(function as u32)?);
    let number = |function| {
        let mut number = 0;
        // SAFETY: both functions that this is used for store four bytes, and return a code.
        let code = unsafe {
            transmute::<usize, unsafe extern "C" fn(*mut u32) -> c_int>(find(function)?)(
                &mut number,
            )
        };
        (code == 0).then_some(number)
    };
    let chip = find(Function::aclrtGetSocName).and_then(|function| {
        // SAFETY: it takes nothing, and returns NULL or a C string.
        let name = unsafe {
            let name = transmute::<usize, unsafe extern "C" fn() -> *const c_char>(function)();
            (!name.is_null()).then(|| CStr::from_ptr(name))?
        };
        name.to_str().ok()
    });
    let (most, on_device) = (Facts::MOST_DEVICES, RunMode::Device as u32);
    let runs_on_device = number(Function::aclrtGetRunMode) == Some(on_device);
    let devices = number(Function::aclrtGetDeviceCount).unwrap_or(most).min(most);
    Facts { chip_name: chip.unwrap_or_default().to_owned(), devices, runs_on_device }
}
