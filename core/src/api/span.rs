//! Some elements of a buffer: taking them apart, and lending them to the host.

use core::marker::PhantomData;
use core::ops::{Bound, RangeBounds};
use core::ptr::NonNull;

use bytemuck::Pod;

use super::Operand;
use super::faults::{Extent, Use};
use super::link::InProgress;
use super::transfer::{self, End};
use crate::api::prelude::*;
use crate::validator::call::{self};

/// Holding one says nothing about who else may use the bytes, so whatever writes them is `unsafe`.
pub(super) struct Span<'a, 's, H: Hal> {
    pub(super) owner: &'a Owner<'s, H>,
    pub(super) start: Address,
    /// In elements of `stride` bytes, which is not 0.
    pub(super) len: usize,
    pub(super) stride: usize,
    pub(super) family: Family,
    /// The bytes of its buffer before it.
    pub(super) offset: usize,
    /// It ends where its buffer does.
    pub(super) is_tail: bool,
}

impl<H: Hal> Clone for Span<'_, '_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Hal> Copy for Span<'_, '_, H> {}

impl<'a, 's, H: Hal> Span<'a, 's, H> {
    fn bytes(self) -> usize {
        self.len * self.stride
    }

    /// Its place in its buffer, unless it is empty.
    fn place(self) -> Option<Part> {
        let end = if self.is_tail { usize::MAX } else { self.offset + self.bytes() };
        let extent = Extent::Bytes { start: self.offset, end };
        (self.len > 0).then_some(Part { buffer: self.owner.key, extent })
    }

    pub(super) fn end(self) -> End {
        End {
            address: self.start.0.as_ptr(),
            len: self.len,
            stride: self.stride,
            family: self.family,
            runtime: Some(self.owner.caller().runtime()),
            part: self.place(),
        }
    }

    pub(super) fn part(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let (first, end) = bounds_of(range, self.len)?;
        // Not `add`: on a card the address is not in any allocation of this process.
        let start = NonNull::new(self.start.0.as_ptr().wrapping_add(first * self.stride))
            .ok_or(Invalid::TooLarge)?;
        let (offset, is_tail) =
            (self.offset + first * self.stride, self.is_tail && end == self.len);
        Ok(Self { start: Address(start), len: end - first, offset, is_tail, ..self })
    }

    pub(super) fn access(self, write: bool) -> call::Operand {
        call::Operand { pointer: self.end().pointer(), size: Some(self.bytes() as u64), write }
    }

    pub(super) fn operand<T>(self, how: Use) -> Operand<'a> {
        Operand {
            runtime: self.owner.caller().runtime(),
            borrow: PhantomData,
            // Only device allocations are padded.
            is_padded: self.is_tail && self.family == Family::Device,
            bytes: self.access(how != Use::Read),
            how,
            part: self.place(),
            element: Some((core::any::type_name::<T>(), size_of::<T>())),
            picture: None,
            is_batch: false,
            is_large_enough: false,
        }
    }

    /// Checks that no queued task conflicts with a use that lasts beyond this call.
    pub(super) fn require_idle(self, write: bool, site: Site) -> Result<()> {
        if self.len == 0 {
            return Ok(());
        }
        self.owner.caller().call_unbound(&Call::Borrow(self.access(write)), site, |_| Ok(()))
    }

    /// Checks that none of it comes from a failed task. No task that writes it may be in flight.
    pub(super) fn require_untainted(self, site: Site) -> Result<()> {
        let caller = self.owner.caller();
        let taint = caller.with_log(|state| state.ledger.taint_in(self.place()?)).flatten();
        taint.map_or(Ok(()), |(fault, ..)| Err(caller.tainted(fault, site)))
    }

    pub(super) fn is_host_visible(self) -> bool {
        self.family != Family::Device || self.owner.caller().run_mode() == RunMode::Device
    }

    /// The elements, if the CPU can address them and no queued task conflicts with that use.
    pub(super) fn borrow<T: Pod>(self, write: bool, site: Site) -> Result<NonNull<[T]>> {
        if !self.is_host_visible() {
            return Err(Invalid::NotHostVisible.into());
        }
        self.require_idle(write, site)?;
        self.require_untainted(site)?;
        Ok(NonNull::slice_from_raw_parts(self.start.0.cast(), self.len))
    }

    /// Shows `work` the elements, which the CPU must be able to address, if no queued task conflicts
    /// with that use. No replay that would conflict can be launched meanwhile.
    pub(super) fn visit<T: Pod, R>(
        self,
        how: Use,
        site: Site,
        work: impl FnOnce(NonNull<[T]>) -> R,
    ) -> Result<R> {
        let (caller, call) = (self.owner.caller(), Call::Visit(self.access(how != Use::Read)));
        let ticket = (self.len > 0).then(|| caller.shared.begin(&call, site, caller.context));
        let _visit = InProgress(caller.shared, ticket.transpose()?);
        if how != Use::Overwrite {
            self.require_untainted(site)?;
        }
        let result = work(NonNull::slice_from_raw_parts(self.start.0.cast(), self.len));
        if let Some(part) = self.place().filter(|_| how == Use::Overwrite) {
            caller.with_log(|state| state.ledger.write(part, None));
        }
        Ok(result)
    }

    pub(super) fn copy_to_slice<T: Pod>(self, target: &mut [T], site: Site) -> Result<()> {
        // SAFETY: the span lies in a live buffer, and `target` is borrowed exclusively.
        unsafe {
            transfer::copy(self.owner.caller(), self.end(), End::of_slice(target), None, site)
        }
    }

    /// # Safety
    ///
    /// The span must be borrowed exclusively.
    pub(super) unsafe fn copy_from_slice<T: Pod>(self, source: &[T], site: Site) -> Result<()> {
        let source = End::of_slice(core::ptr::from_ref(source).cast_mut());
        // SAFETY: the span lies in a live buffer, and the source is only read.
        unsafe { transfer::copy(self.owner.caller(), source, self.end(), None, site) }
    }
}

/// The first index of `range` and the one after its last, if it lies within `len` elements.
pub(super) fn bounds_of(range: impl RangeBounds<usize>, len: usize) -> Result<(usize, usize)> {
    let first = match range.start_bound() {
        Bound::Included(&first) => Some(first),
        Bound::Excluded(&before) => before.checked_add(1),
        Bound::Unbounded => Some(0),
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.checked_add(1),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => Some(len),
    };
    let bounds = first.zip(end).filter(|&(first, end)| first <= end && end <= len);
    Ok(bounds.ok_or(Invalid::OutOfRange { len })?)
}
