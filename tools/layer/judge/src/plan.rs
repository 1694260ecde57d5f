//! How to read a function's arguments and results, worked out once from its row.

use std::sync::OnceLock;

use aclguard_checker::binder::{Binder, has_pointees};
use aclguard_core::internal::is_modelled;
use aclguard_hal::table::{Function, Header, Number, Parameter, Returns, Role, Signature};

use crate::callee::{Callee, EXPORTS, Kind};

/// Enough for every function but an operator's first phase, with the structures that some take by value.
const USUAL_WORDS: usize = 32;
pub const MOST_WORDS: usize = 64;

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

impl Passing {
    /// The argument that arrives in this word.
    #[inline]
    pub fn value(self, word: u64) -> u64 {
        if let Self::Integer(number) = self { number.convert(word as i64) as u64 } else { word }
    }
}

/// Each is worked out when its function is first called.
pub struct Plans(Vec<OnceLock<Plan>>);

impl Default for Plans {
    fn default() -> Self {
        Self((0..EXPORTS).map(|_| OnceLock::new()).collect())
    }
}

impl Plans {
    #[inline]
    pub fn of(&self, Callee { id, kind, .. }: Callee) -> Option<&Plan> {
        // All launches share the plan of one row.
        let index = kind.function().map_or(id as usize, |function| function as usize);
        let signature = kind.signature()?;
        Some(self.0.get(index)?.get_or_init(|| Plan::of(kind, signature)))
    }
}

pub struct Plan {
    pub signature: &'static Signature,
    /// It is empty for a function that takes a structure, since we cannot tell where its arguments are.
    pub passing: Vec<Passing>,
    pub words: usize,
    /// It cannot be called from Rust, being variadic or returning a float.
    pub must_jump: bool,
    /// The parameter that receives a handle, or a number that the validator needs.
    pub output: Option<usize>,
    pub stream: Option<usize>,
    pub is_modelled: bool,
    pub has_pointees: bool,
    pub is_followed_by_binder: bool,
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
    fn of(kind: Kind, signature: &'static Signature) -> Self {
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
                || (signature.header.is_for_operators() && signature.header != Header::Meta)
            {
                true if kind.function().is_none() => MOST_WORDS,
                true => USUAL_WORDS,
                false => passing.iter().filter(|&&passing| passing != Passing::Float).count(),
            },
            passing,
            must_jump: has(Role::Variadic) || signature.returns == Returns::Float,
            output: signature.output().filter(is_followed),
            stream: signature.stream().filter(|_| !has(Role::Struct)),
            is_modelled,
            has_pointees: is_modelled && kind.function().is_some() && has_pointees(signature),
            is_followed_by_binder: Binder::follows(signature),
        }
    }

    /// The index of the stream, if the function queues kernels.
    pub fn launch_stream(&self) -> Option<usize> {
        self.stream.filter(|_| self.signature.is_launch())
    }
}
