//! Measures the stack, which `cortex-m-rt` paints before `main`.

use core::ptr;

use cortex_m_rt::STACK_PAINT_VALUE;

unsafe extern "C" {
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The bytes from the top of the stack down to the deepest word that has been written.
pub fn peak() -> usize {
    let (bottom, top) = ((&raw const _stack_end).addr(), (&raw const _stack_start).addr());
    let is_painted = |address: &usize| {
        // SAFETY: it is an aligned word of RAM that was written at reset, and the search ends at
        // the first word that a frame has used.
        unsafe {
            ptr::with_exposed_provenance::<u32>(*address).read_volatile() == STACK_PAINT_VALUE
        }
    };
    (bottom..top).step_by(size_of::<u32>()).skip_while(is_painted).count() * size_of::<u32>()
}
