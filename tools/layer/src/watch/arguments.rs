//! A call's words, as the validator's arguments.

use aclguard_core::internal::{Arg, Operand};
use aclguard_hal::table::Function;

use super::Watcher;
use crate::entry::Invocation;
use crate::plan::{MOST_ARGUMENTS, Passing};
use crate::process::Process;

/// No handle or allocation lies below this.
const NULL_PAGE_END: u64 = 4096;

#[derive(Default)]
pub struct Arguments {
    args: [Arg; MOST_ARGUMENTS],
    count: usize,
    /// It uses memory that we did not see allocated.
    pub has_unknown_memory: bool,
}

impl Arguments {
    pub fn all(&self) -> &[Arg] {
        &self.args[..self.count]
    }

    pub fn set(&mut self, index: usize, arg: Arg) {
        self.args[index] = arg;
    }

    fn push(&mut self, arg: Arg) {
        self.args[self.count] = arg;
        self.count += 1;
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
    /// Every launch gets the arguments of an operator: workspace, size, executor and stream. `opaque`
    /// is the stream argument of one that has others.
    #[inline]
    pub(super) fn read_arguments(
        &mut self,
        process: &Process,
        call: &Invocation,
        opaque: Option<usize>,
        arguments: &mut Arguments,
        operands: &mut Vec<Operand>,
    ) {
        let words = &call.words;
        if opaque.is_some() || call.callee.kind.is_operator_launch() {
            let (workspace, size) = match opaque {
                Some(_) => (Arg::Int(0), Arg::Int(0)),
                None => (self.memory_arg(process, words[0]), Arg::Int(words[1] as i64)),
            };
            let stream = handle_arg(words[opaque.unwrap_or(call.callee.kind.operator_stream())]);
            [workspace, size, Arg::Unknown, stream].into_iter().for_each(|arg| arguments.push(arg));
            operands.extend(workspace.workspace(size));
            if let Some(simulator) = &process.simulator {
                for used in simulator.uses_of(call) {
                    let pointer = self.memory_arg(process, used.address as u64).pointer();
                    let (size, write) = (Some(used.size as u64), used.write);
                    operands.extend(pointer.map(|pointer| Operand { pointer, size, write }));
                }
            }
            return;
        }
        for (&passing, &word) in call.plan.iter().flat_map(|plan| &plan.passing).zip(words) {
            let arg = match passing {
                Passing::Integer { .. } => Arg::Int(word as i64),
                Passing::Handle => handle_arg(word),
                Passing::Memory => self.memory_arg(process, word),
                Passing::Local if word == 0 => Arg::Int(0),
                Passing::Local => Arg::Local,
                Passing::Hidden => Arg::Unknown,
            };
            arguments.has_unknown_memory |= passing == Passing::Memory && arg == Arg::Unknown;
            arguments.push(arg);
        }
        match call.function() {
            Some(Function::aclrtSubscribeReport | Function::aclrtUnSubscribeReport) => {
                arguments.set(0, Arg::Int(self.threads.subscriber(words[0]) as i64));
            }
            Some(
                Function::aclvdecSetChannelDescThreadId | Function::aclvencSetChannelDescThreadId,
            ) => {
                arguments.set(1, Arg::Int(self.threads.subscriber(words[1]) as i64));
            }
            // This is how pageable memory comes to be known.
            Some(Function::aclrtHostRegister | Function::aclrtHostRegisterV2)
                if matches!(arguments.args[0], Arg::Local | Arg::Unknown) =>
            {
                arguments.set(0, handle_arg(words[0]));
                arguments.has_unknown_memory = false;
            }
            _ => {}
        }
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
            Some(simulator) => match simulator.start_of(address as usize) {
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
