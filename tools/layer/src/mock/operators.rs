//! The operator interfaces: tensors, scalars, arrays, attributes and executors.

use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use aclguard_hal::table::{Function, Operator, Role};
use aclguard_hal::{AclCode, DataType};

use super::elementwise::{Element, Number, Operation, Program, Tensor, Use};
use super::words::{FromWord, Out, Stream, Words, array};
use super::{Refusal, Result, Simulator};
use crate::process::lock;

const NULL_PARAMETER: AclCode = AclCode(161_001);
const INVALID_PARAMETER: AclCode = AclCode(161_002);
const MOST_DIMENSIONS: usize = 8;

/// What a launch does.
#[derive(Clone)]
pub enum Work {
    Computed(Arc<Program>),
    /// Nothing, though the real operator would use these bytes.
    Stub(Vec<Use>),
}

#[derive(Clone)]
enum Object {
    Tensor(Tensor),
    /// `None` for a type that is not computed.
    Scalar(Option<Number>),
    /// Each owns its members.
    TensorList(Vec<u64>),
    ScalarList(Vec<u64>),
    /// Only stubs take these two, so their values are not kept.
    Array,
    Attributes,
    Executor {
        work: Work,
        is_repeatable: bool,
    },
}

impl Object {
    fn kind(&self) -> &'static str {
        match self {
            Self::Tensor(_) => "tensor",
            Self::Scalar(_) => "scalar",
            Self::TensorList(_) => "tensor list",
            Self::ScalarList(_) => "scalar list",
            Self::Array => "array",
            Self::Attributes => "set of attributes",
            Self::Executor { .. } => "executor",
        }
    }
}

#[derive(Default)]
pub struct Operators(Mutex<HashMap<u64, Object>>);

pub fn invalid(reason: impl Into<String>) -> Refusal {
    Refusal::new(INVALID_PARAMETER, reason)
}

fn not_a(kind: &str, handle: u64) -> Refusal {
    match handle {
        0 => Refusal::new(NULL_PARAMETER, format!("a {kind} is NULL")),
        _ => invalid(format!("{handle:#x} is not a live {kind}")),
    }
}

impl Operators {
    /// The bytes that a launch with this executor reads and writes.
    pub fn uses_of(&self, executor: u64) -> Vec<Use> {
        match lock(&self.0).get(&executor) {
            Some(Object::Executor { work: Work::Computed(program), .. }) => program.uses(),
            Some(Object::Executor { work: Work::Stub(uses), .. }) => uses.clone(),
            _ => Vec::new(),
        }
    }

    pub fn is_stub(&self, executor: u64) -> bool {
        matches!(lock(&self.0).get(&executor), Some(Object::Executor { work: Work::Stub(_), .. }))
    }

    /// `None` unless the word is a live tensor or list of tensors.
    pub fn tensors_of(&self, word: u64) -> Option<Vec<Tensor>> {
        let object = lock(&self.0).get(&word).cloned()?;
        match object {
            Object::Tensor(tensor) => Some(vec![tensor]),
            Object::TensorList(members) => {
                Some(members.into_iter().filter_map(|member| self.tensor(member).ok()).collect())
            }
            _ => None,
        }
    }

    fn check(&self, handle: u64, kind: &str) -> Result {
        let is_live = lock(&self.0).get(&handle).is_some_and(|object| object.kind() == kind);
        is_live.then_some(()).ok_or_else(|| not_a(kind, handle))
    }

    fn tensor(&self, handle: u64) -> Result<Tensor> {
        match lock(&self.0).get(&handle) {
            Some(Object::Tensor(tensor)) => Ok(tensor.clone()),
            _ => Err(not_a("tensor", handle)),
        }
    }

    fn scalar(&self, handle: u64) -> Result<Option<Number>> {
        match lock(&self.0).get(&handle) {
            Some(Object::Scalar(number)) => Ok(*number),
            _ => Err(not_a("scalar", handle)),
        }
    }

    /// Destroying NULL does nothing.
    fn destroy(&self, handle: u64, kind: &str) -> Result {
        if handle != 0 {
            self.check(handle, kind)?;
        }
        let mut objects = lock(&self.0);
        if let Some(Object::TensorList(members) | Object::ScalarList(members)) =
            objects.remove(&handle)
        {
            members.iter().for_each(|member| _ = objects.remove(member));
        }
        Ok(())
    }

    /// A launch uses up its executor, unless that was made repeatable.
    fn take_work(&self, executor: u64) -> Result<Work> {
        let mut objects = lock(&self.0);
        let Some(Object::Executor { work, is_repeatable }) = objects.get(&executor).cloned() else {
            return Err(not_a("executor; one serves a single launch", executor));
        };
        if !is_repeatable {
            objects.remove(&executor);
        }
        Ok(work)
    }
}

impl Simulator {
    fn add_object(&self, object: Object) -> u64 {
        let handle = self.new_handle();
        lock(&self.operators.0).insert(handle, object);
        handle
    }

    pub(super) fn add_executor(&self, work: Work) -> u64 {
        self.add_object(Object::Executor { work, is_repeatable: false })
    }

    pub(super) fn launch_operator(&self, executor: u64, stream: u64) -> Result {
        let Work::Computed(program) = self.operators.take_work(executor)? else {
            return self.launch_nothing(stream);
        };
        // SAFETY: the NPU answers a stale handle with a code, and faults on a bad address.
        Ok(unsafe {
            self.npu.launch(Stream::from_word(stream).flatten(), move |kernel| program.run(kernel))
        }?)
    }

    /// `operation` is `None` for a scalar of a type that is not computed.
    fn elementwise(
        &self,
        operation: Option<Operation>,
        inputs: [Tensor; 2],
        output: Tensor,
    ) -> Result<Work> {
        let program = operation
            .ok_or_else(|| Refusal::unsupported("a scalar of this type"))
            .and_then(|operation| Program::new(operation, inputs.clone(), output.clone()));
        match program {
            Err(Refusal { code: AclCode::FEATURE_UNSUPPORTED, .. }) if self.stubs.is_some() => {
                let reads = inputs.iter().flat_map(|input| input.uses(false));
                Ok(Work::Stub(reads.chain(output.uses(true)).collect()))
            }
            program => Ok(Work::Computed(Arc::new(program?))),
        }
    }

    /// # Safety
    ///
    /// These must be the words of a call of the operator's first phase.
    pub(super) unsafe fn prepare(&self, operator: Operator, words: &[u64]) -> Result {
        let (operators, parameters) = (&self.operators, operator.preparation().parameters);
        let work = match (operator.name(), words) {
            ("aclnnAdd", &[left, right, alpha, out, ..]) => {
                let inputs = [operators.tensor(left)?, operators.tensor(right)?];
                let operation = operators.scalar(alpha)?.map(|alpha| Operation::Add { alpha });
                self.elementwise(operation, inputs, operators.tensor(out)?)?
            }
            ("aclnnMul", &[left, right, out, ..]) => {
                let inputs = [operators.tensor(left)?, operators.tensor(right)?];
                self.elementwise(Some(Operation::Multiply), inputs, operators.tensor(out)?)?
            }
            _ if self.stubs.is_none() => {
                return Err(Refusal::unsupported(operator.preparation().name));
            }
            _ => {
                let mut uses = Vec::new();
                for (parameter, &word) in
                    parameters.iter().zip(words).filter(|it| it.0.role.is_handle())
                {
                    let write = !matches!(parameter.role, Role::Reads(_));
                    uses.extend(
                        operators.tensors_of(word).iter().flatten().flat_map(|it| it.uses(write)),
                    );
                }
                Work::Stub(uses)
            }
        };
        // SAFETY: the last two arguments are the addresses of these variables.
        let [size, executor] =
            [2, 1].map(|back| unsafe { Out::<u64>::from_word(words[words.len() - back]) });
        let (size, executor) = size.zip(executor).ok_or_else(|| not_a("result", 0))?;
        size.set(0);
        executor.set(self.add_executor(work));
        Ok(())
    }

    /// # Safety
    ///
    /// These must be the words of a call of `operator`.
    pub(super) unsafe fn operator_call(
        &self,
        operator: Function,
        mut words: Words<'_>,
    ) -> Result<u64> {
        let operators = &self.operators;
        // SAFETY: each arm takes the parameters of its function in order.
        unsafe {
            match operator {
                Function::aclCreateTensor => {
                    return Ok(self.add_object(Object::Tensor(tensor_of(words)?)));
                }
                Function::aclCreateScalar => {
                    let (value, data_type): (NonNull<u8>, i32) = (words.take()?, words.take()?);
                    let element = Element::of(DataType(data_type));
                    let number = element.map(|it| {
                        it.read(NonNull::slice_from_raw_parts(value, it.bytes()).as_ref())
                    });
                    return Ok(self.add_object(Object::Scalar(number)));
                }
                Function::aclCreateTensorList | Function::aclCreateScalarList => {
                    let members = array::<u64>(words.take()?, words.take()?)?.to_vec();
                    return Ok(self.add_object(match operator {
                        Function::aclCreateTensorList => Object::TensorList(members),
                        _ => Object::ScalarList(members),
                    }));
                }
                Function::aclCreateBoolArray
                | Function::aclCreateFloatArray
                | Function::aclCreateIntArray => return Ok(self.add_object(Object::Array)),
                Function::aclopCreateAttr => return Ok(self.add_object(Object::Attributes)),
                Function::aclDestroyTensor => operators.destroy(words.take()?, "tensor")?,
                Function::aclDestroyScalar => operators.destroy(words.take()?, "scalar")?,
                Function::aclDestroyTensorList => {
                    operators.destroy(words.take()?, "tensor list")?
                }
                Function::aclDestroyScalarList => {
                    operators.destroy(words.take()?, "scalar list")?
                }
                Function::aclDestroyBoolArray
                | Function::aclDestroyFloatArray
                | Function::aclDestroyIntArray => operators.destroy(words.take()?, "array")?,
                Function::aclDestroyAclOpExecutor => {
                    operators.destroy(words.take()?, "executor")?
                }
                Function::aclopDestroyAttr => {
                    operators.destroy(words.take()?, Object::Attributes.kind())?
                }
                Function::aclopSetAttrBool
                | Function::aclopSetAttrDataType
                | Function::aclopSetAttrFloat
                | Function::aclopSetAttrInt
                | Function::aclopSetAttrListFloat
                | Function::aclopSetAttrListInt
                | Function::aclopSetAttrString => {
                    let (attributes, _name): (u64, &CStr) = (words.take()?, words.take()?);
                    let is_live = operators.check(attributes, Object::Attributes.kind());
                    is_live
                        .map_err(|refusal| Refusal { code: AclCode::INVALID_PARAM, ..refusal })?
                }
                Function::aclopSetModelDir => {
                    let folder = Path::new(OsStr::from_bytes(words.take::<&CStr>()?.to_bytes()));
                    let absent = || Refusal::invalid(format!("{} is no folder", folder.display()));
                    folder.is_dir().then_some(()).ok_or_else(absent)?
                }
                Function::aclSetAclOpExecutorRepeatable => {
                    let handle = words.take()?;
                    match lock(&operators.0).get_mut(&handle) {
                        Some(Object::Executor { is_repeatable, .. }) => *is_repeatable = true,
                        _ => return Err(not_a("executor", handle)),
                    }
                }
                Function::aclnnLaunch => self.launch_operator(words.0[2], words.0[3])?,
                Function::aclnnInit | Function::aclnnFinalize => {}
                _ => return Err(Refusal::unsupported(operator.name())),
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
