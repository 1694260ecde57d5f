//! Tensors, scalars and executors: the interface of the two operators that are computed.

use std::collections::HashMap;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use aclguard_hal::{AclCode, DataType};

use super::elementwise::{Element, Number, Operation, Program, Tensor, Use};
use super::words::{Out, Stream, Words, array};
use super::{Refusal, Result, Simulator};
use crate::callee::Operator;
use crate::process::lock;

const NULL_PARAMETER: AclCode = AclCode(161_001);
const INVALID_PARAMETER: AclCode = AclCode(161_002);
const MOST_DIMENSIONS: usize = 8;

#[derive(Clone)]
enum Object {
    Tensor(Tensor),
    /// `None` for a type that is not computed.
    Scalar(Option<Number>),
    Executor {
        program: Arc<Program>,
        is_repeatable: bool,
    },
}

#[derive(Default)]
pub struct Operators(Mutex<HashMap<u64, Object>>);

pub fn invalid(reason: impl Into<String>) -> Refusal {
    Refusal::explained(INVALID_PARAMETER, reason)
}

fn not_a(kind: &str, handle: u64) -> Refusal {
    match handle {
        0 => Refusal::explained(NULL_PARAMETER, format!("a {kind} is NULL")),
        _ => invalid(format!("{handle:#x} is not a live {kind}")),
    }
}

impl Operators {
    /// The bytes that a launch with this executor reads and writes.
    pub fn uses_of(&self, executor: u64) -> Vec<Use> {
        match lock(&self.0).get(&executor) {
            Some(Object::Executor { program, .. }) => program.uses(),
            _ => Vec::new(),
        }
    }

    fn tensor(&self, handle: u64) -> Result<Tensor> {
        match lock(&self.0).get(&handle) {
            Some(Object::Tensor(tensor)) => Ok(tensor.clone()),
            _ => Err(not_a("tensor", handle)),
        }
    }

    fn scalar(&self, handle: u64) -> Result<Number> {
        match lock(&self.0).get(&handle) {
            Some(Object::Scalar(number)) => {
                number.ok_or_else(|| Refusal::unsupported("a scalar of this type"))
            }
            _ => Err(not_a("scalar", handle)),
        }
    }

    /// Destroying NULL does nothing.
    fn destroy(&self, handle: u64, kind: &str, is_kind: fn(&Object) -> bool) -> Result {
        let mut objects = lock(&self.0);
        if handle != 0 && !objects.get(&handle).is_some_and(is_kind) {
            return Err(not_a(kind, handle));
        }
        objects.remove(&handle);
        Ok(())
    }

    /// A launch uses up its executor, unless that was made repeatable.
    fn take_program(&self, executor: u64) -> Result<Arc<Program>> {
        let mut objects = lock(&self.0);
        let Some(Object::Executor { program, is_repeatable }) = objects.get(&executor).cloned()
        else {
            return Err(not_a("executor; one serves a single launch", executor));
        };
        if !is_repeatable {
            objects.remove(&executor);
        }
        Ok(program)
    }
}

impl Simulator {
    fn add_object(&self, object: Object) -> u64 {
        let handle = self.new_handle();
        lock(&self.operators.0).insert(handle, object);
        handle
    }

    /// # Safety
    ///
    /// These must be the words of a call of `operator`.
    pub(super) unsafe fn operator_call(
        &self,
        operator: Operator,
        mut words: Words<'_>,
    ) -> Result<u64> {
        let operators = &self.operators;
        // SAFETY: each arm takes the parameters of its function in order.
        unsafe {
            match operator {
                Operator::aclCreateTensor => {
                    return Ok(self.add_object(Object::Tensor(tensor_of(words)?)));
                }
                Operator::aclCreateScalar => {
                    let (value, data_type): (NonNull<u8>, i32) = (words.take()?, words.take()?);
                    let element = Element::of(DataType(data_type));
                    let number = element.map(|it| {
                        it.read(NonNull::slice_from_raw_parts(value, it.bytes()).as_ref())
                    });
                    return Ok(self.add_object(Object::Scalar(number)));
                }
                Operator::aclDestroyTensor => {
                    operators
                        .destroy(words.take()?, "tensor", |it| matches!(it, Object::Tensor(_)))?;
                }
                Operator::aclDestroyScalar => {
                    operators
                        .destroy(words.take()?, "scalar", |it| matches!(it, Object::Scalar(_)))?;
                }
                Operator::aclDestroyAclOpExecutor => {
                    operators.destroy(words.take()?, "executor", |it| {
                        matches!(it, Object::Executor { .. })
                    })?;
                }
                Operator::aclSetAclOpExecutorRepeatable => {
                    let handle = words.take()?;
                    match lock(&operators.0).get_mut(&handle) {
                        Some(Object::Executor { is_repeatable, .. }) => *is_repeatable = true,
                        _ => return Err(not_a("executor", handle)),
                    }
                }
                Operator::aclnnAddGetWorkspaceSize | Operator::aclnnMulGetWorkspaceSize => {
                    let inputs =
                        [operators.tensor(words.take()?)?, operators.tensor(words.take()?)?];
                    let operation = match operator {
                        Operator::aclnnAddGetWorkspaceSize => {
                            Operation::Add { alpha: operators.scalar(words.take()?)? }
                        }
                        _ => Operation::Multiply,
                    };
                    let program = Arc::new(Program::new(
                        operation,
                        inputs,
                        operators.tensor(words.take()?)?,
                    )?);
                    let outputs: (Option<Out<u64>>, Option<Out<u64>>) =
                        (words.take()?, words.take()?);
                    let (workspace_size, executor) =
                        outputs.0.zip(outputs.1).ok_or_else(|| not_a("result", 0))?;
                    workspace_size.set(0);
                    executor
                        .set(self.add_object(Object::Executor { program, is_repeatable: false }));
                }
                Operator::aclnnAdd | Operator::aclnnMul => {
                    let (_, _, executor, stream): (u64, u64, u64, Stream) =
                        (words.take()?, words.take()?, words.take()?, words.take()?);
                    let program = operators.take_program(executor)?;
                    self.npu.launch(stream, move |kernel| program.run(kernel))?;
                }
                Operator::aclnnInit | Operator::aclnnFinalize => {}
            }
        }
        Ok(0)
    }
}

/// # Safety
///
/// These must be the words of a call of `aclCreateTensor`.
unsafe fn tensor_of(mut words: Words<'_>) -> Result<Tensor> {
    // SAFETY: the caller's promise.
    unsafe {
        let (dims, rank, data_type): (*mut i64, usize, i32) =
            (words.take()?, words.take()?, words.take()?);
        let (strides, offset): (*mut i64, i64) = (words.take()?, words.take()?);
        let (_format, _storage_dims, _storage_rank, data): (i32, u64, u64, usize) =
            (words.take()?, words.take()?, words.take()?, words.take()?);
        if rank > MOST_DIMENSIONS {
            return Err(invalid(format!("a tensor has at most {MOST_DIMENSIONS} dimensions")));
        }
        let strides =
            (!strides.is_null()).then(|| array(strides, rank).map(|it| it.to_vec())).transpose()?;
        Ok(Tensor {
            data_type: DataType(data_type),
            shape: array(dims, rank)?.to_vec(),
            strides,
            offset,
            data,
        })
    }
}
