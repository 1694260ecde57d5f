//! The objects that `aclnn` operators take, their executors, and their launches.

use std::sync::{Arc, OnceLock};

use aclguard_hal::chips::Product;
use aclguard_hal::table::{Operator, known};
use aclguard_hal::{AclCode, RawStream, Streams, Timeout};
pub use aclguard_operators::{Argument, Kernel, Scalar, Tensor, quantization_words};
use aclguard_operators::{Generation, Refusal};

use super::Handle;
use crate::MockNpu;
use crate::failure::{Failure, Outcome};

/// What every operator asks for, so that a program's handling of its workspace is exercised.
pub const WORKSPACE: u64 = 512;
pub const NULL_PARAMETER: AclCode = AclCode(known("ACLNN_ERR_PARAM_NULLPTR") as i32);
pub const INVALID_PARAMETER: AclCode = AclCode(known("ACLNN_ERR_PARAM_INVALID") as i32);

/// A tensor, a scalar, an array or a list.
#[derive(Clone, Debug)]
pub enum Operand {
    Single(Argument),
    /// It owns its members.
    List(Vec<Handle<Operand>>),
}

/// An argument of a first phase.
#[derive(Debug)]
pub enum Passed {
    Value(Argument),
    Object(Handle<Operand>),
}

/// A checked operator.
#[derive(Clone, Debug)]
pub struct Executor {
    name: &'static str,
    /// A stub has none.
    kernel: Option<Arc<Kernel>>,
    /// The launch reads their addresses, as the vendor's does.
    tensors: Vec<Handle<Operand>>,
    pub is_repeatable: bool,
}

impl Executor {
    /// One whose launch writes only its workspace.
    pub fn stub() -> Self {
        Self { name: "", kernel: None, tensors: Vec::new(), is_repeatable: false }
    }

    pub fn is_stub(&self) -> bool {
        self.kernel.is_none()
    }
}

/// Why a first phase gives no executor.
#[derive(Debug)]
pub enum Unprepared {
    /// The operator's own checks refuse an argument.
    Refused(Failure),
    /// The call may be right, but there is no kernel for it.
    NotComputed(Failure),
    /// An argument is no live object.
    Stale(Failure),
}

fn unprepared(operator: Operator, refusal: Refusal) -> Unprepared {
    let parameters = operator.preparation().parameters;
    let name = |index: usize| parameters.get(index).map_or("", |it| it.name);
    match refusal {
        Refusal::Null { argument } => Unprepared::Refused(Failure::new(
            NULL_PARAMETER,
            format!("`{}` is NULL", name(argument)),
        )),
        Refusal::Invalid { argument, why } => Unprepared::Refused(Failure::new(
            INVALID_PARAMETER,
            format!("`{}` {why}", name(argument)),
        )),
        Refusal::NotComputed { what } => Unprepared::NotComputed(Failure::unsupported(&what)),
    }
}

fn invalid(failure: Failure) -> Failure {
    Failure { code: INVALID_PARAMETER, ..failure }
}

#[doc(hidden)]
impl MockNpu {
    /// The vendor's call returns 0 whatever it is given.
    pub fn destroy_operand(&self, handle: Option<Handle<Operand>>) {
        let members = handle.and_then(|list| self.members(list).ok()).unwrap_or_default();
        members
            .into_iter()
            .map(Some)
            .chain([handle])
            .for_each(|it| _ = self.destroy_descriptor(it));
    }

    pub fn members(&self, list: Handle<Operand>) -> Outcome<Vec<Handle<Operand>>> {
        match self.descriptor(list, |it| it.clone()).map_err(invalid)? {
            Operand::List(members) => Ok(members),
            Operand::Single(_) => Err(Failure::new(INVALID_PARAMETER, "the object is no list")),
        }
    }

    /// The length of an array or a list.
    pub fn operand_length(&self, handle: Handle<Operand>) -> Outcome<u64> {
        let length = self.descriptor(handle, |it| match it {
            Operand::List(members) => members.len(),
            Operand::Single(Argument::Integers(values)) => values.len(),
            Operand::Single(Argument::Floats(values)) => values.len(),
            Operand::Single(Argument::Bools(values)) => values.len(),
            Operand::Single(_) => 0,
        });
        Ok(length.map_err(invalid)? as u64)
    }

    /// Reads or changes a tensor.
    pub fn tensor<R>(
        &self,
        handle: Handle<Operand>,
        access: impl FnOnce(&mut Tensor) -> R,
    ) -> Outcome<R> {
        let found = self.descriptor(handle, |it| match it {
            Operand::Single(Argument::Tensor(tensor)) => Some(access(tensor)),
            _ => None,
        });
        found
            .map_err(invalid)?
            .ok_or_else(|| Failure::new(INVALID_PARAMETER, "the object is no tensor"))
    }

    /// An object as plain data. The handles of its tensors are added to `tensors`.
    pub(super) fn argument(
        &self,
        handle: Handle<Operand>,
        tensors: &mut Vec<Handle<Operand>>,
    ) -> Outcome<Argument> {
        let members = match self.descriptor(handle, |it| it.clone()).map_err(invalid)? {
            Operand::Single(argument) => {
                tensors.extend(argument.tensors().iter().map(|_| handle));
                return Ok(argument);
            }
            Operand::List(members) => members,
        };
        let (mut listed, mut scalars) = (Vec::new(), Vec::new());
        for member in members {
            match self.descriptor(member, |it| it.clone()).map_err(invalid)? {
                Operand::Single(Argument::Scalar(scalar)) => scalars.push(scalar),
                Operand::Single(Argument::Tensor(tensor)) => {
                    listed.push(tensor);
                    tensors.push(member);
                }
                _ => {
                    return Err(Failure::new(
                        INVALID_PARAMETER,
                        "a list holds no tensor or scalar",
                    ));
                }
            }
        }
        Ok(if scalars.is_empty() { Argument::Tensors(listed) } else { Argument::Scalars(scalars) })
    }

    /// Checks the arguments of an operator's first phase, without its last two. It changes nothing.
    pub fn prepare(&self, operator: Operator, passed: Vec<Passed>) -> Result<Executor, Unprepared> {
        let mut tensors = Vec::new();
        let arguments = passed.into_iter().map(|passed| match passed {
            Passed::Value(value) => Ok(value),
            Passed::Object(handle) => self.argument(handle, &mut tensors),
        });
        let arguments = arguments.collect::<Outcome<Vec<_>>>().map_err(Unprepared::Stale)?;
        let name = operator.name();
        let kernel = aclguard_operators::prepare_on(self.generation(), name, &arguments)
            .map_err(|it| unprepared(operator, it))?;
        Ok(Executor { name, kernel: Some(Arc::new(kernel)), tensors, is_repeatable: false })
    }

    pub(super) fn generation(&self) -> Generation {
        match self.product() {
            Some(Product::Ascend950Pr | Product::Ascend950Dt) => Generation::Ascend950,
            _ => Generation::Atlas,
        }
    }

    /// Gives one of an executor's tensors another address.
    pub fn repoint(
        &self,
        executor: Handle<Executor>,
        tensor: Handle<Operand>,
        address: u64,
    ) -> Outcome {
        self.tensor(tensor, |it| it.address = address)?;
        let is_own =
            |it: &mut Executor| it.is_stub() || it.tensors.iter().any(|own| own.0 == tensor.0);
        // Some of the vendor's executors then go by the index, and others keep the old address.
        let foreign =
            || Failure::unsupported("repointing a tensor that the first phase was not given");
        self.descriptor(executor, is_own).map_err(invalid)?.then_some(()).ok_or_else(foreign)
    }

    /// Queues an executor's kernel, and deletes the executor unless it is repeatable.
    ///
    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    pub unsafe fn launch_executor(
        &self,
        handle: Handle<Executor>,
        (workspace, size): (usize, u64),
        stream: Option<RawStream>,
    ) -> Outcome {
        let Executor { name, kernel, tensors, is_repeatable } =
            self.descriptor(handle, |it| it.clone()).map_err(invalid)?;
        if !is_repeatable {
            self.destroy_descriptor(Some(handle))?;
        }
        let addresses = tensors.iter().map(|&tensor| self.tensor(tensor, |it| it.address));
        let addresses = addresses.collect::<Outcome<Vec<_>>>()?;
        let size = size.min(WORKSPACE);
        let bytes = workspace as u64..(workspace as u64).saturating_add(size);
        let is_shaping = kernel.as_ref().is_some_and(|kernel| kernel.is_shaping());
        let shapes = Arc::new(OnceLock::new());
        let found = Arc::clone(&shapes);
        // SAFETY: the caller's promise.
        unsafe {
            self.launch(stream, move |context| {
                let (overlaps, shapes) = match &kernel {
                    Some(kernel) => context.compute(name, kernel, &addresses, bytes.clone())?,
                    None => (false, Vec::new()),
                };
                _ = found.set(shapes);
                // The need for a workspace is made up, so it must not spoil the operator's own tensors.
                let written = if overlaps { 0 } else { size as usize };
                context.write_slice(workspace, &[0xA5_u8; WORKSPACE as usize][..written])
            })?;
            // The launch of such an operator waits for it, to give its outputs their shapes.
            if is_shaping {
                self.synchronize_stream(stream, Timeout::Never)?;
            }
        }
        shapes.get().into_iter().flatten().try_for_each(|(slot, dims)| {
            self.tensor(tensors[*slot], |it| (it.dims, it.strides) = (dims.clone(), Vec::new()))
        })
    }
}
