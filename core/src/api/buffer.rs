//! Typed memory that the runtime owns.

use core::marker::PhantomData;
use core::ptr::NonNull;

use aclguard_hal::AllocPolicy;
use bytemuck::Pod;

use super::ledger::Object;
use super::span::Span;
use super::transfer;
use crate::api::prelude::*;

/// What buffers start on. The device asks it of queued copies and of tensors.
pub(super) const ALIGNMENT: usize = 64;

impl Address {
    /// Where a buffer starts in the allocation at this address.
    pub(super) fn aligned(self) -> Self {
        Self(self.0.map_addr(|start| start.saturating_add(start.get().wrapping_neg() % ALIGNMENT)))
    }
}

pub(super) mod sealed {
    pub trait Memory {
        const IS_DEVICE: bool;
    }
}

/// Where a buffer lies: [`OnDevice`] or [`Pinned`].
pub trait Memory: sealed::Memory {}

/// Device memory.
#[derive(Debug)]
pub enum OnDevice {}

/// Pinned host memory.
#[derive(Debug)]
pub enum Pinned {}

impl sealed::Memory for OnDevice {
    const IS_DEVICE: bool = true;
}

impl sealed::Memory for Pinned {
    const IS_DEVICE: bool = false;
}

impl Memory for OnDevice {}
impl Memory for Pinned {}

/// The directions in which a stream can copy: all but host to host.
pub trait QueuedCopyTo<To>: Memory {}

impl QueuedCopyTo<OnDevice> for Pinned {}
impl QueuedCopyTo<OnDevice> for OnDevice {}
impl QueuedCopyTo<Pinned> for OnDevice {}

/// Elements of plain data in device or pinned memory.
///
/// It may be dropped while queued work still uses it: the memory is then freed after a wait has
/// shown that work complete.
pub struct Buffer<'s, T, H: Hal, M> {
    owner: Owner<'s, H>,
    start: Address,
    len: usize,
    kind: PhantomData<(T, M)>,
}

/// Device memory, from [`Context::buffer`](super::Context::buffer).
pub type DeviceBuffer<'s, T, H> = Buffer<'s, T, H, OnDevice>;

/// Pinned host memory, from [`Context::pinned`](super::Context::pinned).
pub type PinnedBuffer<'s, T, H> = Buffer<'s, T, H, Pinned>;

impl<'s, T: Pod, H: Hal, M: Memory> Buffer<'s, T, H, M> {
    const FAMILY: Family = if M::IS_DEVICE { Family::Device } else { Family::Pinned };

    pub(super) fn allocate(context: &Owner<'s, H>, len: usize, site: Site) -> Result<Self> {
        let buffer = Self::uninitialized(context, len, site)?;
        let (caller, target) = (buffer.owner.caller(), buffer.span().end());
        // SAFETY: nobody else has the buffer yet.
        let zero = || unsafe { transfer::fill(caller, target, 0, None, site) };
        caller.despite_capture(site, zero)?;
        Ok(buffer)
    }

    pub(super) fn allocate_from(context: &Owner<'s, H>, data: &[T], site: Site) -> Result<Self> {
        let buffer = Self::uninitialized(context, data.len(), site)?;
        let (caller, target) = (buffer.owner.caller(), buffer.span());
        // SAFETY: nobody else has the buffer yet.
        caller.despite_capture(site, || unsafe { target.copy_from_slice(data, site) })?;
        Ok(buffer)
    }

    pub(super) fn import(
        context: &Owner<'s, H>,
        address: NonNull<T>,
        len: usize,
        site: Site,
    ) -> Result<Self> {
        if !address.is_aligned() {
            return Err(Invalid::Misaligned.into());
        }
        Self::add(context, len, true, 0, site, |_, _| Ok(address.cast()))
    }

    /// `owner` owns `len` elements at `start`.
    pub(super) fn from_parts(owner: Owner<'s, H>, start: Address, len: usize) -> Self {
        Self { owner, start, len, kind: PhantomData }
    }

    /// # Safety
    ///
    /// Its allocation must hold that many initialized elements.
    pub(super) unsafe fn set_len(&mut self, len: usize) {
        self.len = len;
    }

    /// The host must not read it before it is written.
    // Inlined, its large frame would be on the stack while the buffer is filled.
    #[inline(never)]
    pub(super) fn uninitialized(context: &Owner<'s, H>, len: usize, site: Site) -> Result<Self> {
        let mut slack = 0;
        loop {
            let mut buffer = Self::add(context, len, false, slack, site, |hal, size| {
                if M::IS_DEVICE {
                    hal.malloc(size, AllocPolicy::default())
                } else {
                    hal.malloc_host(size)
                }
            })?;
            // A board does not align pinned memory. Only then is more asked for, so that a memory
            // checker still sees the true end of the others.
            let aligned = buffer.start.aligned();
            if len == 0 {
                return Ok(buffer);
            } else if aligned.0.addr().get() - buffer.start.0.addr().get() <= slack {
                buffer.start = aligned;
                return Ok(buffer);
            }
            slack = ALIGNMENT - 1;
        }
    }

    fn add(
        context: &Owner<'s, H>,
        len: usize,
        is_borrowed: bool,
        slack: usize,
        site: Site,
        allocate: impl FnOnce(&H, usize) -> HalResult<NonNull<u8>>,
    ) -> Result<Self> {
        const {
            assert!(
                size_of::<T>() > 0 && align_of::<T>() <= ALIGNMENT,
                "an element must have a size, and need at most 64-byte alignment"
            )
        };
        let size = len.checked_mul(size_of::<T>()).and_then(|size| size.checked_add(slack));
        let size = size.filter(|&size| isize::try_from(size).is_ok()).ok_or(Invalid::TooLarge)?;
        let owner = context.child(TableKind::Buffers, site)?;
        // AscendCL refuses to allocate nothing, which an operator with no workspace asks for.
        if size == 0 {
            let start = Address(NonNull::<T>::dangling().cast());
            return Ok(Self { owner, start, len, kind: PhantomData });
        }
        let call = Call::Allocate { family: Self::FAMILY, size: Some(size as u64), padded: true };
        let start = Address(owner.caller().call(&call, site, |hal| allocate(hal, size))?);
        owner.own(Object::Memory(start, Self::FAMILY), is_borrowed);
        Ok(Self { owner, start, len, kind: PhantomData })
    }

    pub(super) fn span(&self) -> Span<'_, 's, H> {
        let Self { ref owner, start, len, .. } = *self;
        let (stride, family) = (size_of::<T>(), Self::FAMILY);
        Span { owner, start, len, stride, family, offset: 0, is_tail: true }
    }
}
