//! Some elements of a buffer: the one place that copies, fills and borrows them.

use core::ops::{Bound, RangeBounds};
use core::ptr::NonNull;

use aclguard_hal::{CopyKind, Hal, RawStream, RunMode};
use bytemuck::Pod;

use super::ledger::Address;
use super::link::{Caller, Owner, handle_of};
use super::{Invalid, Operand, Result};
use crate::Site;
use crate::validator::call::{self, Call, CopyCall, Family, FillCall, Pointer, Shape};

/// It is `pub` only because the sealed traits name it. Holding one says nothing about who else may
/// use the bytes, so whatever writes them is `unsafe`.
pub struct Span<'a, 's, H: Hal> {
    pub(super) owner: &'a Owner<'s, H>,
    pub(super) start: Address,
    /// In elements of `stride` bytes, which is not 0.
    pub(super) len: usize,
    pub(super) stride: usize,
    pub(super) family: Family,
}

impl<H: Hal> Clone for Span<'_, '_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Hal> Copy for Span<'_, '_, H> {}

/// One end of a copy.
#[derive(Clone, Copy)]
struct End {
    address: *mut u8,
    len: usize,
    family: Family,
}

impl End {
    fn of_slice<T>(slice: *mut [T]) -> Self {
        Self { address: slice.cast(), len: slice.len(), family: Family::Pageable }
    }

    fn pointer(self) -> Pointer {
        if self.family == Family::Pageable {
            Pointer::Local
        } else {
            Pointer::at(self.address.addr() as u64)
        }
    }
}

/// # Safety
///
/// Both ends must be valid for their lengths during the call, and `target` must be borrowed
/// exclusively. With a stream, that must be live, and both ends must be buffers of the caller's runtime.
unsafe fn copy<H: Hal>(
    caller: Caller<'_, '_, H>,
    source: End,
    target: End,
    stride: usize,
    stream: Option<RawStream>,
    site: Site,
) -> Result<()> {
    if source.len != target.len {
        return Err(Invalid::LengthMismatch { source: source.len, target: target.len }.into());
    }
    let count = source.len * stride;
    if count == 0 {
        return Ok(());
    }
    let kind =
        match (caller.run_mode(), source.family == Family::Device, target.family == Family::Device)
        {
            (RunMode::Device, ..) | (_, true, true) => CopyKind::DeviceToDevice,
            (_, false, true) => CopyKind::HostToDevice,
            (_, true, false) => CopyKind::DeviceToHost,
            (_, false, false) => CopyKind::HostToHost,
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

impl<'a, 's, H: Hal> Span<'a, 's, H> {
    fn bytes(self) -> usize {
        self.len * self.stride
    }

    fn end(self) -> End {
        End { address: self.start.0.as_ptr(), len: self.len, family: self.family }
    }

    pub(super) fn part(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let first = match range.start_bound() {
            Bound::Included(&first) => Some(first),
            Bound::Excluded(&before) => before.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => Some(self.len),
        };
        let (first, end) = first
            .zip(end)
            .filter(|&(first, end)| first <= end && end <= self.len)
            .ok_or(Invalid::OutOfRange { len: self.len })?;
        // Not `add`: on a card the address is not in any allocation of this process.
        let start = NonNull::new(self.start.0.as_ptr().wrapping_add(first * self.stride))
            .ok_or(Invalid::TooLarge)?;
        Ok(Self { start: Address(start), len: end - first, ..self })
    }

    pub(super) fn operand(self, write: bool) -> Operand<'a, 's> {
        Operand {
            shared: self.owner.link.parts().1,
            bytes: call::Operand {
                pointer: self.end().pointer(),
                size: Some(self.bytes() as u64),
                write,
            },
        }
    }

    pub(super) fn is_host_visible(self) -> bool {
        self.family != Family::Device || self.owner.caller().run_mode() == RunMode::Device
    }

    /// The elements, if the CPU can address them and no queued task conflicts with that use.
    pub(super) fn borrow<T: Pod>(self, write: bool, site: Site) -> Result<NonNull<[T]>> {
        if !self.is_host_visible() {
            return Err(Invalid::NotHostVisible.into());
        }
        if self.len > 0 {
            self.owner.caller().call_unbound(
                &Call::Borrow(self.operand(write).bytes),
                site,
                |_| Ok(()),
            )?;
        }
        Ok(NonNull::slice_from_raw_parts(self.start.0.cast(), self.len))
    }

    pub(super) fn copy_to_slice<T: Pod>(self, target: &mut [T], site: Site) -> Result<()> {
        // SAFETY: the span lies in a live buffer, and `target` is borrowed exclusively.
        unsafe {
            copy(self.owner.caller(), self.end(), End::of_slice(target), self.stride, None, site)
        }
    }

    /// # Safety
    ///
    /// The span must be borrowed exclusively.
    pub(super) unsafe fn copy_from_slice<T: Pod>(self, source: &[T], site: Site) -> Result<()> {
        // SAFETY: the span lies in a live buffer, and the source is only read.
        unsafe {
            copy(
                self.owner.caller(),
                End::of_slice(core::ptr::from_ref(source).cast_mut()),
                self.end(),
                self.stride,
                None,
                site,
            )
        }
    }

    /// # Safety
    ///
    /// The span must be borrowed exclusively, and `stream` must be a live one of the caller's context.
    pub(super) unsafe fn copy_from(
        self,
        source: Self,
        caller: Caller<'_, 's, H>,
        stream: Option<RawStream>,
        site: Site,
    ) -> Result<()> {
        [source, self]
            .iter()
            .try_for_each(|span| caller.require_same_runtime(span.owner.caller().shared))?;
        // SAFETY: both spans lie in live buffers of this runtime.
        unsafe { copy(caller, source.end(), self.end(), self.stride, stream, site) }
    }

    /// # Safety
    ///
    /// As for [`copy_from`](Self::copy_from).
    pub(super) unsafe fn fill(
        self,
        byte: u8,
        caller: Caller<'_, 's, H>,
        stream: Option<RawStream>,
        site: Site,
    ) -> Result<()> {
        caller.require_same_runtime(self.owner.caller().shared)?;
        let (address, count) = (self.start.0.as_ptr(), self.bytes());
        if count == 0 {
            return Ok(());
        }
        let size = Some(count as u64);
        let call = FillCall {
            dst: self.end().pointer(),
            dest_max: size,
            count: size,
            stream: stream.map(|stream| handle_of(stream.0)),
        };
        // SAFETY: as for a copy. The CPU can write pinned memory itself.
        caller.call(&Call::Fill(call), site, |hal| unsafe {
            match (stream, self.family) {
                (Some(_), _) => hal.memset_async(address, byte, count, stream),
                (None, Family::Device) => hal.memset(address, byte, count),
                (None, _) => {
                    address.write_bytes(byte, count);
                    Ok(())
                }
            }
        })
    }
}
