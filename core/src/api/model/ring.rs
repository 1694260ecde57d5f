//! Memory for the inputs that a run supplies itself: its gear, and the settings of its AIPP.

use crate::api::Buffer;
use crate::api::buffer::ALIGNMENT;
use crate::api::prelude::*;

/// How many queued runs share one allocation.
const SLOTS: usize = 64;

/// AscendCL writes such an input at once, and the run reads it when its turn comes, so each queued
/// run gets bytes of its own.
pub(super) struct Ring<'s, H: Hal> {
    /// The vendor's index of the input.
    pub position: usize,
    size: usize,
    slots: Option<DeviceBuffer<'s, u8, H>>,
    next: usize,
}

impl<'s, H: Hal> Ring<'s, H> {
    pub fn new(position: usize, size: usize) -> Self {
        Self { position, size, slots: None, next: 0 }
    }

    /// The address and size of bytes that no queued run reads. An allocation with none left is
    /// dropped, and so is freed once its runs are over.
    pub fn free_slot(&mut self, model: &Owner<'s, H>, site: Site) -> Result<(*mut u8, usize)> {
        let stride = self.size.checked_next_multiple_of(ALIGNMENT).ok_or(Invalid::TooLarge)?;
        let (index, size) = (self.next, self.size);
        self.next = (index + 1) % SLOTS;
        if let Some(slots) = self.slots.take() {
            let address = slots.slice(index * stride..)?.as_ptr();
            let shared = model.caller().shared;
            if shared
                .with(|it| it.validator.may_overwrite(address.addr() as u64, size as u64, None))
            {
                self.slots = Some(slots);
                return Ok((address, size));
            }
        }
        let slots = self.slots.insert(Buffer::allocate(model, stride.saturating_mul(SLOTS), site)?);
        Ok((slots.slice(index * stride..)?.as_ptr(), size))
    }
}
