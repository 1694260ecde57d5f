//! The one lock, and what happens outside it.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::device::{Job, cost};
use crate::prelude::*;

/// What the threads are doing, which decides whether a blocked wait may still end.
#[derive(Default)]
pub(crate) struct Activity {
    /// It grows with every change that could end a wait.
    progress: u64,
    /// The threads that are blocked in a wait.
    sleepers: Vec<ThreadKey>,
    /// The threads that are inside a kernel, a model or a callback.
    workers: Vec<ThreadKey>,
    /// The threads that are inside a callback of the C interface.
    in_callbacks: Vec<ThreadKey>,
}

impl Activity {
    pub fn progress(&self) -> u64 {
        self.progress
    }

    pub fn note_progress(&mut self) {
        self.progress += 1;
    }

    pub fn enter_callback(&mut self) {
        self.in_callbacks.push(ThreadKey::current());
    }

    pub fn leave_callback(&mut self) {
        remove_caller(&mut self.in_callbacks);
    }

    pub fn has_callback_elsewhere(&self) -> bool {
        self.in_callbacks.iter().any(|thread| *thread != ThreadKey::current())
    }

    /// Whether a job is running that is not itself blocked in a wait.
    #[cfg(not(target_family = "wasm"))]
    fn is_at_work(&self) -> bool {
        self.workers.iter().any(|worker| !self.sleepers.contains(worker))
    }
}

/// A job that waits may run another inside it, so only one of the thread's entries goes.
fn remove_caller(threads: &mut Vec<ThreadKey>) {
    if let Some(index) = threads.iter().position(|thread| *thread == ThreadKey::current()) {
        threads.swap_remove(index);
    }
}

pub(crate) struct Shared {
    pub settings: Builder,
    state: Mutex<State>,
    progressed: Condvar,
    /// A thread must not go on while another is still announcing an earlier failed task.
    pub announcing: Mutex<()>,
}

impl Shared {
    pub fn new(settings: Builder) -> Self {
        let mut state = State::new(&settings);
        state.heap.cpu_reaches_devices = settings.run_mode == aclguard_hal::RunMode::Device;
        Self {
            state: Mutex::new(state),
            progressed: Condvar::new(),
            announcing: Mutex::new(()),
            settings,
        }
    }

    /// Runs `body` under the lock. It must not run or drop any of the caller's code.
    pub fn with<T>(&self, body: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let before = state.activity.progress;
        let result = body(&mut state);
        if state.activity.progress != before && !state.activity.sleepers.is_empty() {
            self.progressed.notify_all();
        }
        let discarded = mem::take(&mut state.discarded);
        drop(state);
        discarded.into_iter().for_each(drop_quietly);
        result
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Blocks until the progress count is no longer `seen`, and returns how long that took. `None` if
    /// `limit` passes first, or the patience runs out while no thread is at work.
    #[cfg(not(target_family = "wasm"))]
    pub fn sleep(&self, seen: u64, limit: Duration) -> Option<Duration> {
        let (began, sleeper) = (std::time::Instant::now(), ThreadKey::current());
        let mut state = self.lock();
        state.activity.sleepers.push(sleeper);
        if state.activity.workers.contains(&sleeper) {
            // Others may be waiting without end for this thread's work.
            self.progressed.notify_all();
        }
        while state.activity.progress == seen {
            let was_at_work = state.activity.is_at_work();
            let time_left = limit.saturating_sub(began.elapsed());
            let time = if was_at_work { time_left } else { time_left.min(self.settings.patience) };
            let outcome;
            (state, outcome) = self
                .progressed
                .wait_timeout_while(state, time, |state| {
                    state.activity.progress == seen && state.activity.is_at_work() == was_at_work
                })
                .unwrap_or_else(PoisonError::into_inner);
            if outcome.timed_out() {
                break;
            }
        }
        state.activity.sleepers.retain(|other| *other != sleeper);
        (state.activity.progress != seen).then(|| began.elapsed())
    }

    /// Runs a kernel, a model or a callback, for which other threads wait however long it takes.
    /// `end` records its result under the lock.
    pub fn work<T, R>(&self, job: impl FnOnce() -> T, end: impl FnOnce(&mut State, T) -> R) -> R {
        self.with(|state| state.activity.workers.push(ThreadKey::current()));
        let result = job();
        self.with(|state| {
            remove_caller(&mut state.activity.workers);
            state.note_progress();
            end(state, result)
        })
    }

    /// There is no clock to read, and no other thread to make progress.
    #[cfg(target_family = "wasm")]
    pub fn sleep(&self, _seen: u64, _limit: Duration) -> Option<Duration> {
        None
    }

    /// Runs a task if any can run, and returns its stream.
    pub fn run_one_task(&self) -> Option<RawStream> {
        let started = self.with(|state| state.start_task(&mut Order::default()))?;
        let stream = started.stream;
        self.complete(started);
        Some(stream)
    }

    /// Runs the part of a task that is the caller's code, if it has one.
    pub fn complete(&self, started: Started) {
        let Started { stream, job: Some(job) } = started else { return };
        let run = || match job {
            Job::Kernel(kernel) => kernel.run(self, stream),
            Job::Model(run) => match run.execute(self) {
                Ok(duration) => (duration, Ok(())),
                Err(failure) => (cost::TASK, Err(failure)),
            },
            Job::HostFunction(callback) => {
                callback.call();
                (cost::TASK, Ok(()))
            }
        };
        self.work(run, |state, (duration, outcome)| state.end_task(stream, duration, outcome));
    }
}

/// Drops a value of the caller's, whose destructor may panic, in the middle of some unrelated call.
pub(crate) fn drop_quietly<T>(value: T) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(value))) {
        // A payload's own destructor can panic too, so the chain has to end somewhere.
        catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(mem::forget);
    }
}
