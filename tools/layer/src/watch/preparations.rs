//! The first phase of an operator, which may have more arguments than any other call.

use aclguard_checker::binder::lasting;
use aclguard_core::internal::{Arg, Call, OperatorCall, Preparation};

use super::arguments::handle_arg;
use crate::callee::Kind;
use crate::entry::Invocation;
use crate::plan::Passing;
use crate::process::Process;

/// The caller's variables lie less than this above our own.
const NEAR_ON_STACK: u64 = 1 << 16;

pub fn arguments(call: &Invocation) -> Vec<Arg> {
    let results = call.operands.len().saturating_sub(2);
    let arg = |(index, &word): (usize, &u64)| match call.plan.map(|plan| plan.passing[index]) {
        Some(Passing::Integer(_)) => Arg::Int(word as i64),
        Some(Passing::Float) => Arg::Unknown,
        _ if word == 0 => Arg::Int(0),
        Some(Passing::Local) => Arg::Local,
        _ if index >= results => Arg::Local,
        _ => handle_arg(word),
    };
    call.operands.iter().enumerate().map(arg).collect()
}

pub fn call<'a>(process: &Process, call: &Invocation, args: &'a [Arg]) -> Call<'a> {
    let operator = if let Kind::Preparation(it) = call.callee.kind { Some(it) } else { None };
    let refusal = process.simulator.as_ref().and_then(|it| it.refusal_of(call));
    let refusal = refusal.map(|it| (it.code, lasting(&it.reason)));
    Call::Operator(OperatorCall::Prepare(Preparation { operator, args, refusal }))
}

/// The size of the workspace and the executor, once the call has succeeded.
pub fn results(process: &Process, call: &Invocation) -> Option<(u64, u64)> {
    let &[size, executor] = call.operands.last_chunk()?;
    let read = |address: u64| read_word(address, process.simulator.is_some());
    read(size).zip(read(executor))
}

/// The installed operator may have other parameters than its row, so the word may be no address.
fn read_word(address: u64, is_ours: bool) -> Option<u64> {
    let mut word = 0_u64;
    if is_ours || address.wrapping_sub(&raw const word as u64) < NEAR_ON_STACK {
        // SAFETY: the simulated NPU has just written there, or it lies in the caller's frames.
        return Some(unsafe { (address as *const u64).read_unaligned() });
    }
    let [local, remote] =
        [&raw mut word as u64, address].map(|at| libc::iovec { iov_base: at as _, iov_len: 8 });
    // SAFETY: `local` is our own word, and the kernel checks the other address.
    let count = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    (count == 8).then_some(word)
}
