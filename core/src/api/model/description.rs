//! What a model says about its tensors and its gears.

use core::ffi::CStr;

use aclguard_hal::{MAX_GEARS, Models, RawModelDesc, TensorFormat};

use super::Model;
use super::gear::Selector;
use super::ring::Ring;
use crate::api::prelude::*;
use crate::api::report;

const SELECTOR: &CStr = c"ascend_mbatch_shape_data";
/// Its bytes say where the device reads a picture, so they may come only from settings that we know.
const PREPROCESSING: &[u8] = b"ascend_dynamic_aipp_data";

/// One input or output of a [`Model`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tensor<'a> {
    /// Its name in the model.
    pub name: &'a CStr,
    /// The bytes that its buffer must hold, whatever the gear. With dynamic shapes it is the most that
    /// it may need, or 0 if the model sets no bound.
    pub size: usize,
    /// The type of its elements.
    pub data_type: DataType,
    /// Their layout.
    pub format: TensorFormat,
    dims: IoDims,
}

impl Tensor<'_> {
    /// Its dimensions, with -1 for one that varies.
    pub fn dims(&self) -> &[i64] {
        self.dims.dims()
    }
}

/// Only its model can reach it, so no rule concerns it and the validator is not told of it.
pub(super) struct Description {
    raw: RawModelDesc,
    created: Site,
    /// With those that a run supplies itself.
    pub inputs: usize,
    pub outputs: usize,
    /// Its shapes are worked out in each run.
    pub is_dynamic: bool,
    /// It has dynamic AIPP that we cannot set.
    pub has_unknown_aipp: bool,
}

impl Description {
    pub fn create<H: Hal>(caller: Caller<'_, '_, H>, created: Site) -> Result<Self> {
        let raw = caller.query(created, |hal| hal.models().create_model_desc())?;
        Ok(Self { raw, created, inputs: 0, outputs: 0, is_dynamic: false, has_unknown_aipp: false })
    }

    /// # Safety
    ///
    /// It must not be used afterwards.
    pub unsafe fn destroy<H: Hal>(&self, caller: Caller<'_, '_, H>) {
        // SAFETY: the caller's promise.
        if let Err(cause) = unsafe { caller.hal.models().destroy_model_desc(self.raw) } {
            report::release_failed(&caller.failure(cause, self.created));
        }
    }

    pub fn count(&self, side: Side) -> usize {
        if side == Side::Input { self.inputs } else { self.outputs }
    }
}

impl<H: Hal> Model<'_, H> {
    /// Hands `read` the live description. It needs no context.
    pub(super) fn ask<T>(
        &self,
        site: Site,
        read: impl FnOnce(&dyn Models, RawModelDesc) -> HalResult<T>,
    ) -> Result<T> {
        let caller = self.owner.caller();
        read(caller.hal.models(), self.description.raw).map_err(|cause| caller.failure(cause, site))
    }

    pub(super) fn describe(&mut self, site: Site) -> Result<()> {
        // SAFETY: the description is live, and nobody else has it yet.
        (self.description.inputs, self.description.outputs) =
            self.ask(site, |models, desc| unsafe {
                models.describe_model(desc, self.raw)?;
                Ok((models.io_count(desc, Side::Input)?, models.io_count(desc, Side::Output)?))
            })?;
        for position in 0..self.description.inputs {
            let Tensor { name, size, .. } = self.tensor_at(Side::Input, position, site)?;
            if name == SELECTOR {
                let areas = self.resolutions()?.map(|[height, width]| height.saturating_mul(width));
                let largest = self.batch_sizes()?.chain(areas).max().unwrap_or(0);
                self.selector = Some(Selector { ring: Ring::new(position, size), largest });
            }
        }
        let (mut has_unknown_aipp, mut is_dynamic) = (!self.describe_aipp(site)?, false);
        for side in [Side::Input, Side::Output] {
            for position in 0..self.description.count(side) {
                let tensor = self.tensor_at(side, position, site)?;
                let is_input = side == Side::Input;
                let has_settings =
                    is_input && self.aipp_at(position).is_some_and(|it| it.dynamic.is_some());
                is_dynamic |=
                    tensor.size == 0 || (!has_settings && tensor.dims().iter().any(|&dim| dim < 0));
                has_unknown_aipp |= is_input
                    && tensor.name.to_bytes().starts_with(PREPROCESSING)
                    && !self.supplies(position);
            }
        }
        self.description.is_dynamic = is_dynamic && self.selector.is_none();
        self.description.has_unknown_aipp = has_unknown_aipp;
        Ok(())
    }

    /// Whether a run supplies the input with this index of the vendor's.
    pub(super) fn supplies(&self, position: usize) -> bool {
        let mut rings = self.aipp.iter().filter_map(|input| Some(&input.dynamic.as_ref()?.ring));
        self.selector.as_ref().is_some_and(|it| it.ring.position == position)
            || rings.any(|it| it.position == position)
    }

    /// The vendor's index of one of the program's inputs.
    pub(super) fn position_of(&self, input: usize) -> Result<usize> {
        let position = (0..self.description.inputs).filter(|&it| !self.supplies(it)).nth(input);
        position.ok_or_else(|| Invalid::OutOfRange { len: self.input_count() }.into())
    }

    /// By the vendor's index, which counts the inputs that a run supplies.
    pub(super) fn tensor_at(&self, side: Side, index: usize, site: Site) -> Result<Tensor<'_>> {
        // SAFETY: the description is live, and keeps the name for as long as `self` is borrowed.
        self.ask(site, |models, desc| unsafe {
            Ok(Tensor {
                name: CStr::from_ptr(models.io_name(desc, side, index)?.as_ptr()),
                size: models.io_size(desc, side, index)?,
                data_type: models.io_data_type(desc, side, index)?,
                format: models.io_format(desc, side, index)?,
                dims: models.io_dims(desc, side, index)?,
            })
        })
    }

    /// How many inputs a run takes. Those for its gear and for the settings of its AIPP are not counted
    /// or numbered, since the run supplies them.
    pub fn input_count(&self) -> usize {
        (0..self.description.inputs).filter(|&position| !self.supplies(position)).count()
    }

    /// How many outputs a run takes.
    pub fn output_count(&self) -> usize {
        self.description.outputs
    }

    /// One of the inputs.
    #[track_caller]
    pub fn input(&self, index: usize) -> Result<Tensor<'_>> {
        self.tensor_at(Side::Input, self.position_of(index)?, Site::caller())
    }

    /// One of the outputs.
    #[track_caller]
    pub fn output(&self, index: usize) -> Result<Tensor<'_>> {
        require_index(index, self.output_count())?;
        self.tensor_at(Side::Output, index, Site::caller())
    }

    /// As [`output`](Self::output), with the dimensions that the latest run gives it. With dynamic
    /// shapes, ask once that run has been waited for.
    #[track_caller]
    pub fn current_output(&self, index: usize) -> Result<Tensor<'_>> {
        let tensor = self.output(index)?;
        if let (true, [_, Some(outputs)]) = (self.description.is_dynamic, &self.datasets) {
            let dims = outputs.shape(self.owner.caller(), index, Site::caller())?;
            return Ok(Tensor { dims: dims.unwrap_or(tensor.dims), ..tensor });
        } else if self.selector.is_none() {
            return Ok(tensor);
        }
        Ok(Tensor { dims: self.current_dims(index, Site::caller())?, ..tensor })
    }

    pub(super) fn current_dims(&self, output: usize, site: Site) -> Result<IoDims> {
        // SAFETY: the description is live, and so is its model.
        self.ask(site, |models, desc| unsafe { models.current_output_dims(desc, output) })
    }

    /// The values that [`Gear::Batch`](super::Gear::Batch) may have.
    #[track_caller]
    pub fn batch_sizes(&self) -> Result<impl ExactSizeIterator<Item = u64> + use<H>> {
        let mut gears = [0; MAX_GEARS];
        // SAFETY: the description is live.
        let count = self
            .ask(Site::caller(), |models, desc| unsafe { models.batch_gears(desc, &mut gears) })?;
        Ok(gears.into_iter().take(count))
    }

    /// The heights and widths that [`Gear::Resolution`](super::Gear::Resolution) may have.
    #[track_caller]
    pub fn resolutions(&self) -> Result<impl ExactSizeIterator<Item = [u64; 2]> + use<H>> {
        let mut gears = [[0; 2]; MAX_GEARS];
        // SAFETY: the description is live.
        let count = self.ask(Site::caller(), |models, desc| unsafe {
            models.resolution_gears(desc, &mut gears)
        })?;
        Ok(gears.into_iter().take(count))
    }

    /// The lists that [`Gear::Dims`](super::Gear::Dims) may have.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn shapes(&self) -> Result<alloc::vec::Vec<alloc::vec::Vec<i64>>> {
        // SAFETY: the description is live.
        self.ask(Site::caller(), |models, desc| unsafe {
            let mut gears = alloc::vec![IoDims::EMPTY; models.dims_gear_count(desc)?];
            if !gears.is_empty() {
                models.dims_gears(desc, &mut gears)?;
            }
            Ok(gears.iter().map(|gear| gear.dims().to_vec()).collect())
        })
    }
}

fn require_index(index: usize, len: usize) -> Result<()> {
    if index < len { Ok(()) } else { Err(Invalid::OutOfRange { len }.into()) }
}
