//! Copies and fills, blocking or queued.

use aclguard_hal::{CopyKind, Hal, RawStream, RunMode};

use super::link::{Caller, RuntimeId, handle_of};
use super::{Invalid, Result};
use crate::Site;
use crate::validator::call::{Call, CopyCall, Family, FillCall, Operand, Pointer, Shape};

/// One end of a transfer. It is `pub` only because the sealed traits name it.
#[derive(Clone, Copy)]
pub struct End {
    pub(super) address: *mut u8,
    /// In elements of `stride` bytes.
    pub(super) len: usize,
    pub(super) stride: usize,
    pub(super) family: Family,
    /// `None` for the program's own memory.
    pub(super) runtime: Option<RuntimeId>,
}

impl End {
    pub(super) fn of_slice<T>(slice: *mut [T]) -> Self {
        Self {
            address: slice.cast(),
            len: slice.len(),
            stride: size_of::<T>(),
            family: Family::Pageable,
            runtime: None,
        }
    }

    pub(super) fn pointer(self) -> Pointer {
        if self.runtime.is_some() {
            Pointer::at(self.address.addr() as u64)
        } else {
            Pointer::Local
        }
    }
}

/// # Safety
///
/// Both ends must be valid during the call and of one element type, and `target` must be borrowed
/// exclusively. A stream must be a live one of the caller's context, and then both ends must be buffers.
pub(super) unsafe fn copy<H: Hal>(
    caller: Caller<'_, '_, H>,
    source: End,
    target: End,
    stream: Option<RawStream>,
    site: Site,
) -> Result<()> {
    source
        .runtime
        .into_iter()
        .chain(target.runtime)
        .try_for_each(|runtime| caller.require_same_runtime(runtime))?;
    if source.len != target.len {
        return Err(Invalid::LengthMismatch { source: source.len, target: target.len }.into());
    }
    let count = source.len * source.stride;
    if count == 0 {
        return Ok(());
    }
    let kind = match (source.family == Family::Device, target.family == Family::Device) {
        (true, true) => CopyKind::DeviceToDevice,
        _ if caller.run_mode() == RunMode::Device => CopyKind::DeviceToDevice,
        (false, true) => CopyKind::HostToDevice,
        (true, false) => CopyKind::DeviceToHost,
        (false, false) => CopyKind::HostToHost,
    };
    let shape = Shape::Linear { dest_max: Some(count as u64), count: Some(count as u64) };
    let call = CopyCall {
        dst: target.pointer(),
        src: source.pointer(),
        shape,
        kind: Some(kind as i64),
        stream: stream.map(|stream| handle_of(stream.0)),
    };
    // SAFETY: the exclusive borrow keeps the ranges apart and the host away. The validator has found
    // no conflicting task, and from now on refuses what would conflict with this one, a free included.
    caller.call(&Call::Copy(call), site, |hal| unsafe {
        match stream {
            Some(_) => hal.memcpy_async(target.address, source.address, count, kind, stream),
            None => hal.memcpy(target.address, source.address, count, kind),
        }
    })
}

/// # Safety
///
/// As for [`copy`]. `target` must be a buffer, and with a stream one of device memory.
pub(super) unsafe fn fill<H: Hal>(
    caller: Caller<'_, '_, H>,
    target: End,
    byte: u8,
    stream: Option<RawStream>,
    site: Site,
) -> Result<()> {
    target.runtime.into_iter().try_for_each(|runtime| caller.require_same_runtime(runtime))?;
    let (address, count) = (target.address, target.len * target.stride);
    if count == 0 {
        return Ok(());
    }
    let size = Some(count as u64);
    if target.family != Family::Device {
        let call = Call::Visit(Operand { pointer: target.pointer(), size, write: true });
        return caller.call_unbound(&call, site, |_| {
            // SAFETY: as for a copy. The CPU can write pinned memory itself.
            unsafe { address.write_bytes(byte, count) };
            Ok(())
        });
    }
    let call = FillCall {
        dst: target.pointer(),
        dest_max: size,
        count: size,
        stream: stream.map(|stream| handle_of(stream.0)),
    };
    // SAFETY: as for a copy.
    caller.call(&Call::Fill(call), site, |hal| unsafe {
        match stream {
            Some(_) => hal.memset_async(address, byte, count, stream),
            None => hal.memset(address, byte, count),
        }
    })
}
