//! CPU kernels for the `aclnn` operators of the simulated NPU.
//!
//! [`prepare`] stands for an operator's `GetWorkspaceSize`: it checks shapes and types, and touches
//! no memory. [`Kernel::run`] stands for the launch.
//!
//! A kernel loads its inputs into wide types, computes, and rounds to each output's type. Integers
//! stay exact. Floats can differ from a device's in the last bits, because sums are taken in
//! another order and with more precision. Complex types, 8-bit floats, `ACL_UINT64` and the
//! device's private formats are not computed.

#![forbid(unsafe_code)]

mod argument;
mod attention;
mod call;
mod convolution;
mod element;
mod elementwise;
mod formats;
mod gradients;
mod host;
mod indexing;
mod lists;
mod losses;
mod memory;
mod norms;
mod pooling;
mod products;
mod random;
mod reductions;
mod refusal;
mod selection;
mod shapes;
mod single;
mod sorting;
mod view;

use std::fmt;

pub use argument::{Argument, Scalar, Tensor};
use call::{Call, IN_PLACE, Operator, SHAPING, Work};
pub use formats::{SparseWeight, cast_layout, convolution_weight_size, sparse_weight};
pub use host::{matmul_weight_size, quantization_words};
pub use memory::Memory;
use memory::Run;
pub use refusal::{Fault, Refusal};
pub use single::prepare_single;

const FAMILIES: [&[Operator]; 15] = [
    attention::OPERATORS,
    convolution::OPERATORS,
    elementwise::OPERATORS,
    gradients::OPERATORS,
    indexing::OPERATORS,
    lists::OPERATORS,
    losses::OPERATORS,
    norms::OPERATORS,
    pooling::OPERATORS,
    products::OPERATORS,
    random::OPERATORS,
    reductions::OPERATORS,
    selection::OPERATORS,
    shapes::OPERATORS,
    sorting::OPERATORS,
];

fn operators() -> impl Iterator<Item = &'static Operator> {
    FAMILIES.into_iter().flatten()
}

/// The names of the operators that are computed, such as `aclnnAdd`, in alphabetical order.
pub fn names() -> Vec<String> {
    let in_place = operators().filter(|operator| operator.has(IN_PLACE));
    let mut names: Vec<_> = (operators().map(|operator| format!("aclnn{}", operator.name)))
        .chain(in_place.map(|operator| format!("aclnnInplace{}", operator.name)))
        .collect();
    names.sort();
    names
}

/// Checks a call of the operator `name`, such as `aclnnAdd`, and returns its kernel.
///
/// `arguments` are those of its `GetWorkspaceSize`, without the last two.
pub fn prepare(name: &str, arguments: &[Argument]) -> Result<Kernel, Refusal> {
    prepare_on(Generation::default(), name, arguments)
}

/// The chips on which an operator gives different results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Generation {
    /// Every chip up to Atlas A3.
    #[default]
    Atlas,
    /// Ascend 950PR and 950DT.
    Ascend950,
}

/// As [`prepare`], for the chips of a generation.
pub fn prepare_on(
    generation: Generation,
    name: &str,
    arguments: &[Argument],
) -> Result<Kernel, Refusal> {
    let unknown = || Refusal::NotComputed { what: name.to_owned() };
    let short = name.strip_prefix("aclnn").ok_or_else(unknown)?;
    let find = |name: &str| operators().find(|operator| operator.name == name);
    let (operator, in_place) = match find(short) {
        Some(operator) => (operator, false),
        None => {
            let plain = short.strip_prefix("Inplace").and_then(find);
            (plain.filter(|operator| operator.has(IN_PLACE)).ok_or_else(unknown)?, true)
        }
    };
    let work =
        Call::new(operator, arguments, in_place, generation).plan().map_err(
            |refusal| match refusal {
                Refusal::NotComputed { what } => {
                    Refusal::NotComputed { what: format!("{name} with {what}") }
                }
                other => other,
            },
        )?;
    let tensors = arguments.iter().flat_map(Argument::tensors);
    let addresses = tensors.map(|tensor| tensor.address).collect();
    Ok(Kernel { work, addresses, is_shaping: operator.has(SHAPING) })
}

/// The outputs whose shapes depend on values: the index of each one's address, and its shape.
pub type Shapes = Vec<(usize, Vec<i64>)>;

/// A checked call of an operator, which can run any number of times.
pub struct Kernel {
    work: Work,
    addresses: Vec<u64>,
    is_shaping: bool,
}

impl Kernel {
    /// The addresses that the tensors had when the kernel was prepared.
    ///
    /// They are in the order of the arguments. A list has one for each of its tensors, and a NULL
    /// argument has none.
    pub fn addresses(&self) -> &[u64] {
        &self.addresses
    }

    /// Computes the outputs. `addresses` are the current ones, in the order of [`Self::addresses`].
    ///
    /// Only the elements of the outputs are written, and an output may overlap an input.
    pub fn run(&self, memory: &mut dyn Memory, addresses: &[u64]) -> Result<(), Fault> {
        self.run_shaping(memory, addresses).map(drop)
    }

    /// Whether the shape of an output is known only after a run, as for `aclnnNonzero`.
    pub fn is_shaping(&self) -> bool {
        self.is_shaping
    }

    /// As [`Self::run`], and returns those shapes.
    pub fn run_shaping(&self, memory: &mut dyn Memory, addresses: &[u64]) -> Result<Shapes, Fault> {
        if addresses.len() != self.addresses.len() {
            return Err(Fault::Addresses { expected: self.addresses.len() });
        }
        let mut run = Run::new(memory, addresses);
        (self.work)(&mut run).map(|()| run.shapes)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel").field("addresses", &self.addresses).finish_non_exhaustive()
    }
}
