//! Queues operators, and keeps the memory that they need for themselves.

use core::fmt;
use core::marker::PhantomData;

use aclguard_hal::{Executor, Operation};
use bytemuck::Pod;

use super::shapes::{broadcast, product, require_equal, statistics};
use super::views::Argument;
use super::{Element, Float, TensorSource, TensorViewMut};
use crate::api::prelude::*;
use crate::api::{Operand, Stream};

/// The most tensors that an operator takes, and its workspace.
const MOST_OPERANDS: usize = 5;

/// Queues operators on a stream, or records them in a capture or a task group. It comes from the
/// `operators` of a [`Stream`], a [`Captured`](crate::Captured) or [`Kernels`](crate::Kernels).
///
/// An operator is a task like any other, and uses each view's bytes from its first element to its
/// last. One whose output is empty queues nothing.
///
/// This value holds the operators' workspace, which it allocates when one needs more than it has. So
/// keep it for a series of them. It may be dropped at any time: the workspace lasts as long as a task
/// or a graph uses it.
///
/// ```
/// # let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
/// let (stream, mut sums) = (device.stream()?, device.buffer::<i32>(4)?);
/// let (matrix, row) = (device.buffer_from(&[1, 2, 3, 4])?, device.buffer_from(&[10, 20])?);
///
/// let mut operators = stream.operators();
/// operators.add(&matrix.view(&[2, 2])?, &row.view(&[2])?, &mut sums.view_mut(&[2, 2])?)?;
/// stream.synchronize()?;
/// assert_eq!(sums.to_vec()?, [11, 22, 13, 24]);
/// # Ok::<(), aclguard_core::Error>(())
/// ```
pub struct Operators<'a, 's, H: Hal> {
    launcher: Launcher<'a, 's, H>,
    /// Takes the statistics that the vendor's RMS norm must write somewhere.
    scales: Scratch<'s, f32, H>,
    /// Another thread's operator could be judged before a capture or an update ends, and made after it.
    thread: PhantomData<*const ()>,
}

/// Defines the operators whose output has the shape of their one input.
macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident<$bound:ident> = $operation:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: $bound>(
            &mut self,
            input: &impl TensorSource<T>,
            output: &mut TensorViewMut<'_, '_, T, H>,
        ) -> Result<()> {
            let (input, output) = (input.input(), output.output());
            require_equal("output", output.shape(), input.shape())?;
            let operation = Operation::$operation { input: input.raw(), output: output.raw() };
            self.launcher.queue(&operation, &[&input], &output)
        }
    )*};
}

/// Defines the operators with two inputs, whose output has the shape that a function gives.
macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident<$bound:ident> = $operation:ident, $shape:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: $bound>(
            &mut self,
            left: &impl TensorSource<T>,
            right: &impl TensorSource<T>,
            output: &mut TensorViewMut<'_, '_, T, H>,
        ) -> Result<()> {
            let (left, right, output) = (left.input(), right.input(), output.output());
            require_equal("output", output.shape(), &$shape(left.shape(), right.shape())?)?;
            let operation =
                Operation::$operation { left: left.raw(), right: right.raw(), output: output.raw() };
            self.launcher.queue(&operation, &[&left, &right], &output)
        }
    )*};
}

impl<'a, 's, H: Hal> Operators<'a, 's, H> {
    /// `graph` is the `Group` of the capture that the stream records into.
    pub(in crate::api) fn new(stream: &'a Stream<'s, H>, graph: Option<StepId>) -> Self {
        let launcher = Launcher { stream, graph, workspace: Scratch(None) };
        Self { launcher, scales: Scratch(None), thread: PhantomData }
    }

    binary! {
        /// `output = left + right`. The inputs broadcast as in NumPy: their shapes are aligned at the
        /// end, and a size of 1 or a missing one repeats to fit the other.
        add<Element> = Add, broadcast;
        /// `output = left - right`, broadcast as for [`add`](Self::add).
        sub<Element> = Sub, broadcast;
        /// `output = left * right`, element by element, and broadcast as for [`add`](Self::add).
        mul<Element> = Mul, broadcast;
        /// `output = left / right`, broadcast as for [`add`](Self::add).
        div<Float> = Div, broadcast;
        /// The matrix product of `[.., m, k]` and `[.., k, n]`, which is `[.., m, n]`. The leading
        /// dimensions broadcast as for [`add`](Self::add).
        matmul<Float> = Matmul, product;
    }

    unary! {
        /// `output = max(input, 0)`
        relu<Element> = Relu;
        /// The Gaussian error linear unit.
        gelu<Float> = Gelu;
        /// `output = input * sigmoid(input)`
        silu<Float> = Silu;
        /// `output = 1 / (1 + exp(-input))`
        sigmoid<Float> = Sigmoid;
        /// `output = tanh(input)`
        tanh<Float> = Tanh;
    }

    /// `target += term`, where `term` broadcasts to the shape of `target`.
    #[track_caller]
    pub fn add_assign<T: Element>(
        &mut self,
        target: &mut TensorViewMut<'_, '_, T, H>,
        term: &impl TensorSource<T>,
    ) -> Result<()> {
        let (target, term) = (target.updated(), term.input());
        require_equal("target", target.shape(), &broadcast(target.shape(), term.shape())?)?;
        let operation = Operation::AddAssign { target: target.raw(), term: term.raw() };
        self.launcher.queue(&operation, &[&term], &target)
    }

    /// Converts each element to the output's type. With one type, it copies between layouts.
    #[track_caller]
    pub fn cast<T: Element, U: Element>(
        &mut self,
        input: &impl TensorSource<T>,
        output: &mut TensorViewMut<'_, '_, U, H>,
    ) -> Result<()> {
        let (input, output) = (input.input(), output.output());
        require_equal("output", output.shape(), input.shape())?;
        let operation = Operation::Cast { input: input.raw(), output: output.raw() };
        self.launcher.queue(&operation, &[&input], &output)
    }

    /// The softmax along the dimension `dim`, which counts from 0.
    #[track_caller]
    pub fn softmax<T: Float>(
        &mut self,
        input: &impl TensorSource<T>,
        dim: usize,
        output: &mut TensorViewMut<'_, '_, T, H>,
    ) -> Result<()> {
        let (input, output) = (input.input(), output.output());
        input.layout.size(dim)?;
        require_equal("output", output.shape(), input.shape())?;
        let operation =
            Operation::Softmax { input: input.raw(), dim: dim as i64, output: output.raw() };
        self.launcher.queue(&operation, &[&input], &output)
    }

    /// `output = (input - mean) / sqrt(variance + epsilon) * weight + bias`, over the last dimensions
    /// of `input`. Those are the shape of `weight` and of `bias`.
    #[track_caller]
    pub fn layer_norm<T: Float>(
        &mut self,
        input: &impl TensorSource<T>,
        weight: &impl TensorSource<T>,
        bias: &impl TensorSource<T>,
        epsilon: f64,
        output: &mut TensorViewMut<'_, '_, T, H>,
    ) -> Result<()> {
        let (input, weight, bias) = (input.input(), weight.input(), bias.input());
        let output = output.output();
        statistics(input.shape(), weight.shape())?;
        require_equal("bias", bias.shape(), weight.shape())?;
        require_equal("output", output.shape(), input.shape())?;
        let operation = Operation::LayerNorm {
            input: input.raw(),
            weight: weight.raw(),
            bias: bias.raw(),
            epsilon,
            output: output.raw(),
        };
        self.launcher.queue(&operation, &[&input, &weight, &bias], &output)
    }

    /// `output = input / sqrt(mean(input²) + epsilon) * weight`, over the last dimensions of `input`.
    /// Those are the shape of `weight`.
    #[track_caller]
    pub fn rms_norm<T: Float>(
        &mut self,
        input: &impl TensorSource<T>,
        weight: &impl TensorSource<T>,
        epsilon: f64,
        output: &mut TensorViewMut<'_, '_, T, H>,
    ) -> Result<()> {
        let (input, weight, output) = (input.input(), weight.input(), output.output());
        let shape = statistics(input.shape(), weight.shape())?;
        require_equal("output", output.shape(), input.shape())?;
        if output.layout.count() == 0 {
            return Ok(());
        }
        let rows = shape.iter().product();
        let scales = self.scales.at_least(rows, self.launcher.stream, Site::caller())?;
        let mut scales = scales.slice_mut(..rows)?;
        let mut scales = scales.view_mut(&shape)?;
        let scales = scales.output();
        let operation = Operation::RmsNorm {
            input: input.raw(),
            weight: weight.raw(),
            epsilon,
            output: output.raw(),
            scales: scales.raw(),
        };
        self.launcher.queue(&operation, &[&input, &weight, &scales], &output)
    }
}

impl<H: Hal> fmt::Debug for Operators<'_, '_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Operators").field(self.launcher.stream).finish()
    }
}

struct Launcher<'a, 's, H: Hal> {
    stream: &'a Stream<'s, H>,
    graph: Option<StepId>,
    /// Only this stream uses it, so its tasks are in order.
    workspace: Scratch<'s, u8, H>,
}

impl<H: Hal> Launcher<'_, '_, H> {
    /// Makes both phases. `others` and `output` are the tensors of `operation`.
    #[track_caller]
    fn queue(
        &mut self,
        operation: &Operation<'_>,
        others: &[&Argument<'_>],
        output: &Argument<'_>,
    ) -> Result<()> {
        let (caller, site) = (self.stream.owner.caller(), Site::caller());
        let operands = || others.iter().chain([&output]).map(|it| &it.operand);
        operands().try_for_each(|it| caller.require_same_runtime(it.runtime))?;
        if output.layout.count() == 0 {
            return Ok(());
        }
        let mut launched = None;
        let mut launch = |executor: &mut dyn Executor| {
            launched = Some(self.launch(executor, operands(), site));
        };
        // SAFETY: each view lies within a buffer that it borrows.
        caller.query(site, |hal| unsafe {
            hal.operators().prepare_operator(operation, &mut launch)
        })?;
        launched.unwrap_or_else(|| Err(caller.failure(AclCode::FAILURE.into(), site)))
    }

    fn launch<'o>(
        &mut self,
        executor: &mut dyn Executor,
        tensors: impl Iterator<Item = &'o Operand<'o>>,
        site: Site,
    ) -> Result<()> {
        let (stream, size) = (self.stream, executor.workspace_size());
        let mut workspace =
            (size > 0).then(|| self.workspace.at_least(size, stream, site)).transpose()?;
        let address = workspace.as_ref().map_or(core::ptr::null_mut(), |it| it.as_ptr());
        let mut operands = heapless::Vec::<Operand<'_>, MOST_OPERANDS>::new();
        operands.extend(tensors.map(|it| Operand { ..*it }));
        operands.extend(workspace.as_mut().map(|it| it.overwrites()));
        if let Some(graph) = self.graph {
            stream.owner.caller().with_log(|state| state.log.compact(graph));
        }
        // SAFETY: the backend keeps an operator to its stream, its tensors and its workspace, which are
        // the operands. Each output is borrowed exclusively, and the workspace is large enough.
        unsafe { stream.launch_at(site, &operands, |_, raw| executor.launch(address, Some(raw))) }
    }
}

/// Device memory whose contents matter only within one task.
struct Scratch<'s, T, H: Hal>(Option<DeviceBuffer<'s, T, H>>);

impl<'s, T: Pod, H: Hal> Scratch<'s, T, H> {
    fn at_least(
        &mut self,
        len: usize,
        stream: &Stream<'s, H>,
        site: Site,
    ) -> Result<&mut DeviceBuffer<'s, T, H>> {
        // One that is too small goes first, so that its memory can serve the new one if it is idle.
        let kept = self.0.take().filter(|buffer| buffer.len() >= len);
        let allocate = || DeviceBuffer::uninitialized(&stream.owner.parent(), len, site);
        Ok(self.0.insert(kept.map_or_else(allocate, Ok)?))
    }
}
