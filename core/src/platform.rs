//! What checking needs from its surroundings: a lock and a thread id.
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

pub(crate) use imp::{Lock, let_others_run, thread};
