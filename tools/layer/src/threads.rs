//! What the layer keeps for each of the program's threads.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_layer_judge::records::Thread;

use crate::loader::Caller;

/// What every call needs. It is one structure, since finding each takes a call of the loader's.
pub struct Local {
    /// The thread is within a call that came through the layer.
    pub is_inside: Cell<bool>,
    /// It has called `dlopen` since its last call of ours.
    pub has_opened: Cell<bool>,
    /// The origin of its next call, or 0.
    pub next_origin: Cell<u64>,
    /// The last module of the program's own that it called from.
    pub caller: Cell<Caller>,
    thread: Cell<Thread>,
}

thread_local! {
    static LOCAL: Local = const {
        Local {
            is_inside: Cell::new(false),
            has_opened: Cell::new(false),
            next_origin: Cell::new(0),
            caller: Cell::new(Caller::NONE),
            thread: Cell::new(Thread { id: 0, serial: 0 }),
        }
    };
}

#[inline]
pub fn local() -> &'static Local {
    // SAFETY: it has no destructor, so it lasts as long as its thread, and it cannot be sent to another.
    LOCAL.with(|local| unsafe { &*ptr::from_ref(local) })
}

impl Local {
    #[inline]
    pub fn thread(&self) -> Thread {
        if self.thread.get().serial == 0 {
            self.identify();
        }
        self.thread.get()
    }

    #[cold]
    fn identify(&self) {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        // SAFETY: it has no precondition.
        let id = unsafe { libc::pthread_self() };
        self.thread.set(Thread { id, serial: COUNT.fetch_add(1, Relaxed) + 1 });
    }

    /// Returns what held before.
    #[inline]
    fn set_inside(&self, is_inside: bool) -> bool {
        let was_inside = self.is_inside.replace(is_inside);
        if was_inside != is_inside {
            crate::sanitizers::note_crossing(is_inside);
        }
        was_inside
    }
}

pub fn current() -> Thread {
    local().thread()
}

pub fn set_inside(is_inside: bool) {
    local().set_inside(is_inside);
}

/// Says whether this thread is inside the layer for as long as it lives, also when unwinding.
pub struct Inside {
    local: &'static Local,
    pub was_inside: bool,
}

impl Inside {
    pub fn set(is_inside: bool) -> Self {
        Self::set_in(local(), is_inside)
    }

    /// For a caller that has found its thread's `local` already.
    #[inline]
    pub fn set_in(local: &'static Local, is_inside: bool) -> Self {
        Self { local, was_inside: local.set_inside(is_inside) }
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        self.local.set_inside(self.was_inside);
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
