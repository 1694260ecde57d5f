//! Who the calling thread is, and what is kept for it.

use std::cell::Cell;
use std::collections::BTreeMap;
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

thread_local!(static IS_SIMULATING: Cell<bool> = const { Cell::new(false) });

/// Whether the calling thread is doing the work of a simulated NPU, and not that of the program or
/// of its callbacks. An allocator that counts the program's own allocations can ask.
pub fn is_simulating() -> bool {
    IS_SIMULATING.get()
}

/// Sets what [`is_simulating`] answers, until it is dropped.
pub(crate) struct Simulating(bool);

impl Simulating {
    pub fn set(is_simulating: bool) -> Self {
        Self(IS_SIMULATING.replace(is_simulating))
    }
}

impl Drop for Simulating {
    fn drop(&mut self) {
        IS_SIMULATING.set(self.0);
    }
}

/// A value for each thread. The system gives an ended thread's id to a later one, whose value then
/// takes the place of the old, so threads that come and go do not add up.
pub(crate) struct PerThread<T>(BTreeMap<u64, (ThreadKey, T)>);

impl<T> Default for PerThread<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> PerThread<T> {
    pub fn get(&self) -> Option<&T> {
        let (owner, value) = self.0.get(&subscriber_id())?;
        (*owner == ThreadKey::current()).then_some(value)
    }

    /// Returns what the calling thread had.
    pub fn replace(&mut self, value: Option<T>) -> Option<T> {
        let (id, caller) = (subscriber_id(), ThreadKey::current());
        let (owner, former) = match value {
            Some(value) => self.0.insert(id, (caller, value)),
            None => self.0.remove(&id),
        }?;
        (owner == caller).then_some(former)
    }

    /// This one concerns every thread.
    pub fn retain(&mut self, stays: impl Fn(&T) -> bool) {
        self.0.retain(|_, (_, value)| stays(value));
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
