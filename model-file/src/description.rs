//! What a model file says about its model.

use std::ops::Range;

use crate::Tensor;

/// The name of the input through which a program chooses a gear.
pub const GEAR_SELECTOR: &str = "ascend_mbatch_shape_data";

/// What a model file says about its model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The model's name.
    pub name: String,
    /// The chip that it was compiled for, such as `Ascend310B4`.
    pub chip: Option<String>,
    /// The version of ATC that compiled it.
    pub compiler_version: Option<String>,
    /// Whether its shapes are worked out in each run. A model with gears is not dynamic.
    pub is_dynamic: bool,
    /// One for each buffer of an input dataset, so the gear selector is among them.
    pub inputs: Vec<Tensor>,
    /// One for each buffer of an output dataset.
    pub outputs: Vec<Tensor>,
    /// The shapes that it was compiled for, if there are several.
    pub gears: Option<Gears>,
    /// The nodes of its graphs that compute: not inputs, outputs, constants or the choice of gear.
    pub operators: Vec<Operator>,
    /// The work memory that `aclmdlQuerySize` reports, in bytes. 0 for a dynamic model.
    pub work_size: u64,
    /// The part of the work memory that the caller's input and output buffers can stand in for.
    pub zero_copy_size: u64,
    /// The weight memory that `aclmdlQuerySize` reports, in bytes.
    pub weight_size: u64,
    /// Whether [`Builder`](crate::Builder) wrote it, so that it holds no code.
    pub is_stand_in: bool,
    /// The bytes of a stand-in's file that are its ONNX twin.
    pub twin: Option<Range<u64>>,
}

impl Description {
    /// The index of the input called [`GEAR_SELECTOR`].
    pub fn gear_selector(&self) -> Option<usize> {
        self.inputs.iter().position(|input| input.name == GEAR_SELECTOR)
    }

    /// The least work memory that a load accepts from its caller.
    pub fn least_work_size(&self) -> u64 {
        self.work_size.saturating_sub(self.zero_copy_size)
    }

    /// The shape of each input under the gear with this index, if there is such a gear.
    pub fn input_shapes(&self, gear: usize) -> Option<Vec<Vec<i64>>> {
        let gears = self.gears.as_ref()?;
        let values = &gears.list.get(gear)?.values;
        let mut shapes: Vec<_> = self.inputs.iter().map(|input| input.shape.clone()).collect();
        if gears.kind == GearKind::Dims {
            let mut values = values.iter();
            for &input in &gears.input_order {
                fill(shapes.get_mut(input)?, &mut values);
            }
        } else {
            shapes.iter_mut().for_each(|shape| fill(shape, values.iter().cycle()));
        }
        // The settings of dynamic AIPP, and no gear, give a picture its size.
        for (shape, input) in shapes.iter_mut().zip(&self.inputs) {
            if input.aipp_settings().is_some() {
                shape.iter_mut().skip(1).for_each(|dim| *dim = -1);
            }
        }
        Some(shapes)
    }

    /// Whether the input with this index holds the settings of dynamic AIPP.
    pub fn is_aipp_settings(&self, index: usize) -> bool {
        self.inputs.iter().any(|input| input.aipp_settings() == Some(index))
    }
}

/// Sets the open dimensions of `shape` to the next of `values`.
pub(crate) fn fill<'a>(shape: &mut [i64], values: impl Iterator<Item = &'a u64>) {
    for (dim, &value) in shape.iter_mut().filter(|dim| **dim < 0).zip(values) {
        *dim = value.try_into().unwrap_or(i64::MAX);
    }
}

/// The shapes that a model was compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gears {
    /// What a gear sets.
    pub kind: GearKind,
    /// At least one.
    pub list: Vec<Gear>,
    /// Indexes of inputs, in the order in which `aclmdlSetInputDynamicDims` takes their dimensions.
    pub input_order: Vec<usize>,
}

/// What a gear sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GearKind {
    /// The batch size: one value, chosen with `aclmdlSetDynamicBatchSize`.
    Batch,
    /// Height and width: two values, chosen with `aclmdlSetDynamicHWSize`.
    Resolution,
    /// One value for each open dimension of the inputs, chosen with `aclmdlSetInputDynamicDims`.
    Dims,
}

/// One of the shapes that a model was compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gear {
    /// What it sets the open dimensions to.
    pub values: Vec<u64>,
    /// The shape of each output under it.
    pub output_shapes: Vec<Vec<i64>>,
}

/// A node of a model's graph.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operator {
    /// Such as `conv1`.
    pub name: String,
    /// Such as `Conv2D`.
    pub op_type: String,
}
