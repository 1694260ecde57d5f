//! How to read a function's arguments and results, worked out once from its row.

use aclguard_checker::binder::has_pointees;
use aclguard_core::internal::is_modelled;
use aclguard_hal::table::{Function, Number, Parameter, Returns, Role, Signature};

use crate::abi::{MOST_WORDS, USUAL_WORDS};
use crate::callee::Kind;

/// The most parameters that a function has, other than the first phase of an operator.
pub const MOST_ARGUMENTS: usize = {
    let (mut most, mut index) = (0, 0);
    while index < Function::ALL.len() {
        let count = Function::ALL[index].signature().parameters.len();
        (most, index) = (if count > most { count } else { most }, index + 1);
    }
    most
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// The other bits of its word are arbitrary.
    Integer(Number),
    Float,
    Handle,
    Memory,
    /// An address in the program that the validator only compares with NULL.
    Local,
    /// A structure that no register takes. Its word is its address.
    Copied,
}

pub struct Plan {
    pub signature: &'static Signature,
    /// It is empty for a function that takes a structure, since we cannot tell where its arguments are.
    pub passing: Vec<Passing>,
    pub words: usize,
    pub has_floats: bool,
    /// It cannot be called from Rust, being variadic or returning a float.
    pub must_jump: bool,
    /// The parameter that receives a handle, or a number that the validator needs.
    pub output: Option<usize>,
    pub stream: Option<usize>,
    pub is_modelled: bool,
    pub has_pointees: bool,
}

fn passing(parameter: &Parameter) -> Option<Passing> {
    Some(match parameter.role {
        Role::Variadic => return None,
        Role::Float => Passing::Float,
        Role::LargeStruct => Passing::Copied,
        role if role.is_integer() => Passing::Integer(parameter.number()),
        role if role.is_handle() => Passing::Handle,
        role if role.is_memory() => Passing::Memory,
        _ => Passing::Local,
    })
}

impl Plan {
    pub fn of(kind: Kind, signature: &'static Signature) -> Self {
        let has = |role| signature.position(role).is_some();
        let parameters = if has(Role::Struct) { &[] } else { signature.parameters };
        let passing: Vec<_> = parameters.iter().filter_map(passing).collect();
        let is_modelled = kind.function().is_none_or(is_modelled);
        let is_followed = |&index: &usize| {
            parameters.get(index).is_some_and(|it| match it.role {
                Role::Gives(_) => true,
                Role::NewRootInfo => false,
                _ => is_modelled,
            })
        };
        Self {
            signature,
            // An operator's signature may differ in another release, so it gets all the words there can be.
            words: match has(Role::Struct)
                || has(Role::LargeStruct)
                || signature.header.is_for_operators()
            {
                true if kind.function().is_none() => MOST_WORDS,
                true => USUAL_WORDS,
                false => passing.iter().filter(|&&passing| passing != Passing::Float).count(),
            },
            passing,
            has_floats: has(Role::Float)
                || has(Role::Struct)
                || signature.header.is_for_operators(),
            must_jump: has(Role::Variadic) || signature.returns == Returns::Float,
            output: signature.output().filter(is_followed),
            stream: signature.stream().filter(|_| !has(Role::Struct)),
            is_modelled,
            has_pointees: is_modelled && kind.function().is_some() && has_pointees(signature),
        }
    }

    /// The index of the stream, if the function queues kernels.
    pub fn launch_stream(&self) -> Option<usize> {
        self.stream.filter(|_| self.signature.is_launch())
    }
}
