//! A call's words, as the validator's arguments.

use aclguard_core::internal::Arg;
use aclguard_hal::table::{Action, ObjectKind, Role};

use crate::callee::EXPORTS;
use crate::plan::Passing;
use crate::program::Simulation;
use crate::{Invocation, Judge};

/// No handle or allocation lies below this.
const NULL_PAGE_END: u64 = 4096;

#[derive(Default)]
pub struct Arguments {
    args: Vec<Arg>,
    /// It uses memory that we did not see allocated.
    pub has_unknown_memory: bool,
}

impl Arguments {
    pub fn all(&self) -> &[Arg] {
        &self.args
    }
}

pub fn handle_arg(word: u64) -> Arg {
    if word < NULL_PAGE_END {
        Arg::Int(word as i64)
    } else {
        Arg::Address { base: word, offset: Some(0) }
    }
}

/// The arguments of an operator's first phase, which ends with the addresses of its two results.
fn of_preparation(call: &Invocation) -> impl Iterator<Item = Arg> {
    let results = call.operands.len().saturating_sub(2);
    let passing = |index: usize| call.plan.map(|plan| plan.passing[index]);
    call.operands.iter().enumerate().map(move |(index, &word)| match passing(index) {
        Some(Passing::Integer(_)) => Arg::Int(word as i64),
        Some(Passing::Float) => Arg::Unknown,
        _ if word == 0 => Arg::Int(0),
        Some(Passing::Local) => Arg::Local,
        _ if index >= results => Arg::Local,
        _ => handle_arg(word),
    })
}

impl Judge {
    #[inline]
    pub(crate) fn read_arguments(
        &mut self,
        simulation: Option<&dyn Simulation>,
        call: &Invocation,
        arguments: &mut Arguments,
    ) {
        arguments.args.clear();
        arguments.has_unknown_memory = false;
        if call.callee.is_preparation() {
            return arguments.args.extend(of_preparation(call));
        }
        let words = &call.words;
        let Some(plan) = call.plan.filter(|_| call.function().is_some()) else { return };
        for (index, (parameter, &word)) in plan.signature.parameters.iter().zip(words).enumerate() {
            let arg = match plan.passing.get(index) {
                Some(Passing::Integer(_)) if parameter.role == Role::Thread => {
                    Arg::Int(self.threads.subscriber(word) as i64)
                }
                Some(Passing::Integer(_)) => Arg::Int(word as i64),
                Some(Passing::Handle) if parameter.role.kind() == Some(ObjectKind::Executor) => {
                    self.executor_arg(simulation, call, word)
                }
                Some(Passing::Handle) => handle_arg(word),
                Some(Passing::Memory) => {
                    match (self.memory_arg(simulation, word), parameter.role) {
                        // This is how pageable memory comes to be known.
                        (Arg::Local | Arg::Unknown, Role::Registers) => handle_arg(word),
                        (Arg::Unknown, Role::Descriptor) => Arg::Local,
                        (arg, _) => {
                            arguments.has_unknown_memory |= arg == Arg::Unknown;
                            arg
                        }
                    }
                }
                Some(Passing::Local) if word == 0 => Arg::Int(0),
                Some(Passing::Local | Passing::Copied) => Arg::Local,
                Some(Passing::Float) | None => Arg::Unknown,
            };
            arguments.args.push(arg);
        }
    }

    /// A first phase that we did not see may have been given the address of a deleted executor.
    fn executor_arg(
        &self,
        simulation: Option<&dyn Simulation>,
        call: &Invocation,
        word: u64,
    ) -> Arg {
        let may_be_unseen = match call.action() {
            Action::LaunchesOperator => call.callee.id as usize >= EXPORTS,
            _ => call.has_rowless_operators,
        };
        let is_doubtful = may_be_unseen && simulation.is_none() && word != 0;
        if is_doubtful && !self.validator.is_live(word) { Arg::Unknown } else { handle_arg(word) }
    }

    /// The simulated NPU knows all of its memory, so anything else is pageable. A real runtime also
    /// gives out memory behind our back, so there it is unknown.
    #[inline]
    pub(crate) fn memory_arg(&mut self, simulation: Option<&dyn Simulation>, address: u64) -> Arg {
        if address < NULL_PAGE_END {
            return Arg::Int(address as i64);
        }
        let start = match simulation {
            Some(simulation) => match simulation.start_of(address) {
                Some(start) => start,
                None => return Arg::Local,
            },
            None => match self.validator.buffer_start(address) {
                Some(start) => start,
                None if self.validator.is_destroyed(address) => address,
                None => return Arg::Unknown,
            },
        };
        Arg::Address { base: start, offset: Some(address - start) }
    }
}
