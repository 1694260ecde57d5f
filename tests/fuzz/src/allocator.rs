//! Makes `-malloc_limit_mb` work. libFuzzer learns of allocations from a sanitizer, and we use none.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

type OnAllocation = extern "C" fn(block: *const c_void, size: usize);

/// The limit is in whole mebibytes, so smaller blocks need no report.
const SMALLEST_REPORTED: usize = 1 << 20;

static ON_ALLOCATION: OnceLock<OnAllocation> = OnceLock::new();

/// libFuzzer calls this when it starts, if the program has it.
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_install_malloc_and_free_hooks(
    on_allocation: OnAllocation,
    _on_release: *const c_void,
) -> c_int {
    ON_ALLOCATION.set(on_allocation).is_ok().into()
}

/// Comes before the allocation, so that a size which the system would refuse is reported too.
fn report(size: usize) {
    if size >= SMALLEST_REPORTED
        && let Some(on_allocation) = ON_ALLOCATION.get()
    {
        on_allocation(std::ptr::null(), size);
    }
}

struct Reporting;

#[global_allocator]
static ALLOCATOR: Reporting = Reporting;

// SAFETY: Each method passes its arguments on to the system's allocator, which has the same contract.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        report(layout.size());
        // SAFETY: the caller keeps that contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        report(layout.size());
        // SAFETY: the caller keeps that contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        report(size);
        // SAFETY: the caller keeps that contract.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps that contract.
        unsafe { System.dealloc(block, layout) }
    }
}
