//! A call's words, as the validator's arguments.

use aclguard_core::internal::Arg;
use aclguard_hal::table::{Action, ObjectKind, Role};

use super::Watcher;
use crate::callee::{EXPORTS, has_rowless_operators};
use crate::entry::Invocation;
use crate::plan::{MOST_ARGUMENTS, Passing};
use crate::process::Process;

/// No handle or allocation lies below this.
const NULL_PAGE_END: u64 = 4096;

#[derive(Default)]
pub struct Arguments {
    args: heapless::Vec<Arg, MOST_ARGUMENTS>,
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

impl Watcher {
    #[inline]
    pub(super) fn read_arguments(
        &mut self,
        process: &Process,
        call: &Invocation,
        arguments: &mut Arguments,
    ) {
        let words = &call.words;
        let Some(plan) = call.plan.filter(|_| call.function().is_some()) else { return };
        for (index, (parameter, &word)) in plan.signature.parameters.iter().zip(words).enumerate() {
            let arg = match plan.passing.get(index) {
                Some(Passing::Integer(_)) if parameter.role == Role::Thread => {
                    Arg::Int(self.threads.subscriber(word) as i64)
                }
                Some(Passing::Integer(_)) => Arg::Int(word as i64),
                Some(Passing::Handle) if parameter.role.kind() == Some(ObjectKind::Executor) => {
                    self.executor_arg(process, call, word)
                }
                Some(Passing::Handle) => handle_arg(word),
                Some(Passing::Memory) => match (self.memory_arg(process, word), parameter.role) {
                    // This is how pageable memory comes to be known.
                    (Arg::Local | Arg::Unknown, Role::Registers) => handle_arg(word),
                    (Arg::Unknown, Role::Descriptor) => Arg::Local,
                    (arg, _) => {
                        arguments.has_unknown_memory |= arg == Arg::Unknown;
                        arg
                    }
                },
                Some(Passing::Local) if word == 0 => Arg::Int(0),
                Some(Passing::Local | Passing::Copied) => Arg::Local,
                Some(Passing::Float) | None => Arg::Unknown,
            };
            _ = arguments.args.push(arg);
        }
    }

    /// A first phase that we did not see may have been given the address of a deleted executor.
    fn executor_arg(&self, process: &Process, call: &Invocation, word: u64) -> Arg {
        let may_be_unseen = match call.action() {
            Action::LaunchesOperator => call.callee.id as usize >= EXPORTS,
            _ => has_rowless_operators(),
        };
        let is_doubtful = may_be_unseen && process.simulator.is_none() && word != 0;
        if is_doubtful && !self.validator.is_live(word) { Arg::Unknown } else { handle_arg(word) }
    }

    /// Whether the word is NULL, or a stream that we have seen.
    pub fn may_be_stream(&self, word: u64) -> bool {
        word == 0 || self.validator.is_stream(word) || self.validator.is_destroyed(word)
    }

    /// The simulated NPU knows all of its memory, so anything else is pageable. A real runtime also
    /// gives out memory behind our back, so there it is unknown.
    #[inline]
    pub(super) fn memory_arg(&mut self, process: &Process, address: u64) -> Arg {
        if address < NULL_PAGE_END {
            return Arg::Int(address as i64);
        }
        let start = match &process.simulator {
            Some(simulator) => match simulator.npu.start_of(address as usize) {
                Some(start) => start as u64,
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
