//! Keeps our own work out of a sanitizer's reports.
//!
//! ThreadSanitizer sees our copies and frees, but not our locks. So it is told to ignore a thread
//! that is inside the layer, and that all calls are ordered, as the vendor's locks would tell it.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;
use std::sync::OnceLock;

use crate::loader;

type Annotate = unsafe extern "C" fn(*const c_char, c_int);
type Synchronize = unsafe extern "C" fn(*const u8);
type Switch = unsafe extern "C" fn();

struct Sanitizers {
    /// Each pair is for entering the layer, and for leaving it.
    ignore_accesses: Option<[Annotate; 2]>,
    order: Option<[Synchronize; 2]>,
    ignore_leaks: Option<[Switch; 2]>,
}

static SANITIZERS: OnceLock<Sanitizers> = OnceLock::new();

fn pair(first: &CStr, second: &CStr) -> Option<[usize; 2]> {
    Some([loader::global(first)?, loader::global(second)?])
}

/// Call it outside the layer, before the program has threads.
pub fn detect() {
    let accesses = pair(c"AnnotateIgnoreWritesBegin", c"AnnotateIgnoreWritesEnd");
    let order = pair(c"__tsan_release", c"__tsan_acquire");
    let leaks = pair(c"__lsan_disable", c"__lsan_enable");
    if order.or(leaks).is_some() {
        // SAFETY: these are the signatures that the sanitizers' public headers give.
        _ = SANITIZERS.set(unsafe {
            Sanitizers {
                ignore_accesses: order.and(accesses).map(|it| transmute::<_, [Annotate; 2]>(it)),
                order: order.map(|it| transmute::<_, [Synchronize; 2]>(it)),
                ignore_leaks: leaks.map(|it| transmute::<_, [Switch; 2]>(it)),
            }
        });
    }
}

/// The calling thread enters or leaves the layer.
#[inline]
pub fn note_crossing(enters: bool) {
    SANITIZERS.get().into_iter().for_each(|sanitizers| tell(sanitizers, enters));
}

#[cold]
fn tell(sanitizers: &Sanitizers, enters: bool) {
    static RUNTIME_LOCK: u8 = 0;
    let side = usize::from(!enters);
    // SAFETY: each takes any such arguments, and every entry is followed by one exit.
    unsafe {
        if let Some(ignore) = sanitizers.ignore_accesses {
            ignore[side](c"aclguard".as_ptr(), 0);
        }
        if let Some(order) = sanitizers.order {
            order[side](&RUNTIME_LOCK);
        }
        if let Some(ignore) = sanitizers.ignore_leaks {
            ignore[side]();
        }
    }
}
