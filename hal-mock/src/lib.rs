//! A simulated Ascend NPU, for testing AscendCL programs without hardware.
//!
//! [`MockNpu`] implements [`Hal`](aclguard_hal::Hal). It moves real bytes and runs closures as
//! kernels, in virtual time. Queued work runs only when something waits, polls or steps it, in an
//! order drawn from a seed. A program that lacks a wait therefore computes wrong bytes under some
//! seeds, and the same wrong bytes each time that one thread runs it with such a seed.
//!
//! It also replays graphs, runs models and profiles them. A model's outputs come from a closure given
//! to [`MockNpu::register_model`] or, with the feature `onnx`, from an `.onnx` file beside its `.om`.
//! With the feature `media` it scales pictures and codes JPEG and PNG, and with `h264` video.
//!
//! The mock is a device and holds no rules: it fails a call that it cannot carry out, and leaves
//! races and leaks to `aclguard-core`.
//!
//! ```
//! use aclguard_hal::{AllocPolicy, CopyKind, Devices, Memory, Streams, Timeout};
//! use aclguard_hal_mock::MockNpu;
//!
//! let npu = MockNpu::builder().seed(7).build();
//! npu.set_device(0)?;
//! let memory = npu.malloc(4, AllocPolicy::default())?;
//! let address = memory.addr().get();
//! let mut answer = 0_u32;
//!
//! // SAFETY: both ranges hold four bytes, and the wait comes before the download and the release.
//! unsafe {
//!     npu.launch(None, move |kernel| kernel.write(address, 42_u32))?;
//!     assert_eq!(npu.stats().pending_tasks, 1);
//!
//!     npu.synchronize_stream(None, Timeout::Never)?;
//!     npu.memcpy((&raw mut answer).cast(), memory.as_ptr(), 4, CopyKind::DeviceToHost)?;
//!     npu.free(memory)?;
//!     npu.reset_device(0)?;
//! }
//! assert_eq!(answer, 42);
//! assert_eq!(npu.stats().reclaimed.allocations, 0);
//! # Ok::<(), aclguard_hal::HalError>(())
//! ```

mod builder;
#[doc(hidden)]
pub mod c_interface;
mod device;
mod failure;
mod files;
mod hal;
mod inject;
mod kernel;
mod media;
mod model;
mod npu;
mod pages;
mod pipe;
mod prelude;
#[cfg(not(target_family = "wasm"))]
mod pump;
mod ranks;
mod shared;
mod stats;
mod thread;
mod trace;
mod wait;

pub use builder::Builder;
pub use inject::InjectError;
pub use kernel::{KernelContext, Scalar};
pub use model::ModelRun;
#[doc(hidden)]
pub use model::has_only_twin;
pub use npu::MockNpu;
pub use stats::{Objects, Stats};
pub use thread::is_simulating;
