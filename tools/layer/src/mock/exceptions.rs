//! The callbacks that hear of failed tasks. They run before the program can learn that any later
//! work is done: before each of its other callbacks, and before each call returns.

use std::cell::Cell;
use std::mem::transmute;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use aclguard_hal_mock::FailedTask;

use super::words::Out;
use super::{Refusal, Simulator, handlers};
use crate::process::lock;
use crate::threads::{self, Inside};

#[derive(Default)]
pub struct Exceptions {
    /// The one of `aclrtSetExceptionInfoCallback`.
    single: Mutex<Option<NonZeroUsize>>,
    registered: Mutex<Vec<NonZeroUsize>>,
    /// A thread must not go on while another is still announcing an earlier failure.
    announcing: Mutex<()>,
}

thread_local! {
    /// The callbacks make calls of their own.
    static IS_ANNOUNCING: Cell<bool> = const { Cell::new(false) };
}

impl Simulator {
    pub fn announce_failures(&self) {
        let Exceptions { single, registered, announcing } = &self.exceptions;
        let callbacks: Vec<_> = lock(registered).iter().copied().chain(*lock(single)).collect();
        if callbacks.is_empty() || IS_ANNOUNCING.replace(true) {
            return;
        }
        let (_turn, failures) = (lock(announcing), self.npu.take_failed_tasks());
        let _inside = Inside(threads::set_inside(false));
        for failure in &failures {
            for callback in &callbacks {
                type Callback = unsafe extern "C" fn(*const FailedTask);
                // SAFETY: the program registered this function, to which the structure is opaque.
                unsafe { transmute::<NonZeroUsize, Callback>(*callback)(failure) };
            }
        }
        IS_ANNOUNCING.set(false);
    }
}

handlers! {
    |simulator, npu|
    aclrtSetExceptionInfoCallback(callback: usize) => {
        npu.keep_failed_tasks();
        *lock(&simulator.exceptions.single) = NonZeroUsize::new(callback);
    };
    aclrtExceptionInfoCallbackRegister(callback: usize) => {
        let callback = NonZeroUsize::new(callback).ok_or_else(|| Refusal::invalid("the callback is NULL"))?;
        npu.keep_failed_tasks();
        let mut registered = lock(&simulator.exceptions.registered);
        registered.retain(|other| *other != callback);
        registered.push(callback);
    };
    aclrtExceptionInfoCallbackUnregister(callback: usize) =>
        lock(&simulator.exceptions.registered).retain(|other| other.get() != callback);
    aclrtGetDeviceIdFromExceptionInfo(failure: Out<FailedTask>) => failure.get().device as u32;
    aclrtGetErrorCodeFromExceptionInfo(failure: Out<FailedTask>) => failure.get().code.0 as u32;
}
