//! Turns a backend's result into the outcome that the validator follows.

use core::ptr::NonNull;

use aclguard_hal::{RawAipp, RawCommunicator, RawNotify, RawSubscriptionConfig, RawTensorDesc};

use crate::api::prelude::*;

/// A backend's result, as far as the validator needs it.
pub trait Output {
    /// The outcome of a call that returned this value.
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
    RawTensorDesc: |RawTensorDesc(raw)| Outcome::Succeeded(raw.get() as u64);
    RawAipp: |RawAipp(raw)| Outcome::Succeeded(raw.get() as u64);
    RawProfilingConfig: |RawProfilingConfig(raw)| Outcome::Succeeded(raw.get() as u64);
    RawSubscriptionConfig: |RawSubscriptionConfig(raw)| Outcome::Succeeded(raw.get() as u64);
    RawCommunicator: |RawCommunicator(raw)| Outcome::Succeeded(raw.get() as u64);
    RawStamp: |RawStamp(raw)| Outcome::Succeeded(raw.get() as u64);
}

#[inline]
pub(super) fn outcome_of<T: Output>(result: &HalResult<T>) -> Outcome {
    result.as_ref().map_or_else(|error| Outcome::Failed(error.code()), T::outcome)
}
