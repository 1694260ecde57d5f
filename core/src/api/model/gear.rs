//! Choosing one of the shapes that a model was compiled for.

use super::Model;
use super::dataset::Dataset;
use super::ring::Ring;
use crate::api::prelude::*;
use crate::validator::call::{self, SetGear};

/// The shapes of a run: one of those that the model was compiled for, or any that a model with
/// dynamic shapes takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gear<'a> {
    /// The only one, of a model whose inputs have no open dimension.
    Fixed,
    /// One of its [`batch_sizes`](Model::batch_sizes). With dynamic shapes, the first dimension of each
    /// input that leaves it open.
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
    /// The shape of each input, for a model with dynamic shapes.
    Shapes(&'a [&'a [i64]]),
}

/// The input through which a run learns its gear.
pub(super) struct Selector<'s, H: Hal> {
    pub ring: Ring<'s, H>,
    /// The largest batch, or the most pixels, of the model's gears.
    pub largest: u64,
}

impl<H: Hal> Model<'_, H> {
    /// The dimensions that a run of a model with dynamic shapes gives the program's input `index`.
    /// `first` counts those of the earlier inputs.
    pub(super) fn open_shape(
        declared: &[i64],
        gear: Gear<'_>,
        index: usize,
        first: usize,
    ) -> Result<IoDims> {
        const ANY_RANK: &[i64] = &[-2];
        let mut with_batch = [0; IoDims::MAX];
        let dims = match (gear, declared) {
            (Gear::Shapes(all), _) => all.get(index).copied(),
            (Gear::Dims(all), _) => all.get(first..first + declared.len()),
            (Gear::Batch(batch), [-1, rest @ ..]) => {
                with_batch[0] = batch.try_into().unwrap_or(-1);
                with_batch[1..declared.len()].copy_from_slice(rest);
                Some(&with_batch[..declared.len()])
            }
            _ => Some(declared),
        };
        let agrees = |(dim, declared): (&i64, &i64)| *declared < 0 || dim == declared;
        let fits = |dims: &&[i64]| {
            dims.iter().all(|&dim| dim >= 0)
                && (declared == ANY_RANK
                    || dims.len() == declared.len() && dims.iter().zip(declared).all(agrees))
        };
        Ok(dims
            .filter(fits)
            .and_then(|dims| IoDims::new(c"", dims))
            .ok_or(Invalid::InputShape { index })?)
    }

    /// `inputs` must hold a free slot of the selector at `index`.
    pub(super) fn set_gear(
        &self,
        inputs: &Dataset,
        index: usize,
        gear: Gear<'_>,
        site: Site,
    ) -> Result<()> {
        let (caller, model, dataset) = (self.owner.caller(), self.raw, inputs.raw);
        let models = caller.hal.models();
        let call = |gear| {
            let (model, index) = (Some(model.0), Some(index as u64));
            Call::Model(ModelCall::SetGear(SetGear { model, inputs: inputs.handle(), index, gear }))
        };
        // SAFETY: the dataset is live, and the validator finds no task that uses the slot.
        unsafe {
            match gear {
                Gear::Fixed | Gear::Shapes(_) => Err(Invalid::GearMissing.into()),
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
