//! Who the calling thread is.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

/// Names a thread, and is never reused. Unlike `std::thread::current` it can be had while the
/// thread is being torn down, which is when handles in thread-locals are released.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ThreadKey(u64);

impl ThreadKey {
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        thread_local!(static KEY: Cell<u64> = const { Cell::new(0) });

        if KEY.get() == 0 {
            KEY.set(NEXT.fetch_add(1, Ordering::Relaxed));
        }
        Self(KEY.get())
    }
}

/// The id under which the calling thread serves callbacks. C programs subscribe a `pthread_t`
/// without asking the runtime, so the mock has to use the same number.
#[cfg(unix)]
pub(crate) fn subscriber_id() -> u64 {
    // SAFETY: `pthread_self` has no precondition, and `pthread_t` is as wide as a pointer.
    unsafe extern "C" {
        safe fn pthread_self() -> usize;
    }
    pthread_self() as u64
}

#[cfg(not(unix))]
pub(crate) fn subscriber_id() -> u64 {
    ThreadKey::current().0
}
