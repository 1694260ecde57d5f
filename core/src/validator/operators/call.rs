//! The calls of the operator interfaces, as the validator sees them.

use aclguard_hal::AclCode;
use aclguard_hal::table::Operator;

use crate::finding::ObjectKind;
use crate::validator::call::{Bytes, Handle, KernelKind, Operand};
use crate::validator::decode::Arg;

#[derive(Clone, Copy, Debug)]
pub enum OperatorCall<'a> {
    /// `code` is `None` for a function that creates an object.
    NullArgument {
        parameter: &'static str,
        code: Option<AclCode>,
    },
    /// A scalar or an array.
    Create(ObjectKind),
    CreateTensor(TensorView<'a>),
    CreateList {
        kind: ObjectKind,
        member: ObjectKind,
        members: Option<&'a [Arg]>,
    },
    Destroy(ObjectKind, Handle),
    Use(ObjectKind, Handle),
    /// With no view, only the address changes.
    ChangeTensor {
        tensor: Handle,
        view: Option<TensorView<'a>>,
        data: Arg,
    },
    Prepare(Preparation<'a>),
    MakeRepeatable(Handle),
    /// `target` is a tensor, or with a position a list of them.
    Repoint {
        executor: Handle,
        target: Handle,
        position: Option<Arg>,
        data: Arg,
    },
    /// Code out of sight may launch the executor, make it repeatable or destroy it.
    LoseSight(Handle),
    Launch(OperatorLaunch<'a>),
    Execute(SingleOperator<'a>),
}

/// What `aclCreateTensor` is given. Offsets and strides count elements.
#[derive(Clone, Copy, Debug)]
pub struct TensorView<'a> {
    pub data_type: Option<i64>,
    pub dims: Option<&'a [i64]>,
    /// It is empty for a contiguous view.
    pub strides: Option<&'a [i64]>,
    pub offset: Option<i64>,
    pub data: Arg,
}

/// The first phase of an operator.
#[derive(Clone, Copy, Debug)]
pub struct Preparation<'a> {
    /// `None` for an operator that has no row.
    pub operator: Option<Operator>,
    pub args: &'a [Arg],
    /// The code and the reason with which the operator's own checks refuse the arguments.
    pub refusal: Option<(AclCode, &'static str)>,
}

/// The second phase of an operator.
#[derive(Clone, Copy, Debug)]
pub struct OperatorLaunch<'a> {
    pub workspace: Bytes,
    pub executor: Handle,
    pub stream: Handle,
    /// What it uses besides its workspace and its executor's tensors.
    pub operands: &'a [Operand],
    pub kind: Option<KernelKind>,
}

/// A launch of the older interface, whose operands are in data buffers.
#[derive(Clone, Copy, Debug)]
pub struct SingleOperator<'a> {
    pub stream: Handle,
    pub inputs: &'a [Arg],
    pub outputs: &'a [Arg],
    /// The memory that it is given directly, as a BLAS function is.
    pub operands: &'a [Operand],
}
