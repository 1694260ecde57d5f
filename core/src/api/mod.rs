//! The safe API.
//!
//! Its soundness rests on three things. Queued work uses only buffers that the runtime owns, so a
//! forgotten handle can only leak. Queuing a write takes `&mut`, and a host reference is given out
//! only after the validator has found no conflicting task, so the two exclude each other. And every
//! release goes through the ledger, which holds it back until the validator agrees. The
//! launch of a graph borrows no buffer, so bytes that a graph uses are lent to the host only for a scope.
//!
//! That its results are right rests on `faults`, through which every task and every access of the host goes.

/// Implements `Debug` as the type's name and one value that identifies the object.
macro_rules! debug_as_handle {
    ($name:ident<$($parameter:tt),+>, |$it:ident| $value:expr) => {
        impl<H: aclguard_hal::Hal> core::fmt::Debug for $name<$($parameter),+> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let $it = self;
                f.debug_tuple(stringify!($name)).field(&$value).finish()
            }
        }
    };
}

mod buffer;
#[cfg(feature = "std")]
mod callbacks;
mod capture;
#[cfg(feature = "alloc")]
mod collectives;
mod completion;
mod context;
mod error;
mod event;
mod faults;
#[cfg(feature = "std")]
mod gate;
mod graph;
mod ledger;
mod link;
mod media;
mod model;
pub(crate) mod output;
mod path;
mod pool;
mod prelude;
mod profiling;
mod queuing;
mod release;
mod report;
mod runtime;
mod span;
#[allow(missing_docs, reason = "mostly internal")]
mod storage;
mod stream;
mod tensors;
#[cfg(feature = "std")]
mod timer;
mod transfer;
mod views;
mod waiting;

pub use buffer::{Buffer, DeviceBuffer, Memory, OnDevice, Pinned, PinnedBuffer, QueuedCopyTo};
pub use capture::Captured;
#[cfg(feature = "alloc")]
pub use collectives::{Collectives, Communicator};
pub use completion::{Completion, EventCompletion};
pub use context::{Context, Device};
pub use error::{DeviceError, Error, Invalid, Misuse, Result};
pub use event::Event;
pub use graph::{Graph, Kernels, TaskGroup};
pub use media::{Canvas, Letterbox, MediaStream, Picture, PicturePool};
#[cfg(feature = "alloc")]
pub use media::{PictureBatch, Slot};
#[cfg(feature = "std")]
pub use media::{VideoDecoder, VideoEncoder};
pub use model::{Gear, Model, Tensor, WorkMemory};
pub use path::{FilePath, ModelPath};
pub use pool::BufferPool;
pub use profiling::{Collection, Profiler};
#[cfg(all(feature = "std", unix))]
pub use profiling::{OperatorRecord, Subscription};
pub use runtime::{Builder, Runtime};
pub use storage::{Capacities, FixedStorage, Storage};
pub use stream::{Operand, Stream};
pub use tensors::{Element, Float, Operators, ShapeError, TensorSource, TensorView, TensorViewMut};
pub use views::{Slice, SliceMut, Source, Target};
