//! The interface between aclguard and an Ascend NPU, real or simulated.
//!
//! [`Hal`] joins one trait per area of AscendCL. Each method stands for one vendor function and
//! does no checking of its own: the rules live in `aclguard-core`.
//!
//! # For callers
//!
//! - Methods that take a handle or an address are `unsafe`. A handle must come from the same
//!   backend and be live; an address must lie in a live allocation that is large enough.
//! - Queued work uses its memory after the call has returned. Keep that memory alive, and leave it
//!   alone, until a wait has shown the work to be complete.
//! - The current context belongs to the calling thread, and a new thread has none. `None` as a
//!   stream means the default stream of that context.
//! - Methods may block. Hold no lock that the thread which would unblock them needs.
//!
//! # For implementers
//!
//! - Every method defaults to [`HalError::Unsupported`], so a backend implements what it has, and
//!   keeps compiling when methods are added. An area that a backend may lack as a whole is a
//!   defaulted method of [`Hal`], such as [`Hal::graphs`]; there will be no further supertrait.
//! - Return the vendor's code for a failure, and do not panic. A failed call queues nothing and
//!   creates nothing. Where a C function fails by returning NULL in place of a new object, its
//!   method fails with [`AclCode::FAILURE`].
//! - The `# Safety` section of each trait lists what safe code above it relies on.
#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;

mod callbacks;
#[doc(hidden)]
pub mod chips;
mod code;
mod collectives;
mod devices;
mod events;
mod graphs;
mod handles;
mod media;
mod memory;
mod models;
mod operators;
mod pointers;
mod profiling;
mod streams;
#[doc(hidden)]
pub mod table;

pub use callbacks::{CallbackFn, Callbacks};
pub use code::{AclCode, HalError, HalResult};
pub use collectives::{Collective, Collectives, Communication, HcclType, Reduction, RootInfo};
pub use devices::{Devices, Lifecycle, RunMode};
pub use events::{EventFlags, EventKind, Events};
pub use graphs::{CaptureMode, CaptureStatus, Graphs};
pub use handles::{
    RawAipp, RawChannel, RawCommunicator, RawContext, RawDataBuffer, RawDataset, RawDecoder,
    RawEncoder, RawEvent, RawGraph, RawModel, RawModelDesc, RawNotify, RawPacket, RawPicture,
    RawPictureBatch, RawProfilingConfig, RawStamp, RawStepInfo, RawStream, RawSubscriptionConfig,
    RawTaskGroup, RawTensorDesc,
};
pub use media::{
    FrameCallback, MAX_BATCH, Media, PacketDesc, PictureDesc, PixelFormat, PixelLayout, Region,
    VideoCodec, VideoConfig,
};
pub use memory::{AllocPolicy, CopyKind, Memory, MemoryInfo};
pub use models::{
    Aipp, AippFormat, AippPicture, AippRole, ColourMatrix, DataType, IoDims, MAX_GEARS,
    ModelMemory, ModelSizes, ModelSource, Models, Side, TensorFormat,
};
#[doc(hidden)]
pub use models::{aipp_info, aipp_settings_size};
pub use operators::{Executor, Operation, Operators, RawTensor};
pub use profiling::{
    CoreMetric, OperatorText, OperatorTime, ProfileData, Profiling, ProfilingOption, RecordKind,
    StepTag,
};
pub use streams::{FailureMode, StreamFlags, Streams, TaskFailures, Timeout};

/// A whole backend. The [crate documentation](crate) states the contract for both sides.
///
/// `&T` is a backend too, and with the feature `alloc` so are `Box<T>` and `Arc<T>`. `T` may be
/// `dyn Hal`, so a program can choose its backend at run time.
///
/// # Safety
///
/// All areas must drive the same devices, so that a handle or address from one is valid in the
/// others, and a wait in one covers the work queued through the others.
pub unsafe trait Hal: Lifecycle + Devices + Streams + Events + Memory + Callbacks {
    /// Capture and replay.
    fn graphs(&self) -> &dyn Graphs {
        &Absent
    }

    /// Loading and running models.
    fn models(&self) -> &dyn Models {
        &Absent
    }

    /// Collecting profiles, and subscribing to the times of a model's operators.
    fn profiling(&self) -> &dyn Profiling {
        &Absent
    }

    /// Scaling pictures, and coding pictures and video.
    fn media(&self) -> &dyn Media {
        &Absent
    }

    /// Computing on tensors.
    fn operators(&self) -> &dyn Operators {
        &Absent
    }

    /// Operations between devices, which may be on several machines.
    fn collectives(&self) -> &dyn Collectives {
        &Absent
    }
}

/// Stands for an area that a backend lacks.
struct Absent;

/// The default body of every method.
macro_rules! unsupported {
    ($function:ident $(, $unused:expr)*) => {{
        $(let _ = $unused;)*
        Err($crate::HalError::Unsupported(const { $crate::table::Function::$function.name() }))
    }};
}
pub(crate) use unsupported;
