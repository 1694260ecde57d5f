//! What the layer keeps for each of the program's threads.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;

thread_local! {
    // Neither has a destructor, so both work while a thread or the process is exiting.
    static NUMBER: Cell<u64> = const { Cell::new(0) };
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Says whether this thread is within a call that came through the layer, and returns what held before.
#[inline]
pub fn set_inside(is_inside: bool) -> bool {
    let was_inside = IS_INSIDE.replace(is_inside);
    if was_inside != is_inside {
        crate::sanitizers::note_crossing(is_inside);
    }
    was_inside
}

/// Restores that, also when unwinding.
pub struct Inside(pub bool);

impl Drop for Inside {
    fn drop(&mut self) {
        set_inside(self.0);
    }
}

/// Puts off the thread's cancellation for as long as it lives.
pub struct Uncancellable(c_int);

unsafe extern "C" {
    safe fn pthread_setcancelstate(state: c_int, former: &mut c_int) -> c_int;
}

impl Uncancellable {
    pub fn new() -> Self {
        const PTHREAD_CANCEL_DISABLE: c_int = 1;
        let mut former = 0;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut former);
        Self(former)
    }
}

impl Drop for Uncancellable {
    fn drop(&mut self) {
        pthread_setcancelstate(self.0, &mut 0);
    }
}

pub fn forget_after_fork() {
    NUMBER.set(0);
}

struct Known {
    number: u64,
    was_subscribed: bool,
}

/// Counts threads from 1. The system gives an ended thread's id to the next one, which must not
/// inherit its context. Subscriptions do go by that id, so a subscribed one keeps its number.
#[derive(Default)]
pub struct Numbers {
    by_id: HashMap<u64, Known>,
    last: u64,
}

impl Numbers {
    /// The calling thread's number. `on_end` is told of the thread that had its id before.
    #[inline]
    pub fn current(&mut self, on_end: impl FnMut(u64)) -> u64 {
        if NUMBER.get() == 0 {
            self.number_caller().into_iter().for_each(on_end);
        }
        NUMBER.get()
    }

    #[cold]
    fn number_caller(&mut self) -> Option<u64> {
        // SAFETY: it has no precondition.
        let id = unsafe { libc::pthread_self() };
        let is_new = self.by_id.get(&id).is_some_and(|known| !known.was_subscribed);
        let ended = is_new.then(|| self.by_id.remove(&id)).flatten();
        NUMBER.set(self.known(id).number);
        ended.map(|known| known.number)
    }

    /// The number of the thread that a subscription names.
    pub fn subscriber(&mut self, id: u64) -> u64 {
        let known = self.known(id);
        known.was_subscribed = true;
        known.number
    }

    fn known(&mut self, id: u64) -> &mut Known {
        self.by_id.entry(id).or_insert_with(|| {
            self.last += 1;
            Known { number: self.last, was_subscribed: false }
        })
    }
}

/// The threads that `start` spawns take none of the signals that are meant for the program's own.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let (mut all, mut former) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: `sigfillset` fills the first set, and `pthread_sigmask` the second.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), former.as_mut_ptr());
    }
    let result = start();
    // SAFETY: that set was filled above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, former.as_ptr(), ptr::null_mut()) };
    result
}
