//! Models, and safe short forms of their calls.

mod board;
mod descriptions;
mod loading;
mod onnx;
mod runs;
mod shapes;

use aclguard_hal::*;
use aclguard_model_file::{Builder, Tensor};

use crate::rig::*;

pub fn floats(name: &str, shape: &[i64]) -> Tensor {
    Tensor::new(name, DataType::FLOAT, shape)
}

/// A model called `double`, from `x` to `y`.
pub fn doubler(shape: &[i64]) -> Builder {
    Builder::new("double").input(floats("x", shape)).output(floats("y", shape))
}

/// The datasets of a run.
#[derive(Clone, Copy)]
pub struct Io {
    inputs: RawDataset,
    outputs: RawDataset,
}

impl Rig {
    /// Knows what the model `double` does.
    pub fn for_models(seed: u64) -> Self {
        let rig = Self::seeded(seed).initialized();
        rig.register_model("double", |run| {
            run.set_output(0, &Vec::from_iter(run.input::<f32>(0)?.iter().map(|x| 2.0 * x)))
        });
        rig
    }

    pub fn load(&self, model: &Builder) -> HalResult<RawModel> {
        // SAFETY: the mock runs no code from a file.
        unsafe { self.models().load_model(ModelSource::Memory(&model.build())) }
    }

    fn load_file(&self, path: impl AsRef<std::path::Path>) -> HalResult<RawModel> {
        // SAFETY: the mock runs no code from a file.
        unsafe { self.load_model(ModelSource::File(&c_path(path))) }
    }

    pub fn unload(&self, model: RawModel) -> HalResult<()> {
        // SAFETY: the mock checks the id, in queued runs too.
        unsafe { self.unload_model(model) }
    }

    fn describe(&self, model: RawModel) -> RawModelDesc {
        let desc = self.create_model_desc().unwrap();
        // SAFETY: the description is live.
        unsafe { self.describe_model(desc, model) }.unwrap();
        desc
    }

    /// A dataset of device buffers with these contents. An empty one has a null address.
    fn dataset(&self, contents: &[&[f32]]) -> RawDataset {
        let dataset = self.create_dataset().unwrap();
        for values in contents {
            let size = size_of_val(*values);
            let data = if size == 0 { std::ptr::null_mut() } else { self.alloc(size).as_ptr() };
            // SAFETY: both ranges hold `size` bytes, and the handles are live.
            unsafe {
                self.memcpy(data, values.as_ptr().cast(), size, CopyKind::HostToDevice).unwrap();
                let buffer = self.create_data_buffer(data, size).unwrap();
                self.add_dataset_buffer(dataset, buffer).unwrap();
            }
        }
        dataset
    }

    pub fn io(&self, inputs: &[&[f32]], outputs: &[&[f32]]) -> Io {
        Io { inputs: self.dataset(inputs), outputs: self.dataset(outputs) }
    }

    fn buffer(&self, dataset: RawDataset, index: usize) -> (*mut u8, usize) {
        // SAFETY: the mock checks the handles.
        unsafe {
            let buffer = self.dataset_buffer(dataset, index).unwrap().unwrap();
            (self.data_buffer_address(buffer).unwrap(), self.data_buffer_size(buffer).unwrap())
        }
    }

    /// Downloads a whole output buffer, without waiting for anything.
    fn output(&self, io: Io, index: usize) -> Vec<f32> {
        let (data, size) = self.buffer(io.outputs, index);
        let mut values = vec![0.0; size / 4];
        // SAFETY: `values` holds `size` bytes, and the mock checks the device's side.
        unsafe { self.memcpy(values.as_mut_ptr().cast(), data, size, CopyKind::DeviceToHost) }
            .unwrap();
        values
    }

    pub fn infer(&self, model: RawModel, io: Io) -> HalResult<()> {
        // SAFETY: the mock checks the handles and the addresses.
        unsafe { self.execute(model, io.inputs, io.outputs) }
    }

    pub fn queue(&self, model: RawModel, io: Io, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the mock checks the handles and the addresses.
        unsafe { self.execute_async(model, io.inputs, io.outputs, stream) }
    }

    fn batch(&self, model: RawModel, io: Io, size: u64) -> HalResult<()> {
        // SAFETY: the mock checks the handles and the address.
        unsafe { self.set_batch_size(model, io.inputs, 1, size) }
    }

    fn shape_input(&self, io: Io, dims: &[i64]) {
        let tensor = self.create_tensor_desc(DataType::FLOAT, dims, TensorFormat::ND).unwrap();
        // SAFETY: the handles are live, and the dataset keeps a copy.
        unsafe {
            self.set_dataset_tensor(io.inputs, 0, Some(tensor))
                .and(self.destroy_tensor_desc(tensor))
        }
        .unwrap();
    }

    fn output_dims(&self, io: Io) -> Vec<i64> {
        // SAFETY: the mock checks the handles.
        unsafe {
            let tensor = self.dataset_tensor(io.outputs, 0).unwrap().unwrap();
            let axes = 0..self.tensor_rank(tensor).unwrap();
            axes.map(|axis| self.tensor_dim(tensor, axis).unwrap()).collect()
        }
    }
}
