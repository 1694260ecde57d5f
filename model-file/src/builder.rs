//! Synthetic `.om` images.

use std::collections::BTreeMap;

use aclguard_hal::aipp_settings_size;

use crate::description::fill;
use crate::{
    AIPP_SETTINGS, Aipp, AippFormat, AippMode, DataType, Description, GEAR_SELECTOR, Gear,
    GearKind, Gears, Operator, Preprocessing, Tensor, TensorFormat, om, tensor_size,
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
    /// By the index of the input.
    aipp: BTreeMap<usize, AippRequest>,
    twin: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
enum AippRequest {
    Static { settings: Aipp, padding_value: f32 },
    Dynamic { most_bytes: u64 },
}

impl Builder {
    /// A static model for any chip, with nothing in it.
    pub fn new(name: impl Into<String>) -> Self {
        let model = Description { name: name.into(), ..Description::default() };
        Self {
            model,
            gears: None,
            output_shapes: BTreeMap::new(),
            aipp: BTreeMap::new(),
            twin: None,
        }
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

    /// Puts static AIPP before the input with this index, which is the network's own, in `NCHW` unless
    /// its format is `NHWC`. The model then takes pictures there.
    pub fn static_aipp(self, input: usize, settings: Aipp) -> Self {
        self.static_aipp_padded_with(input, settings, 0.0)
    }

    /// As [`static_aipp`](Self::static_aipp), with another value than 0 for the padding.
    pub fn static_aipp_padded_with(mut self, input: usize, settings: Aipp, value: f32) -> Self {
        self.aipp.insert(input, AippRequest::Static { settings, padding_value: value });
        self
    }

    /// Puts dynamic AIPP there, for batches of up to `most_bytes`. The builder adds an input for its settings.
    pub fn dynamic_aipp(mut self, input: usize, most_bytes: u64) -> Self {
        self.aipp.insert(input, AippRequest::Dynamic { most_bytes });
        self
    }

    /// Has the image hold the model's ONNX file, as its weights. The mock runs that, also after a load from memory.
    pub fn twin(mut self, onnx: impl Into<Vec<u8>>) -> Self {
        self.twin = Some(onnx.into());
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
        }
        for (&input, &request) in self.aipp.range(..self.model.inputs.len()) {
            add_aipp(&mut model, input, request);
        }
        if let Some((_, values)) = &self.gears {
            let width = values[0].len() as i64;
            model.inputs.push(Tensor::new(GEAR_SELECTOR, DataType::INT32, [width]));
        }
        om::write(&model, self.twin.as_deref())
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

/// As in a compiled file, the input becomes one of bytes, in rows.
fn add_aipp(model: &mut Description, index: usize, request: AippRequest) {
    let gears = 0..model.gears.as_ref().map_or(0, |gears| gears.list.len());
    let shapes = gears.filter_map(|gear| Some(model.input_shapes(gear)?.swap_remove(index)));
    let network = model.inputs[index].clone();
    let shape =
        shapes.max_by_key(|it| tensor_size(DataType::UINT8, it)).unwrap_or(network.shape.clone());
    let format =
        if network.format == TensorFormat::NHWC { network.format } else { TensorFormat::NCHW };
    let first = |shape: &[i64]| shape.first().copied().unwrap_or(1);
    let (batch, pictures) = (first(&network.shape), first(&shape).max(0).cast_unsigned());
    let mut aipp = Preprocessing {
        mode: AippMode::Dynamic(model.inputs.len()),
        format,
        shape,
        padding_value: 0.0,
    };
    let (shape, size) = match request {
        AippRequest::Static { mut settings, padding_value } => {
            (aipp.mode, aipp.padding_value) = (AippMode::Static(settings), padding_value);
            let mut sides = [settings.height, settings.width].map(i64::from);
            if sides.contains(&0) {
                [settings.width, settings.height] = aipp.sides().unwrap_or_default();
                sides = [-1; 2];
            }
            let channels = settings.format.pair_bytes().unwrap_or(0) as i64 / 2;
            // The plane of colours counts as more rows.
            let has_colour_rows = settings.format == AippFormat::YUV420SP_U8 && sides[0] > 0;
            let rows = if has_colour_rows { sides[0] * 3 / 2 } else { sides[0] };
            (
                vec![batch, rows, sides[1], channels],
                settings.picture_bytes().saturating_mul(pictures),
            )
        }
        AippRequest::Dynamic { most_bytes } => {
            let is_first = model.inputs.iter().all(|it| it.name != AIPP_SETTINGS);
            let name = if is_first {
                AIPP_SETTINGS.into()
            } else {
                format!("{AIPP_SETTINGS}_{}", network.name)
            };
            let size = aipp_settings_size(pictures).try_into().unwrap_or(i64::MAX);
            model.inputs.push(Tensor::new(name, DataType::UINT8, [size]));
            (vec![batch, -1, -1, -1], most_bytes)
        }
    };
    let (data_type, format, aipp) = (DataType::UINT8, TensorFormat::NHWC, Some(Box::new(aipp)));
    let ranges = match network.ranges.first() {
        Some(&batch) => {
            [batch].into_iter().chain(shape[1..].iter().map(|&dim| (dim, dim))).collect()
        }
        None => Vec::new(),
    };
    model.inputs[index] = Tensor { data_type, format, shape, size, aipp, ranges, ..network };
}
