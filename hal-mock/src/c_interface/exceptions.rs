//! The callbacks that hear of failed tasks. They run before the program can learn that any later
//! work is done: before each of its other callbacks, and before each call returns.

use std::cell::Cell;
use std::mem;
use std::num::NonZeroUsize;
use std::sync::PoisonError;

use crate::prelude::*;

/// What an exception callback is told.
#[derive(Clone, Copy, Debug)]
pub struct FailedTask {
    /// The device that the task ran on.
    pub device: i32,
    /// The stream that it was given to.
    pub stream: RawStream,
    /// Its place among all tasks.
    pub task: u64,
    /// The code that a wait returns for the task.
    pub code: AclCode,
}

/// Each callback is known by its address.
#[derive(Default)]
pub(crate) struct Exceptions {
    /// The callback of `aclrtSetExceptionInfoCallback`.
    single: Option<NonZeroUsize>,
    registered: Vec<NonZeroUsize>,
    unannounced: Vec<FailedTask>,
}

impl Exceptions {
    fn callbacks(&self) -> Vec<NonZeroUsize> {
        self.registered.iter().copied().chain(self.single).collect()
    }

    /// A failure is kept only if there is a callback to hear of it.
    pub fn note(&mut self, task: FailedTask) {
        if !self.callbacks().is_empty() {
            self.unannounced.push(task);
        }
    }
}

thread_local! {
    /// The callbacks make calls of their own, which must not announce again.
    static IS_ANNOUNCING: Cell<bool> = const { Cell::new(false) };
}

#[doc(hidden)]
impl MockNpu {
    pub fn set_exception_callback(&self, callback: Option<NonZeroUsize>) {
        self.shared.with(|state| state.exceptions.single = callback);
    }

    pub fn register_exception_callback(&self, callback: NonZeroUsize) {
        self.shared.with(|state| {
            state.exceptions.registered.retain(|other| *other != callback);
            state.exceptions.registered.push(callback);
        });
    }

    pub fn unregister_exception_callback(&self, callback: usize) {
        self.shared.with(|state| state.exceptions.registered.retain(|it| it.get() != callback));
    }

    /// Has `call` tell each callback of each task that has failed since the last time.
    pub fn announce_failures(&self, call: impl Fn(NonZeroUsize, &FailedTask)) {
        let callbacks = self.shared.with(|state| state.exceptions.callbacks());
        if callbacks.is_empty() || IS_ANNOUNCING.replace(true) {
            return;
        }
        let _turn = self.shared.announcing.lock().unwrap_or_else(PoisonError::into_inner);
        for task in self.shared.with(|state| mem::take(&mut state.exceptions.unannounced)) {
            for callback in &callbacks {
                call(*callback, &task);
            }
        }
        IS_ANNOUNCING.set(false);
    }
}
