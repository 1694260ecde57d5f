//! Issuing a run: what the call checks, and what it takes from the datasets.

use std::sync::Arc;

use aclguard_model_file::{AIPP_SETTINGS, Description, Tensor, tensor_size};

use super::datasets::Member;
use super::{Buffer, TensorDesc, bytes};
use crate::model::{ModelClosure, Program};
use crate::prelude::*;

/// The vendor takes a buffer that is short by this much, since its allocations are padded.
pub(super) const SLACK: usize = 64;

/// A shape with any number of dimensions.
const ANY_RANK: [i64; 1] = [-2];

/// A run that no longer needs its datasets.
#[derive(Clone)]
pub(crate) struct Run {
    pub program: Arc<Program>,
    pub closure: Option<ModelClosure>,
    pub(super) model: RawModel,
    /// `None` for a blocking run.
    pub(super) stream: Option<RawStream>,
    pub(super) inputs: Vec<Buffer>,
    pub(super) outputs: Vec<Destination>,
    /// Those of a model with dynamic shapes.
    pub(super) shapes: Option<Shapes>,
    /// Keeps its buffers lent.
    _lender: Lender,
}

#[derive(Clone)]
pub(super) struct Destination {
    pub buffer: Buffer,
    /// The data buffer that is to be given memory.
    pub unallocated: Option<RawDataBuffer>,
    /// The dataset's description that is to be given the output's shape.
    pub tensor: Option<RawTensorDesc>,
}

#[derive(Clone)]
pub(super) struct Shapes {
    pub inputs: Vec<Vec<i64>>,
    pub outputs: Vec<Vec<i64>>,
}

impl State {
    pub fn blocking_run(&mut self, id: RawModel, datasets: [RawDataset; 2]) -> Outcome<Run> {
        self.check_runnable(id, true)?;
        let run = self.plan_run(id, datasets, None)?;
        self.check_not_stopped(self.model(id)?.context)?;
        self.injector.task_fault().map_or(Ok(run), Err)
    }

    pub fn queue_run(
        &mut self,
        id: RawModel,
        datasets: [RawDataset; 2],
        stream: Option<RawStream>,
    ) -> Outcome {
        self.check_runnable(id, false)?;
        let stream = self.launch_stream(stream)?;
        // A model with dynamic shapes launches its kernels one by one, which a capture takes.
        if !self.model(id)?.program.description.is_dynamic {
            self.check_not_captured(stream)?;
        }
        let run = self.plan_run(id, datasets, Some(stream))?;
        self.enqueue(stream, Task::Model(Box::new(run))).map(drop)
    }

    fn check_runnable(&mut self, id: RawModel, blocks: bool) -> Outcome {
        self.check_initialized()?;
        let model = self.model_mut(id)?;
        if !model.program.description.is_dynamic && *model.blocks.get_or_insert(blocks) != blocks {
            let reason = "a model's runs must be all blocking or all queued";
            return fail(AclCode::GE_FAILURE, reason);
        }
        if self.model(id)?.context != self.current_context()?.0 {
            let reason = format!("model {} was loaded in another context", id.0);
            return fail(AclCode::RT_MODEL_CONTEXT, reason);
        }
        Ok(())
    }

    fn plan_run(
        &mut self,
        id: RawModel,
        [input_set, output_set]: [RawDataset; 2],
        stream: Option<RawStream>,
    ) -> Outcome<Run> {
        let program = Arc::clone(&self.model(id)?.program);
        let model = &program.description;
        let members = self.members(input_set)?;
        let members = counted(members, model.inputs.len(), model.is_dynamic, "input")?;
        let inputs = members.iter().map(|member| self.data_buffer(member.buffer));
        let inputs = inputs.collect::<Outcome<Vec<_>>>()?;
        let mut shapes =
            model.is_dynamic.then(|| self.dynamic_shapes(model, members)).transpose()?;

        let mut outputs = Vec::new();
        let members = self.members(output_set)?;
        for member in counted(members, model.outputs.len(), model.is_dynamic, "output")? {
            let buffer = self.data_buffer(member.buffer)?;
            let unallocated = (stream.is_none() && buffer.data.is_null()).then_some(member.buffer);
            outputs.push(Destination { buffer, unallocated, tensor: None });
        }

        let closure = self.models.closures.get(&model.name).cloned();
        if let Some(shapes) = &mut shapes {
            for (index, (output, dims)) in model.outputs.iter().zip(&mut shapes.outputs).enumerate()
            {
                if closure.is_none() && !outputs[index].buffer.data.is_null() {
                    shrink_to_fit(output, dims, outputs[index].buffer.size);
                }
                let (data_type, format) = (output.data_type, output.format);
                let tensor = TensorDesc::new(data_type, dims.clone(), format);
                outputs[index].tensor = self.set_member_tensor(output_set, index, Some(tensor))?;
            }
        } else if !self.get_mut(input_set)?.has_gear
            && model.inputs.iter().all(|input| input.name != AIPP_SETTINGS)
        {
            let given = outputs.iter().zip(&model.outputs).filter(|it| it.0.unallocated.is_none());
            let given = given.map(|(output, tensor)| (&output.buffer, tensor));
            inputs.iter().zip(&model.inputs).chain(given).try_for_each(check_size)?;
        }
        let lender: Lender = Arc::new(());
        self.lend(&lender, inputs.iter().copied().chain(outputs.iter().map(|it| it.buffer)));
        Ok(Run { program, closure, model: id, stream, inputs, outputs, shapes, _lender: lender })
    }

    /// As [`load_model`](Self::load_model). On a board, `memory` may be the program's own.
    pub fn load_model_into(&mut self, program: Program, memory: ModelMemory) -> Outcome<RawModel> {
        let parts = [(memory.work, memory.sizes.work), (memory.weights, memory.sizes.weights)];
        let buffers = parts.map(|(data, size)| Buffer { data, size });
        let during_load: Lender = Arc::new(());
        self.lend(&during_load, buffers);
        let id = self.load_model(program, memory)?;
        let until_unload: Lender = self.model(id)?.program.clone();
        self.lend(&until_unload, buffers);
        Ok(id)
    }

    fn dynamic_shapes(&self, model: &Description, members: &[Member]) -> Outcome<Shapes> {
        let (mut inputs, mut open) = (Vec::new(), Vec::new());
        for (input, member) in model.inputs.iter().zip(members) {
            let given = member.tensor.map(|tensor| self.tensor_desc(tensor)).transpose()?;
            let shape = given.map_or(&input.shape, |tensor| &tensor.dims);
            if input.aipp_settings().is_none() && !admits(input, shape) {
                let Tensor { name, shape: declared, ranges, .. } = input;
                let reason = format!(
                    "input `{name}` has the shape {shape:?}, and takes {declared:?} in {ranges:?}"
                );
                return fail(AclCode::INVALID_PARAM, reason);
            }
            let pairs = input.shape.iter().zip(shape);
            open.extend(pairs.filter(|(declared, _)| **declared < 0).map(|(_, dim)| *dim));
            inputs.push(shape.clone());
        }
        let outputs = model.outputs.iter().map(|output| {
            if output.shape == ANY_RANK {
                return inputs.first().cloned().unwrap_or_default();
            }
            let mut open = open.iter().cycle();
            let close = |dim: &i64| *if *dim < 0 { open.next().unwrap_or(&1) } else { dim };
            output.shape.iter().map(close).collect()
        });
        Ok(Shapes { outputs: outputs.collect(), inputs })
    }
}

/// The open dimensions of a stand-in output are a guess, which must not make a right run fail.
fn shrink_to_fit(output: &Tensor, dims: &mut [i64], room: usize) {
    for axis in 0..dims.len() {
        let is_open =
            output.shape == ANY_RANK || output.shape.get(axis).is_some_and(|dim| *dim < 0);
        let Some(size) = tensor_size(output.data_type, dims).map(bytes) else { return };
        if is_open && size > room {
            let step = size / bytes(dims[axis].cast_unsigned()).max(1);
            dims[axis] = (room / step.max(1)).max(1) as i64;
        }
    }
}

/// The members that the model uses. One with dynamic shapes ignores any others.
fn counted<'a>(
    members: &'a [Member],
    needed: usize,
    is_dynamic: bool,
    side: &str,
) -> Outcome<&'a [Member]> {
    let given = members.len();
    match members.get(..needed) {
        Some(used) if is_dynamic || given == needed => Ok(used),
        _ => {
            let code = if is_dynamic { AclCode::INVALID_PARAM } else { AclCode::GE_PARAM_INVALID };
            fail(code, format!("the model takes {needed} {side} buffers, and got {given}"))
        }
    }
}

fn check_size((buffer, tensor): (&Buffer, &Tensor)) -> Outcome {
    if buffer.size.saturating_add(SLACK) < bytes(tensor.size) {
        let Tensor { name, size, .. } = tensor;
        let reason = format!("`{name}` has {size} bytes, and its buffer {}", buffer.size);
        return fail(AclCode::GE_FAILURE, reason);
    }
    Ok(())
}

/// Whether the input was compiled for this shape.
fn admits(input: &Tensor, shape: &[i64]) -> bool {
    let in_range =
        |(dim, (least, most)): (&i64, &(i64, i64))| dim >= least && (*most < 0 || dim <= most);
    let matches = |(dim, declared): (&i64, &i64)| *declared < 0 || dim == declared;
    let fits = shape.len() == input.shape.len()
        && shape.iter().zip(&input.shape).all(matches)
        && shape.iter().zip(&input.ranges).all(in_range);
    shape.iter().all(|dim| *dim >= 0) && (fits || input.shape == ANY_RANK)
}
