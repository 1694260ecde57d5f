//! Closures as kernels.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use crate::device::cost;
use crate::prelude::*;
use crate::shared::drop_quietly;

const KERNEL_FAULT: AclCode = AclCode::RT_AICORE_EXCEPTION;

impl MockNpu {
    /// Queues `kernel` on `stream`, or on the current context's default stream.
    ///
    /// The task faults if the closure returns an error, with that code, and if it panics or uses a
    /// bad address, with 507015. The next wait for the stream returns the code. A closure that holds a
    /// clone of the NPU keeps the NPU alive for as long as it is queued. On WebAssembly a panic aborts.
    ///
    /// # Safety
    ///
    /// In [`RunMode::Device`](aclguard_hal::RunMode::Device), where kernels and the CPU share memory,
    /// the CPU must leave the bytes that the kernel uses alone until the task has ended. In host mode
    /// there is nothing to uphold.
    pub unsafe fn launch(
        &self,
        stream: Option<RawStream>,
        kernel: impl Fn(&mut KernelContext<'_>) -> HalResult<()> + Send + Sync + 'static,
    ) -> HalResult<()> {
        // This reference outlives the lock, so a refused closure is not dropped under it.
        let kernel = Kernel(Arc::new(kernel));
        self.locked_call(Function::aclrtLaunchKernel, |state| {
            let stream = state.launch_stream(stream)?;
            state.enqueue(stream, Task::Kernel(kernel.clone())).map(drop)
        })
    }
}

type KernelFn = dyn Fn(&mut KernelContext<'_>) -> HalResult<()> + Send + Sync;

#[derive(Clone)]
pub(crate) struct Kernel(Arc<KernelFn>);

impl Kernel {
    /// Call this with the lock released. Returns the virtual time that the kernel took.
    pub fn run(self, shared: &Shared, stream: RawStream) -> (Duration, Outcome) {
        let mut context = KernelContext { shared, stream, duration: cost::TASK, fault: None };
        let outcome = match catch_unwind(AssertUnwindSafe(|| (self.0)(&mut context))) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(error)) => {
                let code = Some(error.code()).filter(|code| *code != AclCode::SUCCESS);
                Err(Failure::new(code.unwrap_or(KERNEL_FAULT), "a kernel returned an error"))
            }
            Err(payload) => {
                fail(KERNEL_FAULT, format!("a kernel panicked: {}", panic_text(payload)))
            }
        };
        drop_quietly(self);
        // A bad address is the cause of whatever the closure made of it.
        (context.duration, context.fault.map_or(outcome, Err))
    }
}

pub(crate) fn panic_text(payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    let text = text.unwrap_or("no message").to_owned();
    drop_quietly(payload);
    text
}

/// A running kernel's view of its device.
///
/// An address is the number behind a pointer from `malloc`, as in `pointer.addr().get()`, plus any
/// offset in bytes; it needs no alignment. Each access must lie within one live allocation of the
/// stream's device, of an enabled peer or, in device run mode, of pinned memory. Any other touches
/// nothing, returns 507015, fails every later access, and faults the task even if the closure
/// ignores the error.
pub struct KernelContext<'a> {
    shared: &'a Shared,
    stream: RawStream,
    duration: Duration,
    fault: Option<Failure>,
}

impl KernelContext<'_> {
    /// Declares how much virtual time the kernel takes; 1 µs otherwise.
    pub fn set_duration(&mut self, duration: Duration) {
        self.duration = duration;
    }

    /// The number at `address`.
    pub fn read<T: Scalar>(&mut self, address: usize) -> HalResult<T> {
        self.access(address, size_of::<T>(), |memory| {
            // SAFETY: `access` vouches for the range, and any bytes make a `Scalar`.
            unsafe { memory.cast::<T>().read_unaligned() }
        })
    }

    /// The `count` numbers that start at `address`. Read `u8` for bytes.
    pub fn read_vec<T: Scalar>(&mut self, address: usize, count: usize) -> HalResult<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        self.access(address, count.saturating_mul(size_of::<T>()), |memory| {
            // SAFETY: `access` vouches for `count` numbers, and any bytes make a `Scalar`.
            (0..count).map(|at| unsafe { memory.cast::<T>().add(at).read_unaligned() }).collect()
        })
    }

    /// Stores `value` at `address`.
    pub fn write<T: Scalar>(&mut self, address: usize, value: T) -> HalResult<()> {
        self.write_slice(address, slice::from_ref(&value))
    }

    /// Stores `values` from `address` on. Write `u8` for bytes.
    pub fn write_slice<T: Scalar>(&mut self, address: usize, values: &[T]) -> HalResult<()> {
        let size = size_of_val(values);
        if size == 0 {
            return Ok(());
        }
        self.access(address, size, |memory| {
            // SAFETY: `access` vouches for `size` bytes, and a `Scalar` has no padding.
            unsafe { memory.copy_from(values.as_ptr().cast(), size) }
        })
    }

    /// Hands `touch` a pointer to `size` valid bytes. The lock keeps them from being freed meanwhile.
    fn access<R>(
        &mut self,
        address: usize,
        size: usize,
        touch: impl FnOnce(*mut u8) -> R,
    ) -> HalResult<R> {
        if self.fault.is_some() {
            return Err(KERNEL_FAULT.into());
        }
        let touched = self.shared.with(|state| {
            // A long kernel is not a stuck one.
            state.note_progress();
            state.kernel_memory(self.stream, address, size).map(touch)
        });
        touched.map_err(|reason| {
            let reason = format!("a kernel used a bad address: {reason}");
            self.fault = Some(Failure::new(KERNEL_FAULT, reason));
            KERNEL_FAULT.into()
        })
    }
}

#[cfg(feature = "operators")]
impl KernelContext<'_> {
    /// Runs an operator's kernel on the tensors at these addresses. Returns whether it used any of
    /// the `watched` bytes, and the shapes that it found.
    pub(crate) fn compute(
        &mut self,
        name: &str,
        kernel: &aclguard_operators::Kernel,
        addresses: &[u64],
        watched: std::ops::Range<u64>,
    ) -> HalResult<(bool, aclguard_operators::Shapes)> {
        let mut memory = Watching { memory: self, watched, was_used: false };
        let shapes = kernel.run_shaping(&mut memory, addresses);
        shapes.map(|shapes| (memory.was_used, shapes)).map_err(|fault| {
            self.fault
                .get_or_insert_with(|| Failure::new(KERNEL_FAULT, format!("{name}: {fault}")));
            KERNEL_FAULT.into()
        })
    }
}

/// Memory that notes whether some of its bytes are used.
#[cfg(feature = "operators")]
struct Watching<'a> {
    memory: &'a mut dyn aclguard_operators::Memory,
    watched: std::ops::Range<u64>,
    was_used: bool,
}

#[cfg(feature = "operators")]
impl Watching<'_> {
    fn note(&mut self, address: u64, size: usize) {
        let end = address.saturating_add(size as u64);
        self.was_used |= address.max(self.watched.start) < end.min(self.watched.end);
    }
}

#[cfg(feature = "operators")]
impl aclguard_operators::Memory for Watching<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.note(address, bytes.len());
        self.memory.read(address, bytes)
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.note(address, bytes.len());
        self.memory.write(address, bytes)
    }
}

#[cfg(feature = "operators")]
#[doc(hidden)]
impl aclguard_operators::Memory for KernelContext<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        let (target, size) = (bytes.as_mut_ptr(), bytes.len());
        // SAFETY: `access` vouches for `size` bytes, and the slice has as many.
        size == 0
            || self
                .access(address as usize, size, |memory| unsafe { memory.copy_to(target, size) })
                .is_ok()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> bool {
        self.write_slice(address as usize, bytes).is_ok()
    }
}

impl fmt::Debug for KernelContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelContext").field("stream", &self.stream).finish_non_exhaustive()
    }
}

/// A number that a kernel can read and write, in the host's byte order. This trait is sealed.
pub trait Scalar: Copy + sealed::AnyBytes {}

mod sealed {
    /// Only for types that have no padding and no invalid bit pattern.
    pub trait AnyBytes {}
}

macro_rules! scalars {
    ($($number:ty)*) => {$(
        impl sealed::AnyBytes for $number {}
        impl Scalar for $number {}
    )*};
}

scalars!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);
