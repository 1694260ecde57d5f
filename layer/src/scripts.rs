//! What the Python package tells the layer, since a return address says nothing of a script. These
//! exports serve that package alone, and both are of one release.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

use aclguard_layer_protocol::Spot;

use crate::process::{self, Process};
use crate::threads::{self, Inside};

/// Marks a call's origin as the address of a `Spot`, and not of code.
pub const DESCRIBED: u64 = 1 << 63;

thread_local! {
    /// The origin of this thread's next call, or 0.
    static NEXT_ORIGIN: Cell<u64> = const { Cell::new(0) };
}

#[inline]
pub fn take_origin() -> Option<u64> {
    Some(NEXT_ORIGIN.take()).filter(|&origin| origin != 0)
}

/// # Safety
///
/// `address` must be an origin from `aclguard_describe_caller`, without its mark.
pub unsafe fn spot_at(address: usize) -> Spot {
    // SAFETY: it is a leaked box, which a forked child has too.
    unsafe { (*(address as *const Spot)).clone() }
}

/// Makes an origin, which lasts for ever.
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
    Box::into_raw(Box::new(Spot { file, line, function: Some(function), callee })) as u64
        | DESCRIBED
}

/// Sets the origin of this thread's next call, and returns the one that was waiting.
#[unsafe(no_mangle)]
unsafe extern "C" fn aclguard_swap_caller(origin: u64) -> u64 {
    NEXT_ORIGIN.replace(origin)
}

/// The CPU is about to read these bytes. Returns whether they can be read without a fault.
#[unsafe(no_mangle)]
extern "C" fn aclguard_cpu_reads(origin: u64, address: u64, size: u64) -> bool {
    let _inside = Inside(threads::set_inside(true));
    let read = || {
        let process = Process::get();
        process.watch(|watcher| watcher.note_cpu_read(process, origin, address, size));
        let allocation = process.simulator.as_ref()?.npu.allocation_at(address as usize)?;
        let end = (allocation.start + allocation.size) as u64;
        let is_mapped =
            allocation.device.is_none() || process::run().settings.mock.as_ref()?.runs_on_device;
        Some(is_mapped && !allocation.is_freed && size <= end.saturating_sub(address))
    };
    std::panic::catch_unwind(read).is_ok_and(|is_readable| is_readable.unwrap_or(true))
}
