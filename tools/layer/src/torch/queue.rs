//! torch_npu's task queue. A Python thread puts a launch, a copy or a record there, and a thread
//! for each device makes the call.
//!
//! An idle queue is woken through an `eventfd`. We note the Python line there, and hold the waker
//! until the queue is idle again. So every task wakes it, each call is known by its line, and a
//! copy has been seen before the next line can touch its bytes. The queue could always be this quick.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::is_in_library;
use crate::abi::Frame;
use crate::entry::guarded;
use crate::process::{Process, lock};
use crate::python::Interpreter;

const THREAD_NAME: &CStr = c"acl_thread";
/// A call may wait for one that the held thread has yet to make.
const PATIENCE: Duration = Duration::from_secs(5);
/// The vendor's operator compiler needs the interpreter's lock, which the held thread may have.
const PATIENCE_WITH_LOCK: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Queue {
    /// That of the task in hand, if it is known.
    origin: Option<u64>,
    /// The sums of what was written to the `eventfd`, and read from it.
    written: u64,
    read: u64,
    is_idle: bool,
    has_ended: bool,
}

/// By their descriptors.
#[derive(Default)]
pub struct Queues {
    all: Mutex<HashMap<c_int, Queue>>,
    changed: Condvar,
}

/// Ends a queue with its thread, which stops after a failed call.
struct Served(&'static Queues, c_int);

impl Drop for Served {
    fn drop(&mut self) {
        self.0.change(self.1, |queue| queue.has_ended = true);
    }
}

/// How many queues' threads have started.
static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// That count, when this thread began to make a queue.
    static THREADS_BEFORE: Cell<Option<usize>> = const { Cell::new(None) };
    static IS_ITS_THREAD: Cell<Option<bool>> = const { Cell::new(None) };
    static DESCRIPTOR: Cell<Option<c_int>> = const { Cell::new(None) };
    static SERVED: RefCell<Option<Served>> = const { RefCell::new(None) };
}

/// The thread names itself before its first call.
pub fn is_its_thread() -> bool {
    let is_it = IS_ITS_THREAD.get().unwrap_or_else(|| {
        let mut name = [0_u8; 16];
        // SAFETY: a thread's name has at most that many bytes.
        unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
        CStr::from_bytes_until_nul(&name) == Ok(THREAD_NAME)
    });
    IS_ITS_THREAD.set(Some(is_it));
    is_it
}

impl Queues {
    fn change<T>(&self, descriptor: c_int, change: impl FnOnce(&mut Queue) -> T) -> T {
        let result = change(lock(&self.all).entry(descriptor).or_default());
        self.changed.notify_all();
        result
    }

    /// The origin of the task that the calling thread has in hand.
    pub fn current(&self) -> Option<u64> {
        lock(&self.all).get(&DESCRIPTOR.get()?)?.origin
    }

    /// Waits for the thread of a queue that the caller has just made, which would otherwise take
    /// its first task without being woken.
    pub fn await_new_thread(&self) {
        let Some(former) = THREADS_BEFORE.take() else { return };
        let is_absent = |_: &mut _| THREADS.load(Relaxed) == former;
        drop(self.changed.wait_timeout_while(lock(&self.all), PATIENCE, is_absent));
    }

    fn await_idle(&self, descriptor: c_int, ticket: u64, patience: Duration) {
        let is_busy = |all: &mut HashMap<c_int, Queue>| {
            all.get(&descriptor)
                .is_some_and(|it| !it.has_ended && (!it.is_idle || it.read < ticket))
        };
        let waited = self.changed.wait_timeout_while(lock(&self.all), patience, is_busy);
        let (mut all, _) = waited.unwrap_or_else(PoisonError::into_inner);
        // If it is still busy, the next tasks will join it unseen.
        if let Some(queue) = all.get_mut(&descriptor).filter(|queue| queue.written == ticket) {
            queue.origin = None;
        }
    }
}

/// Takes note of a call of `eventfd`, with which the library makes a queue.
pub fn note_new(frame: &Frame) {
    if is_in_library(frame.return_address) {
        THREADS_BEFORE.set(Some(THREADS.load(Relaxed)));
    }
}

/// Makes a call of `eventfd_write`, which is at `next`, if it wakes a queue.
///
/// # Safety
///
/// The frame must be that of such a call.
pub unsafe fn wake(frame: &Frame, next: usize) -> Option<u64> {
    if !is_in_library(frame.return_address) || is_its_thread() {
        return None;
    }
    let (descriptor, count) = (frame.registers[0] as c_int, frame.registers[1]);
    let (process, ticket) = guarded(|| {
        let process = Process::get();
        let origin = process.torch.cause(process);
        let ticket = process.torch.queues.change(descriptor, |queue| {
            (queue.origin, queue.written) = (origin, queue.written.wrapping_add(count));
            queue.written
        });
        (process, ticket)
    })?;
    // SAFETY: that is its signature.
    let result =
        unsafe { transmute::<usize, extern "C" fn(c_int, u64) -> c_int>(next)(descriptor, count) };
    guarded(|| {
        let may_block_compiler =
            process.simulator.is_none() && Interpreter::get().is_some_and(Interpreter::holds_lock);
        let patience = match result {
            // The library's destructors also write to descriptors that no queue waits on.
            _ if process.torch.is_exiting() => Duration::ZERO,
            0 if may_block_compiler => PATIENCE_WITH_LOCK,
            0 => PATIENCE,
            _ => Duration::ZERO,
        };
        process.torch.queues.await_idle(descriptor, ticket, patience);
    });
    Some(result as u64)
}

/// Makes a call of `eventfd_read`, which is at `next`, if a queue goes idle with it.
///
/// # Safety
///
/// The frame must be that of such a call.
pub unsafe fn idle(frame: &Frame, next: usize) -> Option<u64> {
    if !is_in_library(frame.return_address) || !is_its_thread() {
        return None;
    }
    let (descriptor, count) = (frame.registers[0] as c_int, frame.registers[1] as *mut u64);
    let queues = guarded(|| {
        let queues = &Process::get().torch.queues;
        if DESCRIPTOR.replace(Some(descriptor)).is_none() {
            SERVED.set(Some(Served(queues, descriptor)));
            THREADS.fetch_add(1, Relaxed);
        }
        queues.change(descriptor, |queue| {
            (queue.is_idle, queue.has_ended) = (true, false);
        });
        queues
    })?;
    // SAFETY: that is its signature, and it has stored the count if it succeeds.
    let (result, count) = unsafe {
        let result =
            transmute::<usize, extern "C" fn(c_int, *mut u64) -> c_int>(next)(descriptor, count);
        (result, if result == 0 { *count } else { 0 })
    };
    guarded(|| {
        let mut all = lock(&queues.all);
        let queue = all.entry(descriptor).or_default();
        (queue.is_idle, queue.read) = (false, queue.read.wrapping_add(count));
    });
    Some(result as u64)
}
