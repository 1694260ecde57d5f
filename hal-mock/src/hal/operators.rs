use aclguard_operators::{Argument, Kernel, Refusal, Scalar, Tensor};

use crate::c_interface::operators::WORKSPACE;
use crate::prelude::*;

/// The `alpha` that scales the right side of a sum or a difference.
const ONE: Argument =
    Argument::Scalar(Scalar { data_type: DataType::INT64.0, bytes: 1_i64.to_le_bytes() });
/// The `cubeMathType` that keeps the precision of the operands.
const KEEP_DTYPE: Argument = Argument::Integer(0);

// SAFETY: a kernel reads and writes only the elements of its tensors, and owns a copy of their layouts.
unsafe impl Operators for MockNpu {
    unsafe fn prepare_operator(
        &self,
        operation: &Operation<'_>,
        then: &mut dyn FnMut(&mut dyn Executor),
    ) -> HalResult<()> {
        let name = operation.name();
        let arguments = arguments(operation).ok_or(HalError::Unsupported(name))?;
        let kernel = self.call(None, |_| {
            aclguard_operators::prepare(name, &arguments).map_err(|it| failure(name, &it))
        })?;
        then(&mut Prepared { npu: self, name, kernel: Some(kernel) });
        Ok(())
    }
}

struct Prepared<'a> {
    npu: &'a MockNpu,
    name: &'static str,
    /// The launch takes it.
    kernel: Option<Kernel>,
}

impl Executor for Prepared<'_> {
    fn workspace_size(&self) -> usize {
        WORKSPACE as usize
    }

    unsafe fn launch(&mut self, workspace: *mut u8, stream: Option<RawStream>) -> HalResult<()> {
        let kernel = self.kernel.take().ok_or(AclCode::NN_PARAM_NULLPTR)?;
        let (name, workspace) = (self.name, workspace.addr());
        // SAFETY: the caller leaves the tensors and the workspace to the task until it has ended.
        unsafe {
            self.npu.launch(stream, move |context| {
                context.compute(name, &kernel, kernel.addresses(), 0..0)?;
                context.write_slice(workspace, &[0xA5_u8; WORKSPACE as usize])
            })
        }
    }
}

fn failure(name: &str, refusal: &Refusal) -> Failure {
    match refusal {
        Refusal::NotComputed { what } => Failure::unsupported(what),
        Refusal::Null { .. } => {
            Failure::new(AclCode::NN_PARAM_NULLPTR, format!("{name}: {refusal}"))
        }
        Refusal::Invalid { .. } => {
            Failure::new(AclCode::NN_PARAM_INVALID, format!("{name}: {refusal}"))
        }
    }
}

fn tensor(raw: RawTensor<'_>) -> Argument {
    Argument::Tensor(Tensor {
        data_type: raw.data_type.0,
        dims: raw.shape.to_vec(),
        strides: raw.strides.to_vec(),
        offset: 0,
        format: TensorFormat::ND.0,
        storage_dims: raw.extent().into_iter().collect(),
        address: raw.data.addr() as u64,
    })
}

/// The arguments of the operator's first phase, without the last two.
fn arguments(operation: &Operation<'_>) -> Option<Vec<Argument>> {
    use Operation::*;

    Some(match *operation {
        Add { left, right, output } | Sub { left, right, output } => {
            vec![tensor(left), tensor(right), ONE, tensor(output)]
        }
        AddAssign { target, term } => vec![tensor(target), tensor(term), ONE],
        Mul { left, right, output } | Div { left, right, output } => {
            vec![tensor(left), tensor(right), tensor(output)]
        }
        Cast { input, output } => {
            vec![tensor(input), Argument::Integer(output.data_type.0.into()), tensor(output)]
        }
        Relu { input, output }
        | Gelu { input, output }
        | Silu { input, output }
        | Sigmoid { input, output }
        | Tanh { input, output } => vec![tensor(input), tensor(output)],
        Matmul { left, right, output } => {
            vec![tensor(left), tensor(right), tensor(output), KEEP_DTYPE]
        }
        Softmax { input, dim, output } => {
            vec![tensor(input), Argument::Integer(dim), tensor(output)]
        }
        LayerNorm { input, weight, bias, epsilon, output } => vec![
            tensor(input),
            Argument::Integers(weight.shape.to_vec()),
            tensor(weight),
            tensor(bias),
            Argument::Float(epsilon),
            tensor(output),
            Argument::Null,
            Argument::Null,
        ],
        RmsNorm { input, weight, epsilon, output, scales } => vec![
            tensor(input),
            tensor(weight),
            Argument::Float(epsilon),
            tensor(output),
            tensor(scales),
        ],
        _ => return None,
    })
}
