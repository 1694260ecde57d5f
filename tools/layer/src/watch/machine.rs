//! The chip, the device count and the run mode, on which some rules depend.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use aclguard_checker::recording::needs_machine;
use aclguard_core::Chip;
use aclguard_hal::RunMode;
use aclguard_hal::table::Function;
use aclguard_layer_protocol::Machine;

use crate::callee::Callee;
use crate::entry::Invocation;
use crate::process::Process;

/// No id that a real machine accepts is beyond this many devices.
const MOST_DEVICES: u32 = 64;

#[derive(Clone, Copy)]
pub struct Facts {
    pub chip: Option<Chip>,
    pub devices: u32,
    pub run_mode: RunMode,
}

impl Default for Facts {
    fn default() -> Self {
        Self { chip: None, devices: MOST_DEVICES, run_mode: RunMode::Host }
    }
}

pub fn simulated(machine: &Machine) -> Facts {
    let run_mode = if machine.runs_on_device { RunMode::Device } else { RunMode::Host };
    Facts { chip: Chip::named(&machine.chip), devices: machine.devices, run_mode }
}

/// Whether this process has asked the vendor's runtime.
#[derive(Default)]
pub struct Asked(AtomicBool);

/// Asks the vendor's runtime before the first call that needs the answer, and no sooner: the
/// program may yet set the variables that the runtime reads when it starts.
#[inline]
pub fn ask_once(process: &Process, call: &Invocation) {
    if process.asked.0.load(Acquire) || !call.function().map_or(call.takes_stream(), needs_machine)
    {
        return;
    }
    // Without the lock, since this may call the loader. Threads that race get the same answer.
    let facts = process.watch(|_| ()).map(|()| ask(process)).unwrap_or_default();
    process.watch(|watcher| {
        if !std::mem::replace(&mut watcher.knows_machine, true) {
            watcher.validator.configure(facts.chip, facts.devices, facts.run_mode);
            watcher.runs_on_device = facts.run_mode == RunMode::Device;
            watcher.trace.iter_mut().for_each(|trace| trace.describe(facts));
        }
    });
    process.asked.0.store(true, Release);
}

/// None of the three opens a device.
fn ask(process: &Process) -> Facts {
    let find = |function: Function| process.modules.vendor_function(Callee::of(function as u32)?.0);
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
        Chip::named(name.to_str().ok()?)
    });
    let runs_on_device = number(Function::aclrtGetRunMode) == Some(RunMode::Device as u32);
    Facts {
        chip,
        devices: number(Function::aclrtGetDeviceCount).unwrap_or(MOST_DEVICES).min(MOST_DEVICES),
        run_mode: if runs_on_device { RunMode::Device } else { RunMode::Host },
    }
}
