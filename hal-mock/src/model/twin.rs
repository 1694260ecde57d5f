//! Running a model's ONNX twin in its place.

use std::fs;
use std::path::Path;

use aclguard_hal::AclCode;
use aclguard_model_file::{Description, Tensor, onnx};

use super::ModelRun;
use crate::failure::{Failure, Outcome};

pub(super) struct Twin {
    model: onnx::Twin,
    /// For each input and output of the twin, the index of the model's.
    inputs: Vec<usize>,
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

    pub fn compute(&self, run: &mut ModelRun) -> Result<(), String> {
        let inputs = self.inputs.iter().map(|index| &run.inputs[*index]);
        let inputs: Vec<_> = inputs.map(|input| (&input.shape[..], &input.bytes[..])).collect();
        let results = self.model.run(&inputs).map_err(|error| format!("its ONNX twin: {error}"))?;
        for (index, result) in self.outputs.iter().zip(results) {
            if run.is_dynamic {
                run.reshape(*index, &result.shape)?;
            }
            run.fill(*index, result.bytes)?;
        }
        Ok(())
    }

    fn pair(twin: onnx::Twin, model: &Description) -> Result<Self, String> {
        let selector = model.gear_selector().filter(|_| model.gears.is_some());
        let inputs = model.inputs.iter().enumerate().filter(|(at, _)| Some(*at) != selector);
        let outputs = model.outputs.iter().enumerate();
        Ok(Self {
            inputs: pair_tensors(&twin.description().inputs, inputs.collect(), "inputs")?,
            outputs: pair_tensors(&twin.description().outputs, outputs.collect(), "outputs")?,
            model: twin,
        })
    }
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
        if twin.data_type != model.data_type {
            let (name, ours, theirs) = (&twin.name, twin.type_name(), model.type_name());
            return Err(format!("`{name}` is {ours} in it, and {theirs} in the model"));
        }
        Ok(index)
    });
    checked.collect()
}
