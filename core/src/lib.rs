//! A safe interface to Huawei's Ascend NPUs that knows the rules of AscendCL. A call that would
//! break one is refused, with the rule, both places in your source, and the fix. Reading what a
//! failed task has left, or anything made from it, is [an error too](DeviceError::failed_task).
//!
//! [`Runtime`] works over any [`Hal`]: the vendor's libraries, or a simulated NPU for tests.
//!
//! ```
//! use aclguard_core::{Error, Rule, Runtime};
//!
//! let runtime = Runtime::new(aclguard_hal_mock::MockNpu::new())?;
//! let device = runtime.device(0)?;
//! let stream = device.stream()?;
//! let mut pixels = device.buffer::<u8>(4)?;
//! let mut result = device.pinned::<u8>(4)?;
//!
//! stream.fill(&mut pixels, 7)?;
//! stream.copy(&pixels, &mut result)?;
//! assert!(matches!(result.as_slice(), Err(Error::Misuse(misuse)) if misuse.rule() == Rule::RaceHost));
//!
//! stream.synchronize()?;
//! assert_eq!(result.as_slice()?, [7; 4]);
//! # Ok::<(), Error>(())
//! ```
//!
//! The crate is `no_std` and needs no allocator.
//!
//! | Feature | Adds |
//! |---|---|
//! | `alloc` | `Runtime::new`, whose tables grow and whose handles are `'static`, and collectives |
//! | `std` (default) | `alloc`, `log`, closures as callbacks, video, subscriptions (on Unix), and a check of the configuration file. Without it, the program supplies a `critical-section` implementation |
//! | `half` | The `f16` and `bf16` of the crate `half` as a tensor's [`Element`] |
//! | `log`, `defmt` | Warnings go to that logger |
//! | `small-tables` | Without `alloc`, smaller slots, of which a table has at most 65,534 |
#![no_std]
#![expect(
    clippy::result_large_err,
    clippy::large_enum_variant,
    reason = "a finding is plain data, and there may be no allocator to box it"
)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod api;
#[cfg(feature = "alloc")]
pub mod boxed;
mod chip;
#[allow(missing_docs, reason = "internal")]
mod config;
#[allow(missing_docs, reason = "mostly internal")]
mod finding;
#[allow(missing_docs, reason = "internal")]
mod order;
mod platform;
mod rules;
mod storage;
#[allow(missing_docs, reason = "internal")]
mod validator;

pub use aclguard_hal::{self as hal, Hal};
pub use api::{
    Buffer, Builder, Captured, Context, Device, DeviceBuffer, DeviceError, Error, Event, Graph,
    Invalid, Kernels, Memory, Misuse, OnDevice, Operand, Pinned, PinnedBuffer, QueuedCopyTo,
    Result, Runtime, Slice, SliceMut, Source, Storage, Stream, Target, TaskGroup,
};
pub use api::{BufferPool, Completion, EventCompletion, FilePath, ModelPath};
pub use api::{Canvas, Letterbox, MediaStream, Picture, PicturePool};
pub use api::{Collection, Gear, Model, Profiler, Tensor, WorkMemory};
#[cfg(feature = "alloc")]
pub use api::{Collectives, Communicator, PictureBatch, Slot};
pub use api::{Element, Float, Operators, ShapeError, TensorSource, TensorView, TensorViewMut};
#[cfg(all(feature = "std", unix))]
pub use api::{OperatorRecord, Subscription};
#[cfg(feature = "std")]
pub use api::{VideoDecoder, VideoEncoder};
pub use bytemuck::Pod;
pub use chip::Chip;
pub use finding::{Finding, Site};
pub use rules::{Rule, Severity};
pub use storage::{Full, TableKind};

/// The interface of the fronts: the layer, the checker and the source readers. It is unstable, and
/// any release may change it.
///
/// A front makes a `Call`, most often with the `Decoder`, and has `Validator::begin` judge it. If
/// that gives a `Ticket`, the front makes the call with no lock held, and hands the ticket and the
/// `Outcome` to `Validator::finish`.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::output::Output;
    pub use crate::api::{Capacities, FixedStorage};
    pub use crate::config::{ConfigFile, MOST_CONFIG_BYTES};
    pub use crate::finding::{Names, Object, ObjectKind, Sink, Text};
    pub use crate::order::QueuedTask;
    #[cfg(feature = "_timeline")]
    pub use crate::order::{Entry, PendingUse};
    pub use crate::rules::holds_for_foreign_objects;
    pub use crate::validator::call::*;
    #[cfg(feature = "alloc")]
    pub use crate::validator::collectives::ranks::{Matcher, RankEvent, RankFinding};
    pub use crate::validator::decode::{Arg, Decoder, Pointees, is_modelled};
    pub use crate::validator::graphs::clears_graph_output;
    #[cfg(feature = "_timeline")]
    pub use crate::validator::inspect::{OpenScope, Row, ScopeKind, Section, Tone};
    pub use crate::validator::runtime::routine::Routine;
    pub use crate::validator::{Halt, Lent, Origin, Outcome, Policy, Settings, Ticket, Validator};
}
