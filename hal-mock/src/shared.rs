//! The one lock, and what happens outside it.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aclguard_hal::RawStream;

use crate::Builder;
use crate::device::{Job, Order, Started, State, cost};

pub(crate) struct Shared {
    pub settings: Builder,
    state: Mutex<State>,
    progressed: Condvar,
}

impl Shared {
    pub fn new(settings: Builder) -> Self {
        Self { state: Mutex::new(State::new(&settings)), progressed: Condvar::new(), settings }
    }

    /// Runs `body` under the lock. It must not run or drop any of the caller's code.
    pub fn with<T>(&self, body: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let before = state.progress;
        let result = body(&mut state);
        if state.progress != before && state.sleepers > 0 {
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
    /// `limit` passes first.
    #[cfg(not(target_family = "wasm"))]
    pub fn sleep(&self, seen: u64, limit: Duration) -> Option<Duration> {
        let began = std::time::Instant::now();
        let mut state = self.lock();
        state.sleepers += 1;
        (state, _) = self
            .progressed
            .wait_timeout_while(state, limit, |state| state.progress == seen)
            .unwrap_or_else(PoisonError::into_inner);
        state.sleepers -= 1;
        (state.progress != seen).then(|| began.elapsed())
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
        let (duration, outcome) = match started.job {
            None => return,
            Some(Job::Kernel(kernel)) => kernel.run(self, started.stream),
            Some(Job::Model(run)) => match run.execute(self) {
                Ok(duration) => (duration, Ok(())),
                Err(failure) => (cost::TASK, Err(failure)),
            },
            Some(Job::HostFunction(callback)) => {
                callback.call();
                (cost::TASK, Ok(()))
            }
        };
        self.with(|state| state.end_task(started.stream, duration, outcome));
    }
}

/// Drops a value of the caller's, whose destructor may panic, in the middle of some unrelated call.
pub(crate) fn drop_quietly<T>(value: T) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| drop(value))) {
        // A payload's own destructor can panic too, so the chain has to end somewhere.
        catch_unwind(AssertUnwindSafe(|| drop(payload))).unwrap_or_else(mem::forget);
    }
}
