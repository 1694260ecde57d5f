//! The callers of the current function.

use std::ffi::{c_int, c_void};

const MOST_FRAMES: usize = 64;

unsafe extern "C" {
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> usize;
}

/// The return addresses of the calling thread, from `first` outwards.
pub fn frames_from(first: usize) -> Vec<usize> {
    unsafe extern "C" fn visit(frame: *mut c_void, frames: *mut c_void) -> c_int {
        // SAFETY: these are the unwinder's frame and the vector from below.
        let (address, frames) =
            unsafe { (_Unwind_GetIP(frame), &mut *frames.cast::<Vec<usize>>()) };
        frames.push(address);
        c_int::from(frames.len() == MOST_FRAMES)
    }
    let mut frames = Vec::<usize>::new();
    // SAFETY: `visit` takes the pointer for what it is.
    unsafe { _Unwind_Backtrace(visit, (&raw mut frames).cast()) };
    let callers = frames.into_iter().skip_while(|&address| address != first).skip(1);
    [first].into_iter().chain(callers).collect()
}
