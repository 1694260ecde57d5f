//! Running a model's ONNX twin in its place.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use aclguard_model_file::{AippMode, Description, Preprocessing, Tensor, onnx};

use super::{Input, ModelRun};
use crate::prelude::*;

pub(super) struct Twin {
    model: onnx::Twin,
    /// For each input of the twin, the index of the model's, and the layout that its AIPP gives.
    inputs: Vec<(usize, TensorFormat)>,
    /// For each output of the twin, the index of the model's.
    outputs: Vec<usize>,
}

impl Twin {
    /// A twin in place of the `.om` file, which describes itself.
    pub fn alone(path: &Path) -> Outcome<(Self, Description)> {
        let refusal = |reason| Failure::new(AclCode::GE_PARAM_INVALID, reason);
        let model = open(path).map_err(refusal)?;
        let description = model.description().clone();
        Ok((Self::pair(model, &description).map_err(refusal)?, description))
    }

    pub fn beside(path: &Path, model: &Description) -> Result<Self, String> {
        Self::pair(open(path)?, model).map_err(|reason| {
            format!("the ONNX twin {} does not fit the model: {reason}", path.display())
        })
    }

    /// The twin that a stand-in holds.
    pub fn within(file: &[u8], model: &Description) -> Result<Self, String> {
        let twin = onnx::Twin::load(file)
            .map_err(|error| format!("cannot load its ONNX twin: {error}"))?;
        Self::pair(twin, model)
            .map_err(|reason| format!("its ONNX twin does not fit the model: {reason}"))
    }

    pub fn compute(&self, run: &mut ModelRun) -> Result<(), String> {
        let mut given = Vec::new();
        for (twin, &(index, format)) in self.model.description().inputs.iter().zip(&self.inputs) {
            let Input { shape, bytes, aipp } = &run.inputs[index];
            given.push(match aipp {
                Some(aipp) => {
                    let (shape, bytes) =
                        aipp.apply(bytes, (twin.data_type, format), channels(twin, format))?;
                    (Cow::Owned(shape), Cow::Owned(bytes))
                }
                None => (Cow::Borrowed(&shape[..]), Cow::Borrowed(&bytes[..])),
            });
        }
        let inputs = Vec::from_iter(given.iter().map(|(shape, bytes)| (&shape[..], &bytes[..])));
        let results = self.model.run(&inputs).map_err(|error| format!("its ONNX twin: {error}"))?;
        for (index, result) in self.outputs.iter().zip(results) {
            if run.is_dynamic {
                run.reshape(*index, &result.shape)?;
            } else if !has_same_layout(&result.shape, &run.outputs[*index].shape) {
                let (ours, theirs) = (&result.shape, &run.outputs[*index].shape);
                return Err(format!("output {index} is {theirs:?}, and its twin gave {ours:?}"));
            }
            run.fill(*index, result.bytes)?;
        }
        Ok(())
    }

    fn pair(twin: onnx::Twin, model: &Description) -> Result<Self, String> {
        let selector = model.gear_selector().filter(|_| model.gears.is_some());
        let inputs = model
            .inputs
            .iter()
            .enumerate()
            .filter(|(at, _)| Some(*at) != selector && !model.is_aipp_settings(*at));
        let outputs = model.outputs.iter().enumerate();
        let inputs = pair_tensors(&twin.description().inputs, inputs.collect(), "inputs")?;
        let outputs = pair_tensors(&twin.description().outputs, outputs.collect(), "outputs")?;
        let format = |index: usize| {
            model.inputs[index].aipp.as_ref().map_or(TensorFormat::ND, |it| it.format)
        };
        let inputs = inputs.into_iter().map(|index| (index, format(index))).collect();
        let paired = Self { model: twin, inputs, outputs };
        paired.check_shapes(model)?;
        Ok(paired)
    }

    /// The twin must take the inputs of every gear, and state outputs that the model can have.
    fn check_shapes(&self, model: &Description) -> Result<(), String> {
        let twin = self.model.description();
        let gears = 0..model.gears.as_ref().map_or(0, |gears| gears.list.len());
        let declared = Vec::from_iter(model.inputs.iter().map(|input| input.shape.clone()));
        for shapes in gears.filter_map(|gear| model.input_shapes(gear)).chain([declared]) {
            for (input, &(index, _)) in twin.inputs.iter().zip(&self.inputs) {
                let shape = match &model.inputs[index].aipp {
                    Some(aipp) => after_aipp(aipp, &shapes[index], channels(input, aipp.format)),
                    None => shapes[index].clone(),
                };
                if !can_be_equal(&input.shape, &shape) {
                    return Err(shape_misfit(input, &shape));
                }
            }
        }
        for (output, &index) in twin.outputs.iter().zip(&self.outputs) {
            let shape = &model.outputs[index].shape;
            if !has_same_layout(&output.shape, shape) {
                return Err(shape_misfit(output, shape));
            }
        }
        Ok(())
    }
}

/// How many channels AIPP is to give this input of a twin.
fn channels(twin: &Tensor, format: TensorFormat) -> usize {
    let stated = twin.shape.get(if format == TensorFormat::NHWC { 3 } else { 1 });
    stated.filter(|it| (1..=4).contains(*it)).map_or(3, |&it| it as usize)
}

/// The shape that AIPP makes of an input, as far as it is known before a run.
fn after_aipp(aipp: &Preprocessing, input: &[i64], channels: usize) -> Vec<i64> {
    let sides = match aipp.mode {
        AippMode::Static(settings) => Some(settings.output_sides()).filter(|_| settings.width > 0),
        AippMode::Dynamic(_) => aipp.sides(),
    };
    let [width, height] = sides.map_or([-1; 2], |sides| sides.map(i64::from));
    let (batch, channels) = (input.first().copied().unwrap_or(-1), channels as i64);
    match aipp.format {
        TensorFormat::NHWC => vec![batch, height, width, channels],
        _ => vec![batch, channels, height, width],
    }
}

/// A dimension of -1 can be any size, and `[-2]` any shape.
fn can_be_equal(a: &[i64], b: &[i64]) -> bool {
    let agrees = |(a, b): (&i64, &i64)| a == b || *a < 0 || *b < 0;
    a == [-2] || b == [-2] || (a.len() == b.len() && a.iter().zip(b).all(agrees))
}

/// Axes of size 1 do not move any element, so a compiler may add or drop them. Shapes with open
/// dimensions are compared only if they have the same rank.
fn has_same_layout(a: &[i64], b: &[i64]) -> bool {
    if a.iter().chain(b).any(|dim| *dim < 0) {
        return a.len() != b.len() || can_be_equal(a, b);
    }
    a.iter().filter(|dim| **dim != 1).eq(b.iter().filter(|dim| **dim != 1))
}

fn shape_misfit(twin: &Tensor, model: &[i64]) -> String {
    format!("`{}` is {:?} in it, and {model:?} in the model", twin.name, twin.shape)
}

fn open(path: &Path) -> Result<onnx::Twin, String> {
    // Opening a pipe would block.
    if !path.is_file() {
        return Err(format!("the ONNX twin {} is not a file", path.display()));
    }
    let file =
        fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    onnx::Twin::load(&file).map_err(|error| format!("cannot load {}: {error}", path.display()))
}

/// Pairs them by name if every name is found once, and otherwise by position.
fn pair_tensors(
    twins: &[Tensor],
    models: Vec<(usize, &Tensor)>,
    side: &str,
) -> Result<Vec<usize>, String> {
    if twins.len() != models.len() {
        return Err(format!("it has {} {side}, and the model {}", twins.len(), models.len()));
    }
    let mut unpaired = models.clone();
    let by_name = twins.iter().map(|twin| {
        // ATC puts the node and its port before an output's name.
        let suffix = format!(":{}", twin.name);
        let is_named = |it: &Tensor| it.name == twin.name || it.name.ends_with(&suffix);
        Some(unpaired.swap_remove(unpaired.iter().position(|(_, it)| is_named(it))?))
    });
    let paired = by_name.collect::<Option<Vec<_>>>().unwrap_or(models);
    let checked = twins.iter().zip(paired).map(|(twin, (index, model))| {
        let from_aipp = [DataType::FLOAT, DataType::FLOAT16].contains(&twin.data_type);
        if twin.data_type != model.data_type && !(from_aipp && model.aipp.is_some()) {
            let (name, ours, theirs) = (&twin.name, twin.type_name(), model.type_name());
            return Err(format!("`{name}` is {ours} in it, and {theirs} in the model"));
        }
        Ok(index)
    });
    checked.collect()
}
