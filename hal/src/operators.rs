//! The commonest `aclnn` operators.

use crate::{Absent, DataType, HalError, HalResult, RawStream};

/// A strided view of device memory, as `aclCreateTensor` takes it.
#[derive(Clone, Copy, Debug)]
pub struct RawTensor<'a> {
    /// The type of its elements.
    pub data_type: DataType,
    /// The size of each dimension.
    pub shape: &'a [i64],
    /// For each dimension, the distance in elements from one index to the next.
    pub strides: &'a [i64],
    /// The address of its first element.
    pub data: *mut u8,
}

impl RawTensor<'_> {
    /// The number of elements from its first to its last, with the gaps between them.
    ///
    /// `None` if a size or a stride is negative, if their counts differ, or if the number overflows.
    pub fn extent(&self) -> Option<i64> {
        let is_negative = self.shape.iter().chain(self.strides).any(|&it| it < 0);
        if is_negative || self.shape.len() != self.strides.len() {
            return None;
        }
        if self.shape.contains(&0) {
            return Some(0);
        }
        self.shape.iter().zip(self.strides).try_fold(1_i64, |extent, (size, stride)| {
            extent.checked_add((size - 1).checked_mul(*stride)?)
        })
    }
}

/// An operator with its arguments, which are in the vendor's order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Operation<'a> {
    /// `output = left + right`
    Add { left: RawTensor<'a>, right: RawTensor<'a>, output: RawTensor<'a> },
    /// `target += term`
    AddAssign { target: RawTensor<'a>, term: RawTensor<'a> },
    /// `output = left - right`
    Sub { left: RawTensor<'a>, right: RawTensor<'a>, output: RawTensor<'a> },
    /// `output = left * right`
    Mul { left: RawTensor<'a>, right: RawTensor<'a>, output: RawTensor<'a> },
    /// `output = left / right`
    Div { left: RawTensor<'a>, right: RawTensor<'a>, output: RawTensor<'a> },
    /// Converts `input` to the type of `output`.
    Cast { input: RawTensor<'a>, output: RawTensor<'a> },
    /// `output = max(input, 0)`
    Relu { input: RawTensor<'a>, output: RawTensor<'a> },
    /// The Gaussian error linear unit of `input`.
    Gelu { input: RawTensor<'a>, output: RawTensor<'a> },
    /// `output = input * sigmoid(input)`
    Silu { input: RawTensor<'a>, output: RawTensor<'a> },
    /// `output = 1 / (1 + exp(-input))`
    Sigmoid { input: RawTensor<'a>, output: RawTensor<'a> },
    /// `output = tanh(input)`
    Tanh { input: RawTensor<'a>, output: RawTensor<'a> },
    /// The matrix product, in the precision of the operands.
    Matmul { left: RawTensor<'a>, right: RawTensor<'a>, output: RawTensor<'a> },
    /// The softmax of `input` along the dimension `dim`.
    Softmax { input: RawTensor<'a>, dim: i64, output: RawTensor<'a> },
    /// Standardizes `input` over its last dimensions, which are those of `weight` and `bias`.
    LayerNorm {
        input: RawTensor<'a>,
        weight: RawTensor<'a>,
        bias: RawTensor<'a>,
        epsilon: f64,
        output: RawTensor<'a>,
    },
    /// Divides `input` by the root mean square over its last dimensions, which are those of `weight`.
    /// `scales` takes the reciprocals as `f32`, and has the input's shape with 1 in those dimensions.
    RmsNorm {
        input: RawTensor<'a>,
        weight: RawTensor<'a>,
        epsilon: f64,
        output: RawTensor<'a>,
        scales: RawTensor<'a>,
    },
}

impl Operation<'_> {
    /// The vendor's name for the operator, such as `aclnnAdd`.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Add { .. } => "aclnnAdd",
            Self::AddAssign { .. } => "aclnnInplaceAdd",
            Self::Sub { .. } => "aclnnSub",
            Self::Mul { .. } => "aclnnMul",
            Self::Div { .. } => "aclnnDiv",
            Self::Cast { .. } => "aclnnCast",
            Self::Relu { .. } => "aclnnRelu",
            Self::Gelu { .. } => "aclnnGelu",
            Self::Silu { .. } => "aclnnSilu",
            Self::Sigmoid { .. } => "aclnnSigmoid",
            Self::Tanh { .. } => "aclnnTanh",
            Self::Matmul { .. } => "aclnnMatmul",
            Self::Softmax { .. } => "aclnnSoftmax",
            Self::LayerNorm { .. } => "aclnnLayerNorm",
            Self::RmsNorm { .. } => "aclnnRmsNorm",
        }
    }
}

/// An operator that has passed its first phase.
pub trait Executor {
    /// The bytes of device memory that it needs for intermediate results. It may be 0.
    fn workspace_size(&self) -> usize;

    /// The second phase, such as `aclnnAdd`. It queues one task or several, and if it fails, some of
    /// them may be queued. An executor is launched once: another call fails and queues nothing.
    ///
    /// # Safety
    ///
    /// `stream` must be live. `workspace` must have [`workspace_size`](Self::workspace_size) bytes
    /// of device memory. The tasks use it, and the memory of the tensors, until they have ended.
    unsafe fn launch(&mut self, workspace: *mut u8, stream: Option<RawStream>) -> HalResult<()>;
}

/// Computing on tensors.
///
/// # Safety
///
/// The first phase queues nothing, and touches no tensor's memory. A launch queues work on its stream
/// only. Of the caller's memory, that work reads only the workspace and the [extents](RawTensor::extent)
/// of the tensors, and changes only the workspace and the elements of the outputs. Without a failure
/// it sets all those elements. It needs nothing else of the caller's once the launch has returned.
pub unsafe trait Operators {
    /// The first phase, such as `aclnnAddGetWorkspaceSize`. If that succeeds, it calls `then` once,
    /// which may launch the executor. The vendor's objects are destroyed before it returns, and so
    /// is an executor that was not launched.
    ///
    /// # Safety
    ///
    /// The extent of each tensor must lie in a live allocation.
    unsafe fn prepare_operator(
        &self,
        operation: &Operation<'_>,
        then: &mut dyn FnMut(&mut dyn Executor),
    ) -> HalResult<()> {
        let _ = then;
        Err(HalError::Unsupported(operation.name()))
    }
}

// SAFETY: its one method refuses.
unsafe impl Operators for Absent {}
