//! The kernels agree with the table of operators, which the race check relies on.

use std::collections::BTreeSet;

use aclguard_hal::table::{ObjectKind, Operator, Parameter, Role};
use aclguard_operators::{Argument, names};

use crate::calls::stored;
use crate::device::Layout;

/// The table allows these writes, and the kernels have no need of them.
const LEFT_AS_THEY_ARE: [(&str, &str); 6] = [
    // Only training writes statistics.
    ("aclnnBatchNorm", "runningMean"),
    ("aclnnBatchNorm", "runningVar"),
    ("aclnnBatchNorm", "saveInvstd"),
    ("aclnnBatchNorm", "saveMean"),
    // Only its gradient could read the mask.
    ("aclnnMaxPool2dWithMask", "indices"),
    // The plain layout is the one that the products want.
    ("aclnnTransMatmulWeight", "mmWeightRef"),
];

/// The parameters without the workspace's size and the executor.
pub fn parameters(name: &str) -> &'static [Parameter] {
    let operator = Operator::named(name).unwrap_or_else(|| panic!("{name} has no row"));
    let all = operator.preparation().parameters;
    &all[..all.len() - 2]
}

fn fits(role: Role, argument: &Argument) -> bool {
    let kind = match role {
        Role::Uses(kind) | Role::Reads(kind) | Role::Writes(kind) | Role::Updates(kind) => {
            Some(kind)
        }
        _ => None,
    };
    match argument {
        Argument::Null => kind.is_some(),
        Argument::Tensor(_) => kind == Some(ObjectKind::Tensor),
        Argument::Tensors(_) => kind == Some(ObjectKind::TensorList),
        Argument::Scalar(_) => kind == Some(ObjectKind::Scalar),
        Argument::Integers(_) => kind == Some(ObjectKind::IntArray),
        Argument::Integer(_) => role == Role::Int,
        Argument::Float(_) => role == Role::Float,
        Argument::Text(_) => role == Role::Text,
        Argument::Scalars(_) => kind == Some(ObjectKind::ScalarList),
        Argument::Bools(_) => kind == Some(ObjectKind::BoolArray),
        Argument::Floats(_) => false,
    }
}

#[test]
fn every_name_has_a_row() {
    let missing: Vec<_> =
        names().into_iter().filter(|name| Operator::named(name).is_none()).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_kernel_takes_the_parameters_of_its_row() {
    for case in stored() {
        let (call, parameters) = (case.place(|| Layout::Contiguous), parameters(&case.name));
        assert!(call.prepare().is_ok(), "{}", call.name);
        assert_eq!(call.arguments.len(), parameters.len(), "{}", call.name);
        for (parameter, argument) in parameters.iter().zip(&call.arguments) {
            assert!(fits(parameter.role, argument), "{} of {}", parameter.name, call.name);
        }
    }
}

#[test]
fn a_kernel_writes_the_tensors_that_its_row_says() {
    let mut unwritten = BTreeSet::new();
    for case in stored() {
        let mut call = case.place(|| Layout::Contiguous);
        call.run().unwrap();
        for (parameter, argument) in parameters(&case.name).iter().zip(&call.arguments) {
            let is_output = matches!(parameter.role, Role::Writes(_) | Role::Updates(_));
            for tensor in argument.tensors().iter().filter(|tensor| !tensor.dims.contains(&0)) {
                let is_written = call.device.written.contains(&tensor.address);
                assert!(is_output || !is_written, "{} writes {}", case.name, parameter.name);
                if is_output && !is_written {
                    unwritten.insert((Operator::named(&case.name).unwrap().name(), parameter.name));
                }
            }
        }
    }
    assert_eq!(unwritten, BTreeSet::from(LEFT_AS_THEY_ARE));
}
