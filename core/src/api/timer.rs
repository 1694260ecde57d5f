//! One thread that wakes every future which is waiting to ask its backend again.

use core::task::Waker;
use core::time::Duration;
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::Instant;
use std::vec::Vec;

/// Room for this many waits is made at once, so that a service's steady state does not grow it.
const USUAL_WAITS: usize = 64;

static WAITING: Mutex<Vec<(Instant, Waker)>> = Mutex::new(Vec::new());
static ADDED: Condvar = Condvar::new();
static IS_RUNNING: LazyLock<bool> = LazyLock::new(|| {
    WAITING.lock().unwrap_or_else(PoisonError::into_inner).reserve(USUAL_WAITS);
    let (started, start) = std::sync::mpsc::sync_channel(0);
    let spawned = thread::Builder::new().name("aclguard-timer".into()).spawn(move || {
        _ = started.send(());
        drop(started);
        run()
    });
    spawned.is_ok() && start.recv().is_ok()
});

/// Starts the thread if it is not running, and returns whether it is.
pub(super) fn start() -> bool {
    // The thread lasts as long as the process, which Miri reports as an error in the program.
    !cfg!(miri) && *IS_RUNNING
}

/// The thread must have been started.
pub(super) fn wake_after(delay: Duration, waker: &Waker) {
    let entry = (Instant::now() + delay, waker.clone());
    WAITING.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
    ADDED.notify_one();
}

fn run() {
    loop {
        let mut waiting = WAITING.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(first) = (0..waiting.len()).min_by_key(|&index| waiting[index].0) else {
            drop(ADDED.wait(waiting));
            continue;
        };
        let time_left = waiting[first].0.saturating_duration_since(Instant::now());
        if time_left.is_zero() {
            let (_, waker) = waiting.swap_remove(first);
            // A waker may poll its future at once, or panic.
            drop(waiting);
            super::callbacks::contain_panic(|| waker.wake());
        } else {
            drop(ADDED.wait_timeout(waiting, time_left));
        }
    }
}
