//! Choosing one of the shapes that a model was compiled for.

use super::Model;
use super::dataset::Dataset;
use crate::api::Buffer;
use crate::api::buffer::ALIGNMENT;
use crate::api::prelude::*;
use crate::validator::call::{self, SetGear};

/// How many queued runs share one allocation for their selectors.
const SLOTS: usize = 64;

/// Which of the shapes that a model was compiled for a run has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gear<'a> {
    /// The only one, of a model without gears.
    Fixed,
    /// One of its [`batch_sizes`](Model::batch_sizes).
    Batch(u64),
    /// One of its [`resolutions`](Model::resolutions).
    Resolution {
        /// In pixels.
        height: u64,
        /// In pixels.
        width: u64,
    },
    /// All dimensions of all inputs, in one list.
    Dims(&'a [i64]),
}

/// The input through which a run learns its gear. AscendCL writes it at once, and the run reads it
/// when its turn comes, so each queued run gets bytes of its own.
pub(super) struct Selector<'s, H: Hal> {
    pub index: usize,
    size: usize,
    /// The largest batch, or the most pixels, of the model's gears.
    pub largest: u64,
    slots: Option<DeviceBuffer<'s, u8, H>>,
    taken: usize,
}

impl<'s, H: Hal> Selector<'s, H> {
    pub fn new(index: usize, size: usize) -> Self {
        Self { index, size, largest: 0, slots: None, taken: 0 }
    }

    /// The address of bytes that no queued run reads. A full allocation is dropped, and so is freed
    /// once its runs are over.
    pub fn free_slot(&mut self, model: &Owner<'s, H>, site: Site) -> Result<*mut u8> {
        let stride = self.size.checked_next_multiple_of(ALIGNMENT).ok_or(Invalid::TooLarge)?;
        if self.taken == SLOTS {
            (self.slots, self.taken) = (None, 0);
        }
        let slots = match &self.slots {
            Some(slots) => slots,
            None => self.slots.insert(Buffer::allocate(model, stride.saturating_mul(SLOTS), site)?),
        };
        Ok(slots.slice(self.taken * stride..)?.as_ptr())
    }

    /// A queued run reads the slot that was last given out.
    pub fn keep_slot(&mut self) {
        self.taken += 1;
    }
}

impl<H: Hal> Model<'_, H> {
    /// `inputs` must hold a free slot of the selector at `index`.
    pub(super) fn set_gear(
        &self,
        inputs: &Dataset<'_, '_, H>,
        index: usize,
        gear: Gear<'_>,
        site: Site,
    ) -> Result<()> {
        let (caller, model, dataset) = (self.owner.caller(), self.raw, inputs.raw());
        let models = caller.hal.models();
        let call = |gear| {
            let (model, index) = (Some(model.0), Some(index as u64));
            Call::Model(ModelCall::SetGear(SetGear { model, inputs: inputs.handle(), index, gear }))
        };
        // SAFETY: the dataset is live, and the validator finds no task that uses the slot.
        unsafe {
            match gear {
                Gear::Fixed => Err(Invalid::GearMissing.into()),
                Gear::Batch(size) => {
                    caller.call(&call(call::Gear::Batch(Some(size))), site, |_| {
                        models.set_batch_size(model, dataset, index, size)
                    })
                }
                Gear::Resolution { height, width } => {
                    let gear = call::Gear::Resolution { height: Some(height), width: Some(width) };
                    caller.call(&call(gear), site, |_| {
                        models.set_resolution(model, dataset, index, height, width)
                    })
                }
                Gear::Dims(dims) => {
                    let listed =
                        IoDims::new(c"", dims).ok_or(Invalid::OutOfRange { len: IoDims::MAX })?;
                    caller.call(&call(call::Gear::Dims(Some(dims))), site, |_| {
                        models.set_input_dims(model, dataset, index, &listed)
                    })
                }
            }
        }
    }
}
