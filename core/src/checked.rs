//! The validator in front of a backend: reserve, call, confirm.

use core::ptr::NonNull;

use aclguard_hal::{
    CaptureMode, HalError, HalResult, ModelSizes, RawContext, RawDataBuffer, RawDataset, RawEvent,
    RawGraph, RawModel, RawNotify, RawProfilingConfig, RawStamp, RawStream, RawSubscriptionConfig,
    RawTaskGroup,
};

use crate::Site;
use crate::finding::Sink;
use crate::platform::{self, Lock};
use crate::validator::call::Call;
use crate::validator::routine::Routine;
use crate::validator::{Halt, Origin, Outcome, Validator};

/// A backend whose raw calls are checked, with each thread's context followed as in C.
pub struct Checked<'s, H> {
    hal: H,
    validator: Lock<Validator<'s>>,
}

/// Why a checked call did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallError {
    /// The backend was not called.
    Halted(Halt),
    Hal(HalError),
}

/// A backend's result, as far as the validator needs it.
pub trait Output {
    fn outcome(&self) -> Outcome;
}

macro_rules! outputs {
    ($($type:ty: |$value:pat_param| $outcome:expr;)*) => {$(
        impl Output for $type {
            #[inline]
            fn outcome(&self) -> Outcome {
                let $value = *self;
                $outcome
            }
        }
    )*};
}

outputs! {
    (): |()| Outcome::DONE;
    f32: |_| Outcome::DONE;
    bool: |complete| if complete { Outcome::DONE } else { Outcome::NotReady };
    NonNull<u8>: |memory| Outcome::Succeeded(memory.addr().get() as u64);
    RawContext: |RawContext(raw)| Outcome::Succeeded(raw.get() as u64);
    RawStream: |RawStream(raw)| Outcome::Succeeded(raw.get() as u64);
    RawEvent: |RawEvent(raw)| Outcome::Succeeded(raw.get() as u64);
    RawGraph: |RawGraph(raw)| Outcome::Succeeded(raw.get() as u64);
    RawTaskGroup: |RawTaskGroup(raw)| Outcome::Succeeded(raw.get() as u64);
    CaptureMode: |mode| Outcome::Succeeded(mode as u64);
    RawNotify: |RawNotify(raw)| Outcome::Succeeded(raw.get() as u64);
    u32: |id| Outcome::Succeeded(id.into());
    ModelSizes: |_| Outcome::DONE;
    RawModel: |RawModel(id)| Outcome::Succeeded(id.into());
    RawDataset: |RawDataset(raw)| Outcome::Succeeded(raw.get() as u64);
    RawDataBuffer: |RawDataBuffer(raw)| Outcome::Succeeded(raw.get() as u64);
    RawProfilingConfig: |RawProfilingConfig(raw)| Outcome::Succeeded(raw.get() as u64);
    RawSubscriptionConfig: |RawSubscriptionConfig(raw)| Outcome::Succeeded(raw.get() as u64);
    RawStamp: |RawStamp(raw)| Outcome::Succeeded(raw.get() as u64);
}

impl<'s, H> Checked<'s, H> {
    pub fn new(hal: H, validator: Validator<'s>) -> Self {
        Self { hal, validator: Lock::new(validator) }
    }

    pub fn hal(&self) -> &H {
        &self.hal
    }

    /// Checks `call`, and makes it through `forward` if the policy allows. `sink` runs under the lock.
    #[inline(always)]
    pub fn call<T: Output>(
        &self,
        call: &Call<'_>,
        site: Site,
        sink: &mut Sink<'_>,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T, CallError> {
        let origin = Origin { thread: platform::thread(), site, has_failed: false, context: None };
        if Routine::may_take(call)
            && let Some(routine) = self.validator.with(|it| it.begin_routine(call, &origin))
        {
            let result = forward(&self.hal);
            self.validator.with(|it| it.finish_routine(routine, site, outcome_of(&result)));
            return result.map_err(CallError::Hal);
        }
        let ticket = self
            .validator
            .with(|validator| validator.begin_in_full(call, origin, sink))
            .map_err(CallError::Halted)?;
        // No lock is held here, since another thread may be the one that unblocks this call.
        let result = forward(&self.hal);
        self.validator.with(|validator| validator.finish(ticket, outcome_of(&result), sink));
        result.map_err(CallError::Hal)
    }
}

#[inline]
pub(crate) fn outcome_of<T: Output>(result: &HalResult<T>) -> Outcome {
    result.as_ref().map_or_else(|error| Outcome::Failed(error.code()), T::outcome)
}
