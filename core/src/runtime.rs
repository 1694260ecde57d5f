//! The validator in front of a backend: reserve, call, confirm.

use core::cell::RefCell;
use core::ptr::NonNull;

use aclguard_hal::{HalError, HalResult, RawContext, RawEvent, RawNotify, RawStream};

use crate::Site;
use crate::finding::Sink;
use crate::platform::Platform;
use crate::validator::call::Call;
use crate::validator::{Halt, Origin, Outcome, Validator};

/// A backend whose calls are checked.
pub struct Checked<'s, H, P> {
    hal: H,
    platform: P,
    validator: RefCell<Validator<'s>>,
}

// SAFETY: `validator` is touched only inside `Platform::locked`, which a `Sync` platform makes exclusive.
unsafe impl<H: Sync, P: Platform + Sync> Sync for Checked<'_, H, P> {}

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
    RawNotify: |RawNotify(raw)| Outcome::Succeeded(raw.get() as u64);
}

impl<'s, H, P: Platform> Checked<'s, H, P> {
    pub fn new(hal: H, platform: P, validator: Validator<'s>) -> Self {
        Self { hal, platform, validator: RefCell::new(validator) }
    }

    pub fn hal(&self) -> &H {
        &self.hal
    }

    /// Checks `call`, and makes it through `forward` if the policy allows. The lock is not held
    /// meanwhile, since another thread may be the one that unblocks it. `sink` runs under the lock.
    #[inline]
    pub fn call<T: Output>(
        &self,
        call: &Call<'_>,
        site: Site,
        sink: &mut Sink<'_>,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T, CallError> {
        let origin = Origin { thread: self.platform.thread(), site, has_failed: false };
        let ticket = self
            .with_validator(|validator| validator.begin(call, origin, sink))
            .map_err(CallError::Halted)?;
        let result = forward(&self.hal);
        let outcome =
            result.as_ref().map_or_else(|error| Outcome::Failed(error.code()), T::outcome);
        self.with_validator(|validator| validator.finish(ticket, outcome, sink));
        result.map_err(CallError::Hal)
    }

    #[inline]
    pub(crate) fn with_validator<R>(&self, work: impl FnOnce(&mut Validator<'s>) -> R) -> R {
        self.platform.locked(|| work(&mut self.validator.borrow_mut()))
    }
}
