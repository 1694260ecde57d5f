//! The handles of a runtime whose backend is chosen at run time. They have no lifetime or backend
//! parameter, and are all `Send`, `Sync` and `'static`.
//!
//! ```
//! use aclguard_core::boxed::{Backend, DeviceBuffer, Runtime, Stream};
//!
//! struct Camera {
//!     stream: Stream,
//!     frame: DeviceBuffer<u8>,
//! }
//!
//! let backend: Backend = Box::new(aclguard_hal_mock::MockNpu::new());
//! let device = Runtime::new(backend)?.device(0)?;
//! let mut camera = Camera { stream: device.stream()?, frame: device.buffer(64)? };
//! camera.stream.fill(&mut camera.frame, 0)?;
//! # Ok::<(), aclguard_core::Error>(())
//! ```

/// Any backend.
pub type Backend = alloc::boxed::Box<dyn crate::Hal + Send + Sync>;

macro_rules! aliases {
    ($($name:ident $(<$parameter:ident>)?)*) => {$(
        #[doc = concat!("A [`", stringify!($name), "`](crate::", stringify!($name), ") on any [`Backend`].")]
        pub type $name$(<$parameter>)? = crate::$name<'static, $($parameter,)? Backend>;
    )*};
}

aliases! {
    Runtime Device Context Stream Event Completion DeviceBuffer<T> PinnedBuffer<T> Graph TaskGroup
    Model WorkMemory MediaStream Picture PictureBatch PicturePool Profiler Communicator
}

#[cfg(all(feature = "std", unix))]
aliases!(Subscription);

/// A [`BufferPool`](crate::BufferPool) on any [`Backend`].
pub type BufferPool<T, M = crate::OnDevice> = crate::BufferPool<'static, T, Backend, M>;

/// A [`VideoDecoder`](crate::VideoDecoder) on any [`Backend`].
#[cfg(feature = "std")]
pub type VideoDecoder = crate::VideoDecoder<Backend>;

/// A [`VideoEncoder`](crate::VideoEncoder) on any [`Backend`].
#[cfg(feature = "std")]
pub type VideoEncoder = crate::VideoEncoder<Backend>;
