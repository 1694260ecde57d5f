//! What checking needs from its surroundings: a lock, a thread id and a hint to the cache.
//!
//! Without `std` the lock is the program's `critical-section`, and there is one thread as far as the
//! rules can tell.

#[cfg(feature = "std")]
mod imp {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::sync::{Mutex, PoisonError};

    pub struct Lock<T>(Mutex<T>);

    impl<T> Lock<T> {
        pub const fn new(value: T) -> Self {
            Self(Mutex::new(value))
        }

        #[inline(always)]
        pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
            work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
        }
    }

    #[inline]
    pub fn thread() -> u64 {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        std::thread_local!(static ID: u64 = NEXT.fetch_add(1, Ordering::Relaxed) as u64);
        ID.with(|id| *id)
    }

    pub fn let_others_run() {
        std::thread::sleep(core::time::Duration::from_micros(200));
    }
}

#[cfg(not(feature = "std"))]
mod imp {
    use core::cell::RefCell;

    pub struct Lock<T>(critical_section::Mutex<RefCell<T>>);

    impl<T> Lock<T> {
        pub const fn new(value: T) -> Self {
            Self(critical_section::Mutex::new(RefCell::new(value)))
        }

        #[inline]
        pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
            critical_section::with(|section| work(&mut self.0.borrow_ref_mut(section)))
        }
    }

    pub fn thread() -> u64 {
        1
    }

    pub fn let_others_run() {
        core::hint::spin_loop();
    }
}

/// Starts to fetch the cache lines at both ends of a value, on the machines where that was measured.
#[inline(always)]
pub(crate) fn prefetch<T>(_value: &T) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse", not(miri)))]
    for offset in [0, size_of::<T>().saturating_sub(1)] {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let byte = core::ptr::from_ref(_value).cast::<i8>().wrapping_add(offset);
        // SAFETY: the target has SSE, and this is only a hint.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(byte) };
    }
}

pub(crate) use imp::{Lock, let_others_run, thread};
