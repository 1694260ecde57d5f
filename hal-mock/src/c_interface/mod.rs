//! What the vendor's C interface has and the `Hal` traits lack. It serves `aclguard run --mock`, and
//! is not part of the public API.
//!
//! A method here fails with a [`Failure`], which [`MockNpu::note_failure`] makes the thread's message.

pub(crate) mod binaries;
mod buffers;
mod built_in;
mod bundles;
pub mod collectives;
pub(crate) mod descriptors;
pub(crate) mod exceptions;
mod filters;
mod graphs;
pub(crate) mod hooks;
pub(crate) mod mappings;
mod media;
mod memory;
mod models;
pub(crate) mod observers;
#[cfg(feature = "operators")]
pub mod operators;
mod platform;
pub(crate) mod pools;
mod profiling;
mod random;
mod runtime;
pub(crate) mod settings;
pub(crate) mod sharing;
mod signals;
#[cfg(feature = "operators")]
pub mod single_operators;
pub mod supplements;
mod tensors;
mod video;
#[cfg(feature = "operators")]
mod weights;

use aclguard_hal::Devices;

pub use self::buffers::SharedBuffer;
pub use self::bundles::BundleQuery;
pub use self::descriptors::Handle;
pub use self::exceptions::FailedTask;
pub use self::filters::{Histogram, LookupTable};
pub use self::graphs::{Label, LabelList};
pub use self::hooks::{Hook, Moment};
pub use self::mappings::GRANULARITY;
pub use self::media::{Batch, ChannelDesc, JpegConfig, ResizeConfig};
pub use self::memory::{Direction, Rows};
pub use self::models::ModelConfig;
pub use self::observers::{Observer, Subject};
pub use self::platform::Cores;
pub use self::random::RandomTask;
pub use self::runtime::{RELEASE, RELEASE_NUMBER};
pub use self::settings::{Setting, id_of};
pub use self::signals::CountingNotify;
pub use self::video::{DecoderDesc, EncoderDesc, FrameConfig, VideoDesc};
pub use crate::device::StreamSettings;
pub use crate::device::{AippSettings, Allocation, TensorDesc};
pub use crate::device::{Change, Condition};
pub use crate::failure::{Failure, Outcome};
pub use crate::media::{FileHeader, FileKind};
pub use crate::pages::{Contents, Pages};
use crate::prelude::*;

#[doc(hidden)]
impl MockNpu {
    /// Makes a call of the export `name`, unless a fault is injected into it. If the call lacks a
    /// context and the file of `aclInit` names a default device, it is made again on that device.
    pub fn call_export<T>(&self, name: &str, call: impl Fn() -> Outcome<T>) -> Outcome<T> {
        let admitted = self.shared.with(|state| state.injector.admit_export(name));
        admitted.and_then(|()| call()).or_else(|failure| {
            let lacks_context =
                failure.code == AclCode::RT_CONTEXT_NULL && self.bound_context().is_none();
            let device = self.shared.with(|state| state.lifecycle.default_device());
            let Some(device) = device.filter(|_| lacks_context) else { return Err(failure) };
            self.retract(&failure);
            self.set_device(device)?;
            call()
        })
    }

    /// Takes back the message that a `Hal` method has left, for what turns out to be no failure.
    fn retract(&self, failure: &Failure) {
        if failure.reason.is_empty() {
            self.shared.with(|state| state.messages.retract());
        }
    }

    /// Leaves the calling thread the message and the last error of a failed call of `name`.
    pub fn note_failure(&self, name: &str, failure: &Failure) {
        let probes = [Function::aclrtGetDevice, Function::aclrtGetCurrentContext];
        let is_answer =
            failure.code == AclCode::RT_CONTEXT_NULL && probes.iter().any(|it| it.name() == name);
        if is_answer {
            return self.retract(failure);
        }
        self.shared.with(|state| {
            if !failure.reason.is_empty() {
                state.messages.leave(failure.message(name));
            }
            state.messages.set_last_error(failure.code);
        });
    }

    /// The latest part of the calling thread's error message, which stays in place.
    pub fn last_message(&self) -> Option<String> {
        self.shared.with(|state| state.messages.latest())
    }

    /// What `aclrtGetLastError` gives, which `clears` it, and `aclrtPeekAtLastError`.
    pub fn last_error(&self, clears: bool) -> AclCode {
        self.shared.with(|state| state.messages.last_error(clears))
    }
}

/// Whether the vendor's runtime ends or spoils a capture, a task group or an update when it refuses
/// this function with this code. The NPU must then get the call, though the validator refused it.
pub fn has_effect_when_refused(function: Option<Function>, code: AclCode) -> bool {
    use Function::*;
    match function {
        // With nowhere to put the graph, the capture stays open.
        Some(aclmdlRICaptureEnd) if code == AclCode::RT_PARAM_INVALID => false,
        Some(aclmdlRICaptureEnd | aclmdlRICaptureTaskGrpEnd | aclmdlRICaptureTaskUpdateEnd) => {
            ![AclCode::INVALID_PARAM, AclCode::RT_FEATURE_NOT_SUPPORT].contains(&code)
        }
        Some(aclrtStreamWaitEvent | aclrtStreamWaitEventWithFlag)
            if code == AclCode::RT_INTERNAL_ERROR =>
        {
            true
        }
        _ => matches!(
            code,
            AclCode::STREAM_CAPTURE_CONFLICT
                | AclCode::STREAM_TASK_GROUP_INTR
                | AclCode::RT_TASK_TYPE_NOT_SUPPORT
        ),
    }
}

/// The runtime behind AscendCL has its own code for a bad argument.
fn bad_argument(reason: impl Into<String>) -> Failure {
    Failure::new(AclCode::RT_PARAM_INVALID, reason)
}
