//! One call of the program's, and what it gave back.

use aclguard_core::internal::Outcome;
use aclguard_hal::AclCode;
use aclguard_hal::table::{Action, Function, Header};

use crate::callee::Callee;
use crate::plan::{MOST_ARGUMENTS, Plan};

pub struct Invocation {
    pub callee: Callee,
    /// `None` for a function that has no row.
    pub plan: Option<&'static Plan>,
    /// One for each parameter. Integers have their C value, and in the layer a float is its bits.
    pub words: [u64; MOST_ARGUMENTS],
    /// Those of an operator's first phase, which may have many more, stand here instead.
    pub operands: Vec<u64>,
    /// The return address of the call, or the line that the layer has described for it.
    pub return_address: u64,
    /// The program has bound an operator that has no row, whose first phase we may not see.
    pub has_rowless_operators: bool,
}

impl Invocation {
    /// A call whose arguments are yet to be filled in.
    #[inline]
    pub fn new(callee: Callee, plan: Option<&'static Plan>, return_address: u64) -> Self {
        let (words, operands) = ([0; MOST_ARGUMENTS], Vec::new());
        Self { callee, plan, words, operands, return_address, has_rowless_operators: false }
    }

    #[inline]
    pub fn set_arguments(&mut self, values: impl Iterator<Item = u64>) {
        self.operands.clear();
        if self.callee.is_preparation() {
            self.operands.extend(values);
        } else {
            self.words.iter_mut().zip(values).for_each(|(word, value)| *word = value);
        }
    }

    /// The word of each parameter.
    #[inline]
    pub fn arguments(&self) -> &[u64] {
        match self.plan {
            Some(plan) if !self.callee.is_preparation() => &self.words[..plan.passing.len()],
            _ => &self.operands,
        }
    }

    #[inline]
    pub fn function(&self) -> Option<Function> {
        self.callee.kind.function()
    }

    #[inline]
    pub fn action(&self) -> Action {
        self.plan.map_or(Action::Other, |plan| plan.signature.action)
    }

    /// The index of the stream, if the call queues kernels.
    pub fn launch_stream(&self) -> Option<usize> {
        self.plan?.launch_stream()
    }

    pub fn is_of_hccl(&self) -> bool {
        self.plan.is_some_and(|plan| plan.signature.header == Header::Hccl)
    }

    pub fn takes_stream(&self) -> bool {
        self.plan.is_some_and(|plan| plan.stream.is_some())
    }
}

#[derive(Clone, Copy)]
pub struct Answer<'a> {
    pub code: AclCode,
    /// The handle, address or number that it gave out.
    pub output: Option<u64>,
    /// What the vendor's first phase of an operator asked for.
    pub workspace: Option<u64>,
    /// What it stored in its array, if it gives several communicators.
    pub handles: &'a [u64],
}

impl Answer<'_> {
    #[inline]
    pub(crate) fn outcome(self, call: &Invocation) -> Outcome {
        match self.output {
            _ if self.code != AclCode::SUCCESS => Outcome::Failed(self.code),
            Some(status) if matches!(call.action(), Action::Polls(over) if status != over as u64) => {
                Outcome::NotReady
            }
            output => Outcome::Succeeded(output.unwrap_or(0)),
        }
    }
}
