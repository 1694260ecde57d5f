//! Synthetic `.om` images.

use std::collections::BTreeMap;

use crate::description::fill;
use crate::{
    DataType, Description, GEAR_SELECTOR, Gear, GearKind, Gears, Operator, Tensor, om, tensor_size,
};

/// Writes an `.om` image that describes a model and holds no code: the mock loads it, and an NPU
/// cannot run it.
///
/// With gears, give -1 for each dimension that a gear sets. The builder adds the selector as the
/// last input, and sizes each tensor for its largest gear.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    model: Description,
    gears: Option<(GearKind, Vec<Vec<u64>>)>,
    output_shapes: BTreeMap<(usize, usize), Vec<i64>>,
}

impl Builder {
    /// A static model for any chip, with nothing in it.
    pub fn new(name: impl Into<String>) -> Self {
        let model = Description { name: name.into(), ..Description::default() };
        Self { model, gears: None, output_shapes: BTreeMap::new() }
    }

    /// Adds an input.
    pub fn input(mut self, tensor: Tensor) -> Self {
        self.model.inputs.push(tensor);
        self
    }

    /// Adds an output. A gear's values fill its open dimensions in order, and repeat if need be.
    pub fn output(mut self, tensor: Tensor) -> Self {
        self.model.outputs.push(tensor);
        self
    }

    /// Adds an operator, such as `("conv1", "Conv2D")`.
    pub fn operator(mut self, name: impl Into<String>, op_type: impl Into<String>) -> Self {
        self.model.operators.push(Operator { name: name.into(), op_type: op_type.into() });
        self
    }

    /// Names the chip that the model is for, such as `Ascend310P3`.
    pub fn chip(mut self, name: impl Into<String>) -> Self {
        self.model.chip = Some(name.into());
        self
    }

    /// Sets [`Description::work_size`].
    pub fn work_size(mut self, bytes: u64) -> Self {
        self.model.work_size = bytes;
        self
    }

    /// Sets [`Description::zero_copy_size`].
    pub fn zero_copy_size(mut self, bytes: u64) -> Self {
        self.model.zero_copy_size = bytes;
        self
    }

    /// Sets [`Description::weight_size`]. The image holds that many zeros.
    pub fn weight_size(mut self, bytes: u32) -> Self {
        self.model.weight_size = bytes.into();
        self
    }

    /// Makes it a model whose shapes are worked out in each run.
    pub fn dynamic(mut self) -> Self {
        self.model.is_dynamic = true;
        self
    }

    /// Gives it a gear for each batch size, in place of any others.
    pub fn batch_gears(self, sizes: impl IntoIterator<Item = u64>) -> Self {
        self.gears(GearKind::Batch, sizes.into_iter().map(|size| [size]))
    }

    /// Gives it a gear for each `[height, width]`, in place of any others.
    pub fn resolution_gears(self, sizes: impl IntoIterator<Item = [u64; 2]>) -> Self {
        self.gears(GearKind::Resolution, sizes)
    }

    /// Gives it gears that each set all the open dimensions of the inputs, in place of any others.
    pub fn dims_gears(self, gears: impl IntoIterator<Item: Into<Vec<u64>>>) -> Self {
        self.gears(GearKind::Dims, gears)
    }

    fn gears(mut self, kind: GearKind, gears: impl IntoIterator<Item: Into<Vec<u64>>>) -> Self {
        let gears: Vec<_> = gears.into_iter().map(Into::into).collect();
        self.gears = (!gears.is_empty()).then_some((kind, gears));
        self
    }

    /// Sets an output's shape under one gear, where the gear's own values would be wrong.
    pub fn output_shape(mut self, gear: usize, output: usize, shape: impl Into<Vec<i64>>) -> Self {
        self.output_shapes.insert((gear, output), shape.into());
        self
    }

    /// The bytes of the file.
    pub fn build(&self) -> Vec<u8> {
        let mut model = self.model.clone();
        if let Some((kind, values)) = &self.gears {
            let list = values.iter().enumerate().map(|(index, it)| self.gear(index, it)).collect();
            let input_order = (0..model.inputs.len()).collect();
            model.gears = Some(Gears { kind: *kind, list, input_order });
            size_for_largest_gear(&mut model);
            let width = values[0].len() as i64;
            model.inputs.push(Tensor::new(GEAR_SELECTOR, DataType::INT32, [width]));
        }
        om::write(&model)
    }

    fn gear(&self, gear: usize, values: &[u64]) -> Gear {
        let shape = |(output, tensor): (usize, &Tensor)| {
            let mut shape =
                self.output_shapes.get(&(gear, output)).unwrap_or(&tensor.shape).clone();
            fill(&mut shape, values.iter().cycle());
            shape
        };
        let output_shapes = self.model.outputs.iter().enumerate().map(shape).collect();
        Gear { values: values.to_vec(), output_shapes }
    }
}

/// As in a compiled file, an input keeps its open shape and an output takes its largest.
fn size_for_largest_gear(model: &mut Description) {
    for (index, gear) in model.gears.iter().flat_map(|gears| &gears.list).enumerate() {
        let shapes = model.input_shapes(index).unwrap_or_default();
        for (input, shape) in model.inputs.iter_mut().zip(&shapes) {
            input.size = input.size.max(tensor_size(input.data_type, shape).unwrap_or(0));
        }
        for (output, shape) in model.outputs.iter_mut().zip(&gear.output_shapes) {
            let size = tensor_size(output.data_type, shape).unwrap_or(0);
            if index == 0 || size > output.size {
                (output.size, output.shape) = (size, shape.clone());
            }
        }
    }
}
