//! The two phases of an operator. With `--stub-kernels`, what cannot be computed is a task that
//! writes only its workspace.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::sync::Mutex;

use aclguard_hal::AclCode;
use aclguard_hal::table::Action;
use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::operators::{Executor, Unprepared, WORKSPACE};
use aclguard_layer_judge::Invocation;
use aclguard_layer_judge::plan::MOST_WORDS;

use super::words::{FromWord, Out, Stream, Words};
use super::{Refusal, Result, Simulator, operators, single_operators};
use crate::abi::Frame;
use crate::callee::Kind;
use crate::process::lock;

#[derive(Default)]
pub struct Stubs {
    /// For each first phase that has no row, the number of words before its two results.
    operand_counts: Mutex<HashMap<&'static str, usize>>,
}

fn writable_addresses() -> Option<Vec<Range<u64>>> {
    let range = |line: &str| {
        let (start, rest) = line.split_once('-')?;
        let (end, rights) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        rights.starts_with("rw").then_some(start?..end?)
    };
    Some(
        String::from_utf8_lossy(&fs::read("/proc/self/maps").ok()?)
            .lines()
            .filter_map(range)
            .collect(),
    )
}

/// Some operators take two names in a row.
fn is_text(bytes: [u8; 8]) -> bool {
    let letters = bytes.iter().take_while(|byte| byte.is_ascii_graphic()).count();
    letters >= 3 && bytes.get(letters).is_none_or(|&byte| byte == 0)
}

impl Simulator {
    /// Whether the call is a launch that computes nothing.
    pub fn is_stubbed(&self, call: &Invocation) -> bool {
        // SAFETY: the NPU answers a stale handle with a code.
        let executor = unsafe { Handle::<Executor>::from_word(call.words[2]) };
        let is_stub = |executor| self.npu.descriptor(executor, |it: &mut Executor| it.is_stub());
        self.stubs.is_some()
            && match call.action() {
                Action::LaunchesOperator => executor.is_some_and(|it| is_stub(it).unwrap_or(false)),
                _ => {
                    let prepared = single_operators::prepare(&self.npu, call);
                    call.launch_stream().is_some() && !matches!(prepared, Some(Ok(_)))
                }
            }
    }

    /// How the operator's own checks answer a first phase, if they refuse it.
    pub fn refusal_of(&self, call: &Invocation) -> Option<Refusal> {
        let Kind::Preparation(operator) = call.callee.kind else { return None };
        // SAFETY: these are the words of that call.
        match unsafe { operators::prepare(&self.npu, operator, &call.operands) } {
            Err(Unprepared::Refused(refusal)) => Some(refusal),
            _ => None,
        }
    }

    pub(super) fn prepare(&self, call: &Invocation) -> Result {
        let prepared = match call.callee.kind {
            // SAFETY: these are the words of that call.
            Kind::Preparation(it) => unsafe { operators::prepare(&self.npu, it, &call.operands) },
            _ => Err(Unprepared::NotComputed(Refusal::unsupported(call.callee.name))),
        };
        let executor = match prepared {
            Ok(executor) => executor,
            Err(Unprepared::NotComputed(_)) if self.stubs.is_some() => Executor::stub(),
            Err(Unprepared::NotComputed(it) | Unprepared::Refused(it) | Unprepared::Stale(it)) => {
                return Err(it);
            }
        };
        let Some(results) = call.operands.last_chunk::<2>() else {
            let name = call.callee.name;
            return Err(Refusal::unsupported(&format!(
                "{name}, with no live tensor or no place for results,"
            )));
        };
        let mut results = Words(results);
        // SAFETY: the last two arguments are the addresses of these variables.
        let (size, out): (Out<u64>, Out<u64>) = unsafe { (results.take()?, results.take()?) };
        out.give(self.npu.create_descriptor(executor)?);
        size.set(WORKSPACE);
        Ok(())
    }

    /// `stream` is the index of that argument.
    pub(super) fn launch(&self, call: &Invocation, stream: usize) -> Result {
        // SAFETY: the NPU answers a stale handle with a code, and faults on a bad address.
        unsafe {
            let (words, stream) = (&call.words, Stream::from_word(call.words[stream]).flatten());
            match Handle::from_word(words[2]) {
                Some(executor) if call.action() == Action::LaunchesOperator => {
                    self.npu.launch_executor(executor, (words[0] as usize, words[1]), stream)
                }
                None if call.action() == Action::LaunchesOperator => {
                    Err(Refusal::new(AclCode::INVALID_PARAM, "the executor is NULL"))
                }
                _ => match (
                    single_operators::prepare(&self.npu, call),
                    single_operators::name_in(call),
                ) {
                    (Some(Ok(kernel)), Some(name)) => self.npu.launch_single(name, kernel, stream),
                    (Some(Err(Unprepared::Refused(refusal))), _) => Err(refusal),
                    _ if self.stubs.is_some() => Ok(self.npu.launch(stream, |_| Ok(()))?),
                    (Some(Err(Unprepared::NotComputed(it) | Unprepared::Stale(it))), _) => Err(it),
                    (_, Some(name)) => {
                        Err(Refusal::unsupported(&format!("{} of {name}", call.callee.name)))
                    }
                    (_, None) => Err(Refusal::unsupported(call.callee.name)),
                },
            }
        }
    }

    /// The words of a first phase that has no row, if it is to be stubbed.
    pub fn words_of_stub(&self, name: &'static str, frame: &Frame) -> Option<Vec<u64>> {
        let counts = &self.stubs.as_ref()?.operand_counts;
        let known = lock(counts).get(name).copied();
        let count = known.or_else(|| self.count_operands(frame))?;
        lock(counts).insert(name, count);
        // SAFETY: the function has `count` words, and then its two results.
        Some((0..count + 2).map(|index| unsafe { frame.word(index) }).collect())
    }

    /// The signature is not known, but each ends with the addresses of two variables. Those are the
    /// first two words in a row, after a tensor, that point to the program's writable memory.
    fn count_operands(&self, frame: &Frame) -> Option<usize> {
        let writable = writable_addresses()?;
        let is_variable =
            |word: u64| word.is_multiple_of(8) && writable.iter().any(|it| it.contains(&word));
        let mut has_tensor = false;
        for index in 0..MOST_WORDS {
            // SAFETY: the search ends at the last argument. If it misses that, it reads the
            // caller's own frames.
            let [size, executor] = [index, index + 1].map(|index| unsafe { frame.word(index) });
            // SAFETY: the NPU answers a stale handle with a code.
            if unsafe { Handle::from_word(size) }
                .is_some_and(|it| self.npu.operand_length(it).is_ok())
            {
                has_tensor = true;
            } else if has_tensor && size != executor && is_variable(size) && is_variable(executor) {
                // SAFETY: both are aligned and mapped.
                let values = [size, executor].map(|word| unsafe { *(word as *const [u8; 8]) });
                if !values.into_iter().all(is_text) {
                    return Some(index);
                }
            }
        }
        None
    }
}
