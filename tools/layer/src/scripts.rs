//! What the Python package tells the layer, since a return address says nothing of a script. These
//! exports serve that package alone, and both are of one release.

use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::Mutex;

use aclguard_layer_judge::Event;
use aclguard_layer_judge::report::DESCRIBED;
use aclguard_layer_protocol::Spot;

use crate::judging::Told;
use crate::loader;
use crate::process::{self, Process, lock};
use crate::threads::{self, Inside};

struct Described(Spot, Told);

pub fn take_origin() -> Option<u64> {
    Some(threads::local().next_origin.take()).filter(|&origin| origin != 0)
}

/// Makes an origin, which lasts for ever.
pub fn describe(spot: Spot) -> u64 {
    Box::into_raw(Box::new(Described(spot, Told::default()))) as u64 | DESCRIBED
}

/// Tells the judge what an origin stands for, unless it is a return address.
pub fn introduce(process: &Process, origin: u64) {
    if origin & DESCRIBED != 0 {
        // SAFETY: only `describe` sets that mark, on a leaked box, which a forked child has too.
        let Described(spot, told) = unsafe { &*((origin & !DESCRIBED) as *const Described) };
        told.once(process, || Event::Line(origin, spot.clone()));
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aclguard_describe_caller(
    file: *const c_char,
    line: usize,
    function: *const c_char,
    callee: *const c_char,
) -> u64 {
    // SAFETY: the package passes three C strings.
    let [file, function, callee] = [file, function, callee]
        .map(|text| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    describe(Spot {
        file,
        line,
        function: Some(function),
        callee,
        is_packages: true,
        ..Spot::default()
    })
}

/// Sets the origin of this thread's next call, and returns the one that was waiting.
#[unsafe(no_mangle)]
unsafe extern "C" fn aclguard_swap_caller(origin: u64) -> u64 {
    threads::local().next_origin.replace(origin)
}

/// Gives the origin of the calling thread's current line, or 0.
type Locator = extern "C" fn() -> u64;
static LOCATOR: Mutex<Option<Locator>> = Mutex::new(None);

#[unsafe(no_mangle)]
extern "C" fn aclguard_set_locator(locator: Option<Locator>) {
    *lock(&LOCATOR) = locator;
}

/// The script's line that is running, for a load or a store that the package did not announce.
pub fn current_origin() -> Option<u64> {
    let locator = (*lock(&LOCATOR))?;
    let thread_state = loader::global(c"PyGILState_GetThisThreadState")?;
    // SAFETY: that is its signature, and it needs no lock.
    let is_pythons = unsafe { transmute::<usize, extern "C" fn() -> usize>(thread_state)() != 0 };
    // Any other thread may be a worker that the holder of the interpreter's lock is waiting for.
    is_pythons.then(|| locator()).filter(|&origin| origin & DESCRIBED != 0)
}

/// The CPU is about to read these bytes. Returns whether they can be read without a fault.
#[unsafe(no_mangle)]
extern "C" fn aclguard_cpu_reads(origin: u64, address: u64, size: u64) -> bool {
    let _inside = Inside::set(true);
    let read = || {
        let process = Process::get();
        introduce(process, origin);
        process.tell(Event::CpuRead { origin, address, size });
        let allocation = process.simulator.as_ref()?.npu.allocation_at(address as usize)?;
        let end = (allocation.start + allocation.size) as u64;
        let is_mapped =
            allocation.device.is_none() || process::run().settings.mock.as_ref()?.runs_on_device;
        Some(is_mapped && !allocation.is_freed && size <= end.saturating_sub(address))
    };
    std::panic::catch_unwind(read).is_ok_and(|is_readable| is_readable.unwrap_or(true))
}
