//! `--stub-kernels`: operators and kernels that cannot be computed are tasks that do nothing.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::sync::Mutex;

use aclguard_hal::table::{Action, Role};
use aclguard_hal::{Models, RawDataBuffer};

use super::elementwise::Use;
use super::operators::Work;
use super::words::{FromWord, Out, Stream, array};
use super::{Refusal, Result, Simulator};
use crate::abi::Frame;
use crate::callee::Kind;
use crate::entry::Invocation;
use crate::process::lock;

/// No `aclnnXxxGetWorkspaceSize` has more arguments that are not floats.
const MOST_WORDS: usize = 64;

#[derive(Default)]
pub struct Stubs {
    /// For each `aclnnXxxGetWorkspaceSize`, the number of words before its two results.
    operand_counts: Mutex<HashMap<&'static str, usize>>,
}

fn writable_addresses() -> Result<Vec<Range<u64>>> {
    let range = |line: &str| {
        let (start, rest) = line.split_once('-')?;
        let (end, rights) = rest.split_once(' ')?;
        let [start, end] = [start, end].map(|text| u64::from_str_radix(text, 16).ok());
        rights.starts_with("rw").then_some(start?..end?)
    };
    Ok(String::from_utf8_lossy(&fs::read("/proc/self/maps")?).lines().filter_map(range).collect())
}

/// Some operators take two names in a row.
fn is_text(bytes: [u8; 8]) -> bool {
    let letters = bytes.iter().take_while(|byte| byte.is_ascii_graphic()).count();
    letters >= 3 && bytes.get(letters).is_none_or(|&byte| byte == 0)
}

/// The bytes of a single operator's data buffers.
///
/// # Safety
///
/// `buffers` must point to `count` handles.
unsafe fn buffer_uses(simulator: &Simulator, buffers: u64, count: u64, write: bool) -> Vec<Use> {
    let (npu, count) = (&simulator.npu, usize::try_from(count as i32).unwrap_or(0));
    // SAFETY: the caller's promise, and the NPU answers a stale handle with a code.
    unsafe {
        let used = |&word: &u64| {
            let buffer = RawDataBuffer::from_word(word)?;
            let address = npu.data_buffer_address(buffer).ok()?.addr();
            Some(Use { address, size: npu.data_buffer_size(buffer).ok()?, write })
        };
        array(buffers as *mut u64, count).map_or(&[][..], |it| it).iter().filter_map(used).collect()
    }
}

impl Simulator {
    /// Whether the call is a launch that does nothing.
    pub fn is_stubbed(&self, call: &Invocation) -> bool {
        self.stubs.is_some()
            && match call.action() == Action::LaunchesOperator {
                true => self.operators.is_stub(call.words[2]),
                false => call.launch_stream().is_some(),
            }
    }

    /// The bytes that a launch reads and writes. A stub's constants may be in pageable memory.
    pub fn uses_of(&self, call: &Invocation) -> Vec<Use> {
        let words = &call.words;
        let is_operator = call.action() == Action::LaunchesOperator;
        let mut uses = if is_operator { self.operators.uses_of(words[2]) } else { Vec::new() };
        for (parameter, &word) in call.plan.iter().flat_map(|it| it.signature.parameters).zip(words)
        {
            if let (Role::InputBuffers | Role::OutputBuffers, Some(count)) =
                (parameter.role, parameter.count)
            {
                let write = parameter.role == Role::OutputBuffers;
                // SAFETY: the row says that this is such an array, and where its length is.
                uses.extend(unsafe { buffer_uses(self, word, words[usize::from(count)], write) });
            }
        }
        if self.is_stubbed(call) {
            uses.retain(|used| used.size > 0 && self.npu.start_of(used.address).is_some());
        }
        uses
    }

    /// `None` for a call that is not a stub's.
    pub(super) fn stub_call(&self, call: &Invocation, frame: &Frame) -> Option<Result> {
        let stubs = self.stubs.as_ref()?;
        match call.callee.kind {
            Kind::OtherPreparation => Some(self.prepare_stub(stubs, call.callee.name, frame)),
            _ if call.action() == Action::LaunchesOperator => {
                Some(self.launch_operator(call.words[2], call.words[call.launch_stream()?]))
            }
            _ => call.launch_stream().map(|index| self.launch_nothing(call.words[index])),
        }
    }

    pub(super) fn launch_nothing(&self, stream: u64) -> Result {
        // SAFETY: the NPU answers a stale handle with a code, and the kernel touches nothing.
        Ok(unsafe { self.npu.launch(Stream::from_word(stream).flatten(), |_| Ok(())) }?)
    }

    /// The signature is not known, but each ends with the addresses of two variables. Those are the
    /// first two words in a row, after a tensor, that point to the program's writable memory.
    fn count_operands(&self, frame: &Frame) -> Result<Option<usize>> {
        let writable = writable_addresses()?;
        let is_variable =
            |word: u64| word.is_multiple_of(8) && writable.iter().any(|it| it.contains(&word));
        let mut has_tensor = false;
        for index in 0..MOST_WORDS {
            // SAFETY: the search ends at the last argument. If it misses that, it reads the
            // caller's own frames.
            let [size, executor] = [index, index + 1].map(|index| unsafe { frame.word(index) });
            if self.operators.tensors_of(size).is_some() {
                has_tensor = true;
            } else if has_tensor && size != executor && is_variable(size) && is_variable(executor) {
                // SAFETY: both are aligned and mapped.
                let values = [size, executor].map(|word| unsafe { *(word as *const [u8; 8]) });
                if !values.into_iter().all(is_text) {
                    return Ok(Some(index));
                }
            }
        }
        Ok(None)
    }

    fn prepare_stub(&self, stubs: &Stubs, name: &'static str, frame: &Frame) -> Result {
        let known = lock(&stubs.operand_counts).get(name).copied();
        let count = known.map_or_else(|| self.count_operands(frame), |count| Ok(Some(count)))?;
        let unclear = || {
            Refusal::unsupported(&format!("{name}, with no live tensor or no place for results,"))
        };
        let count = count.ok_or_else(unclear)?;
        lock(&stubs.operand_counts).insert(name, count);
        // SAFETY: the function has `count` words, and then its two results.
        let (words, results) = unsafe {
            let result = |index| Out::<u64>::from_word(frame.word(index));
            let words: Vec<_> = (0..count).map(|index| frame.word(index)).collect();
            (words, result(count).zip(result(count + 1)))
        };
        let (workspace_size, executor) = results.ok_or_else(unclear)?;
        let operands: Vec<_> =
            words.into_iter().filter_map(|word| self.operators.tensors_of(word)).collect();
        // Nothing says which of them it writes.
        let uses = operands.iter().flatten().flat_map(|tensor| tensor.uses(false));
        workspace_size.set(0);
        executor.set(self.add_executor(Work::Stub(uses.collect())));
        Ok(())
    }
}
