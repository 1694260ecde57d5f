//! The two things that checking needs from its surroundings: a lock and a thread id.

use core::marker::PhantomData;

/// Supplies the lock and the thread id.
///
/// # Safety
///
/// If the type is `Sync`, no two threads may be inside [`locked`](Self::locked) at once, and each
/// must see the writes of the one before.
pub unsafe trait Platform {
    /// Runs `work`, which is short and calls no driver, under the lock.
    fn locked<R>(&self, work: impl FnOnce() -> R) -> R;

    /// A number that tells the calling thread from all others.
    fn thread(&self) -> u64;
}

/// For a program with one thread: no lock at all.
#[derive(Debug, Default)]
pub struct SingleThread(PhantomData<*const ()>);

// SAFETY: the type is not `Sync`.
unsafe impl Platform for SingleThread {
    fn locked<R>(&self, work: impl FnOnce() -> R) -> R {
        work()
    }

    fn thread(&self) -> u64 {
        1
    }
}

/// For the threads of the standard library.
#[cfg(feature = "std")]
#[derive(Debug, Default)]
pub struct Threads(std::sync::Mutex<()>);

// SAFETY: the mutex excludes other threads and orders their writes.
#[cfg(feature = "std")]
unsafe impl Platform for Threads {
    fn locked<R>(&self, work: impl FnOnce() -> R) -> R {
        let _guard = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        work()
    }

    fn thread(&self) -> u64 {
        use core::sync::atomic::{AtomicUsize, Ordering};
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        std::thread_local!(static ID: u64 = NEXT.fetch_add(1, Ordering::Relaxed) as u64);
        ID.with(|id| *id)
    }
}
