//! Model descriptions, and what they are asked.

use std::ffi::CStr;
use std::sync::Arc;

use aclguard_hal::Side;
use aclguard_model_file::{Gear, GearKind, Tensor};

use super::bytes;
use crate::device::unknown_handle;
use crate::model::Program;
use crate::prelude::*;

/// Until it is filled, it describes a model with no inputs and no outputs.
#[derive(Default)]
pub(crate) struct ModelDesc {
    program: Option<Arc<Program>>,
    model: Option<RawModel>,
}

impl ModelDesc {
    pub fn tensors(&self, side: Side) -> &[Tensor] {
        self.program.as_ref().map_or(&[], |program| program.tensors(side))
    }

    pub fn size(&self, side: Side, index: usize) -> usize {
        self.tensors(side).get(index).map_or(0, |tensor| bytes(tensor.largest_size()))
    }

    /// It stays where it is for as long as the description holds the program.
    pub fn name(&self, side: Side, index: usize) -> &CStr {
        let name = self.program.as_ref().and_then(|program| program.names(side).get(index));
        name.map_or(c"", |name| name)
    }

    pub fn index(&self, side: Side, name: &CStr) -> Outcome<usize> {
        let index = (0..self.tensors(side).len()).find(|index| self.name(side, *index) == name);
        index.ok_or_else(|| Failure::new(AclCode::INVALID_PARAM, format!("no tensor is {name:?}")))
    }

    pub fn dims(&self, side: Side, index: usize) -> Outcome<IoDims> {
        match self.tensors(side).get(index) {
            Some(tensor) => io_dims(self.name(side, index), &tensor.shape),
            None => fail(AclCode::INVALID_PARAM, format!("there is no tensor {index}")),
        }
    }

    /// Fills the start of `into` from the gears of this kind, and returns how many there are.
    pub fn list_gears<T>(
        &self,
        kind: GearKind,
        into: &mut [T],
        convert: impl Fn(&[u64]) -> Option<T>,
    ) -> Outcome<usize> {
        let gears = self.gears(kind);
        let reason = format_args!("there are {} gears", gears.len());
        require(gears.len() <= into.len(), AclCode::STORAGE_OVER_LIMIT, reason)?;
        for (gear, slot) in gears.iter().zip(into) {
            let malformed = || Failure::new(AclCode::GE_FAILURE, "a gear has the wrong length");
            *slot = convert(&gear.values).ok_or_else(malformed)?;
        }
        Ok(gears.len())
    }

    pub fn gears(&self, kind: GearKind) -> &[Gear] {
        let gears = self.program.as_ref().and_then(|program| program.description.gears.as_ref());
        gears.filter(|gears| gears.kind == kind).map_or(&[], |gears| &gears.list)
    }

    /// Each gear as all the dimensions of the inputs that it covers.
    pub fn dims_gears(&self, into: &mut [IoDims]) -> Outcome {
        let count = self.gears(GearKind::Dims).len();
        let (Some(program), Some(slots)) = (&self.program, into.get_mut(..count)) else {
            let reason = format!("there are {count} gears");
            return if count == 0 { Ok(()) } else { fail(AclCode::INVALID_PARAM, reason) };
        };
        let model = &program.description;
        for (gear, slot) in slots.iter_mut().enumerate() {
            let shapes = model.input_shapes(gear).unwrap_or_default();
            let order = model.gears.iter().flat_map(|gears| &gears.input_order);
            let dims = order.filter_map(|input| shapes.get(*input)).flatten().copied();
            *slot = io_dims(c"", &Vec::from_iter(dims))?;
        }
        Ok(())
    }
}

stored!(RawModelDesc, ModelDesc, "model description", models.descs);

impl State {
    pub fn model_desc(&self, handle: RawModelDesc) -> Outcome<&ModelDesc> {
        self.models.descs.get(&handle).ok_or_else(|| unknown_handle("model description", handle.0))
    }

    pub fn describe_model(&mut self, handle: RawModelDesc, id: RawModel) -> Outcome {
        let program = self.model(id).map(|model| Arc::clone(&model.program));
        self.fill_desc(handle, self.check_initialized().and(program), Some(id))
    }

    /// A failure to get the program empties the description.
    pub fn fill_desc(
        &mut self,
        handle: RawModelDesc,
        program: Outcome<Arc<Program>>,
        model: Option<RawModel>,
    ) -> Outcome {
        self.model_desc(handle)?;
        let filled = program.clone().map(|program| ModelDesc { program: Some(program), model });
        self.models.descs.insert(handle, filled.unwrap_or_default());
        program.map(drop)
    }

    pub fn current_output_dims(&self, handle: RawModelDesc, index: usize) -> Outcome<IoDims> {
        let desc = self.model_desc(handle)?;
        let model = self.model(desc.model.unwrap_or(RawModel(0)));
        if model.as_ref().is_ok_and(|model| model.program.description.is_dynamic) {
            let reason = "a model with dynamic shapes gives them to its output dataset";
            return fail(AclCode::API_NOT_SUPPORT, reason);
        }
        let declared = desc.dims(Side::Output, index)?;
        let model = model?;
        let gears = model.program.description.gears.as_ref();
        let gear = gears.zip(model.gear).and_then(|(gears, gear)| gears.list.get(gear));
        match gear.and_then(|gear| gear.output_shapes.get(index)) {
            Some(shape) => io_dims(declared.name(), shape),
            None => Ok(declared),
        }
    }
}

fn io_dims(name: &CStr, dims: &[i64]) -> Outcome<IoDims> {
    let reason = || format!("there are {} dimensions", dims.len());
    IoDims::new(name, dims).ok_or_else(|| Failure::new(AclCode::STORAGE_OVER_LIMIT, reason()))
}
