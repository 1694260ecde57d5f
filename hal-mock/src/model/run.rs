//! The tensors of one run, on the host.

use std::{fmt, slice};

use aclguard_model_file::tensor_size;

use super::stand_in;
use crate::Scalar;
use crate::prelude::*;

const RUN_FAULT: AclCode = AclCode::RT_MODEL_EXECUTE;

/// One run of a model, as a closure given to [`register_model`](crate::MockNpu::register_model)
/// sees it.
///
/// Indexes are those of the model's description, and shapes those of the run's gear or tensor
/// descriptions. Each output is zeros until it is set. A wrong index, length or shape returns 507011,
/// and a failed change faults the run even if the closure ignores the error.
pub struct ModelRun {
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<Output>,
    pub(super) is_dynamic: bool,
    pub(super) fault: Option<String>,
}

pub(crate) struct Input {
    pub shape: Vec<i64>,
    pub bytes: Vec<u8>,
    /// A closure gets the pictures as they are, and a twin what this makes of them.
    #[cfg_attr(not(feature = "onnx"), expect(dead_code, reason = "only a twin needs it"))]
    pub aipp: Option<super::AippBatch>,
}

pub(crate) struct Output {
    pub data_type: DataType,
    pub shape: Vec<i64>,
    pub size: usize,
    pub content: Content,
}

/// An output's bytes are made only once there is device memory for them, because its size comes from
/// a file.
pub(crate) enum Content {
    Zeros,
    Bytes(Vec<u8>),
    StandIn { seed: u64 },
}

impl Output {
    pub fn into_bytes(self) -> Vec<u8> {
        match self.content {
            Content::Zeros => vec![0; self.size],
            Content::Bytes(bytes) => bytes,
            Content::StandIn { seed } => stand_in::elements(seed, self.data_type, self.size),
        }
    }
}

impl ModelRun {
    /// The shape of an input.
    pub fn input_shape(&self, index: usize) -> HalResult<&[i64]> {
        Ok(&self.inputs.get(index).ok_or(RUN_FAULT)?.shape)
    }

    /// The elements of an input. Read `u8` for its bytes.
    pub fn input<T: Scalar>(&self, index: usize) -> HalResult<Vec<T>> {
        let elements = self.inputs.get(index).ok_or(RUN_FAULT)?.bytes.chunks(size_of::<T>());
        let read = |bytes: &[u8]| {
            // SAFETY: it is read only if it holds a whole number, and any bytes make a `Scalar`.
            (bytes.len() == size_of::<T>())
                .then(|| unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
        };
        Ok(elements.map(read).collect::<Option<_>>().ok_or(RUN_FAULT)?)
    }

    /// The shape of an output. In a model with dynamic shapes, its open dimensions at first take
    /// the values of the inputs' open dimensions, in order.
    pub fn output_shape(&self, index: usize) -> HalResult<&[i64]> {
        Ok(&self.outputs.get(index).ok_or(RUN_FAULT)?.shape)
    }

    /// Gives an output of a model with dynamic shapes another shape, and makes it zeros.
    pub fn set_output_shape(&mut self, index: usize, shape: &[i64]) -> HalResult<()> {
        let outcome = self.reshape(index, shape);
        self.keep_fault(outcome)
    }

    /// Sets all the elements of an output. Write `u8` for its bytes.
    pub fn set_output<T: Scalar>(&mut self, index: usize, values: &[T]) -> HalResult<()> {
        // SAFETY: these are the bytes of `values`, and a `Scalar` has no padding.
        let bytes = unsafe { slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) };
        let outcome = self.fill(index, bytes.to_vec());
        self.keep_fault(outcome)
    }

    pub(crate) fn new(inputs: Vec<Input>, outputs: Vec<Output>, is_dynamic: bool) -> Self {
        Self { inputs, outputs, is_dynamic, fault: None }
    }

    pub(super) fn reshape(&mut self, index: usize, shape: &[i64]) -> Result<(), String> {
        if !self.is_dynamic {
            return Err("only a model with dynamic shapes can reshape an output".to_owned());
        }
        let output = self.output_mut(index)?;
        let size = tensor_size(output.data_type, shape).and_then(|size| size.try_into().ok());
        output.size = size.ok_or_else(|| format!("output {index} cannot have shape {shape:?}"))?;
        (output.shape, output.content) = (shape.to_vec(), Content::Zeros);
        Ok(())
    }

    pub(super) fn fill(&mut self, index: usize, bytes: Vec<u8>) -> Result<(), String> {
        let Output { shape, size, content, .. } = self.output_mut(index)?;
        if bytes.len() != *size {
            let given = bytes.len();
            return Err(format!("output {index} of shape {shape:?} has {size} bytes, not {given}"));
        }
        *content = Content::Bytes(bytes);
        Ok(())
    }

    fn output_mut(&mut self, index: usize) -> Result<&mut Output, String> {
        self.outputs.get_mut(index).ok_or_else(|| format!("there is no output {index}"))
    }

    fn keep_fault(&mut self, outcome: Result<(), String>) -> HalResult<()> {
        outcome.map_err(|reason| {
            self.fault.get_or_insert(reason);
            RUN_FAULT.into()
        })
    }
}

impl fmt::Debug for ModelRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelRun")
            .field("inputs", &Vec::from_iter(self.inputs.iter().map(|it| &it.shape)))
            .field("outputs", &Vec::from_iter(self.outputs.iter().map(|it| &it.shape)))
            .finish_non_exhaustive()
    }
}
