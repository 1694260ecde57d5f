//! What a run does on the device, before and after its outputs are computed.

use std::time::Duration;

use aclguard_model_file::{Tensor, tensor_size};

use super::runs::{Destination, SLACK, Shapes};
use super::{Buffer, Model, Run, bytes};
use crate::device::cost;
use crate::device::profiler::Executed;
use crate::model::{Content, Input, ModelRun, Output};
use crate::prelude::*;

/// What a run leaves in lent work memory.
const WORK_BYTE: u8 = 0x77;

impl State {
    pub fn read_inputs(&self, run: &Run) -> Outcome<ModelRun> {
        self.gather(run).map_err(run_fault)
    }

    /// Returns the virtual time that the run takes. A blocking run moves the host's clock by it.
    pub fn write_outputs(&mut self, run: &Run, tensors: ModelRun) -> Outcome<Duration> {
        let sizes = tensors.inputs.iter().map(|input| input.bytes.len());
        let sizes = sizes.chain(tensors.outputs.iter().map(|output| output.size));
        let moved = sizes.fold(0, usize::saturating_add);
        let device = self.scatter(run, tensors.outputs).map_err(run_fault)?;

        let start = run.stream.map_or(self.now, |stream| self.clock_of(stream));
        let mut end = start.saturating_add(cost::TASK);
        let description = &run.program.description;
        let operators = Vec::from_iter(description.operators.iter().map(|operator| {
            let start = end;
            end = start.saturating_add(cost::operator(&operator.op_type, moved));
            (operator, start..end)
        }));
        let (model, stream, name) = (run.model, run.stream, &description.name);
        self.profile_run(&Executed { model, name, device, stream, time: start..end, operators });
        if stream.is_none() {
            self.advance_to(end);
        }
        Ok(end - start)
    }

    fn running_model(&self, run: &Run) -> Result<&Model, String> {
        // Whoever destroyed the stream takes its work to be over.
        run.stream.map(|stream| self.stream(stream)).transpose().map_err(|gone| gone.reason)?;
        self.model(run.model).map_err(|_| "it was unloaded before its run had ended".to_owned())
    }

    fn gather(&self, run: &Run) -> Result<ModelRun, String> {
        let Model { device, weights, .. } = *self.running_model(run)?;
        if let Some(weights) = weights {
            self.device_memory(device, weights.address(), weights.size)
                .map_err(|reason| format!("its weights: {reason}"))?;
        }
        let model = &run.program.description;
        let shapes = self.shapes_of(run, device)?;
        let mut inputs = Vec::new();
        for ((tensor, buffer), shape) in model.inputs.iter().zip(&run.inputs).zip(shapes.inputs) {
            let about = |reason| format!("input `{}`: {reason}", tensor.name);
            let aipp = tensor.aipp.as_ref().map(|it| self.aipp_in_run(run, device, it, &shape));
            let aipp = aipp.transpose().map_err(about)?;
            let size = match &aipp {
                Some(aipp) if aipp.pictures.iter().all(|it| it.flaw().is_none()) => aipp.size(),
                Some(_) if tensor.aipp_settings().is_some() => {
                    return Err(about("its AIPP settings are not set, or are damaged".to_owned()));
                }
                _ => size_in_run(tensor, &shape, *buffer),
            };
            let read = touched(tensor, size, *buffer)
                .and_then(|touched| self.read_on_device(device, *buffer, touched));
            let mut bytes = read.map_err(about)?;
            bytes.resize(size, 0);
            inputs.push(Input { shape, bytes, aipp });
        }
        let outputs = model.outputs.iter().zip(&run.outputs).zip(shapes.outputs);
        let outputs = outputs.map(|((tensor, destination), shape)| {
            let size = size_in_run(tensor, &shape, destination.buffer);
            Output { data_type: tensor.data_type, shape, size, content: Content::Zeros }
        });
        Ok(ModelRun::new(inputs, outputs.collect(), model.is_dynamic))
    }

    fn shapes_of(&self, run: &Run, device: i32) -> Result<Shapes, String> {
        if let Some(shapes) = &run.shapes {
            return Ok(shapes.clone());
        }
        let model = &run.program.description;
        let declared = |tensors: &[Tensor]| tensors.iter().map(|it| it.shape.clone()).collect();
        let mut shapes =
            Shapes { inputs: declared(&model.inputs), outputs: declared(&model.outputs) };
        if let Some(gears) = &model.gears {
            let selector = model.gear_selector().map(|index| run.inputs[index]);
            let gear = self.selected_gear(device, gears, selector);
            let gear = gear.map_err(|reason| format!("its gear selector: {reason}"))?;
            shapes.inputs = model.input_shapes(gear).unwrap_or(shapes.inputs);
            let in_gear = gears.list.get(gear).into_iter().flat_map(|gear| &gear.output_shapes);
            shapes.outputs.iter_mut().zip(in_gear).for_each(|(shape, it)| shape.clone_from(it));
        }
        Ok(shapes)
    }

    /// Returns the model's device.
    fn scatter(&mut self, run: &Run, outputs: Vec<Output>) -> Result<i32, String> {
        let Model { device, work, .. } = *self.running_model(run)?;
        if let Some(work) = work {
            self.fill_on_device(device, work, WORK_BYTE)
                .map_err(|reason| format!("its work memory: {reason}"))?;
        }
        let tensors = run.program.description.outputs.iter().zip(&run.outputs);
        for ((tensor, destination), output) in tensors.zip(outputs) {
            self.deliver(device, tensor, destination, output)
                .map_err(|reason| format!("output `{}`: {reason}", tensor.name))?;
        }
        Ok(device)
    }

    fn deliver(
        &mut self,
        device: i32,
        tensor: &Tensor,
        destination: &Destination,
        output: Output,
    ) -> Result<(), String> {
        let mut buffer = destination.buffer;
        let size = output.size.max(bytes(tensor.largest_size()));
        if let Some(handle) = destination.unallocated.filter(|_| size > 0) {
            let memory = self.heap.allocate(Pool::Device(device), size).map_err(|it| it.reason)?;
            buffer = Buffer { data: memory.as_ptr(), size };
            self.update_data_buffer(handle, buffer).map_err(|gone| gone.reason)?;
        }
        let tensors = &mut self.models.dataset_tensors;
        if let Some(desc) = destination.tensor.and_then(|it| tensors.get_mut(&it)) {
            desc.dims.clone_from(&output.shape);
        }
        let touched = touched(tensor, output.size, buffer)?;
        if touched > 0 {
            self.device_memory(device, buffer.address(), touched)?;
            self.write_on_device(device, buffer, &output.into_bytes()[..touched])?;
        }
        Ok(())
    }

    pub(in crate::device) fn read_on_device(
        &self,
        device: i32,
        buffer: Buffer,
        size: usize,
    ) -> Result<Vec<u8>, String> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let memory = self.device_memory(device, buffer.address(), size)?;
        let mut bytes = vec![0; size];
        // SAFETY: the range lies in a live allocation, which the lock keeps from being freed.
        unsafe { memory.copy_to(bytes.as_mut_ptr(), size) };
        Ok(bytes)
    }

    pub(in crate::device) fn write_on_device(
        &self,
        device: i32,
        buffer: Buffer,
        bytes: &[u8],
    ) -> Result<(), String> {
        let memory = self.device_memory(device, buffer.address(), bytes.len().max(1))?;
        // SAFETY: the range lies in a live allocation, which the lock keeps from being freed.
        unsafe { memory.copy_from(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }
}

/// The bytes of the tensor in this run. The file's own figure counts for a fixed shape, since a
/// padded format or AIPP makes it differ from the shape's.
fn size_in_run(tensor: &Tensor, shape: &[i64], buffer: Buffer) -> usize {
    let computed = tensor_size(tensor.data_type, shape);
    match tensor.size {
        0 => computed.map_or(buffer.size, bytes),
        declared if shape == tensor.shape => bytes(declared),
        declared => bytes(computed.map_or(declared, |computed| computed.min(declared))),
    }
}

/// How much of its buffer a tensor of `size` bytes takes up.
fn touched(tensor: &Tensor, size: usize, buffer: Buffer) -> Result<usize, String> {
    let room = if tensor.size == 0 { buffer.size } else { bytes(tensor.size) };
    if size > room {
        return Err(format!("its {size} bytes do not fit in {room}"));
    }
    // The mock has no padding for the last few bytes to fall in, so it leaves them out.
    let slightly_short = buffer.size > 0 && size.saturating_sub(buffer.size) <= SLACK;
    Ok(if slightly_short { size.min(buffer.size) } else { size })
}

fn run_fault(reason: String) -> Failure {
    Failure::new(AclCode::RT_MODEL_EXECUTE, reason)
}
