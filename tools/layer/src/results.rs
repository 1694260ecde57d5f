//! Reads what a call gave back.

use aclguard_hal::AclCode;
use aclguard_hal::table::{Returns, Role};
use aclguard_layer_judge::{Answer, Invocation};

/// The caller's variables lie less than this above our own.
const NEAR_ON_STACK: u64 = 1 << 16;

/// Where a function puts its results.
#[derive(Clone, Copy)]
pub enum Results {
    None,
    Code,
    /// A code, and after a success a number where this argument points.
    Stored {
        index: u8,
        is_wide: bool,
    },
    /// A handle or an address, or NULL after a failure.
    Object,
    /// A code, and after a success the workspace's size and the executor where the last two point.
    Preparation {
        is_simulated: bool,
    },
}

impl Results {
    pub fn of(call: &Invocation, is_simulated: bool) -> Self {
        if call.callee.is_preparation() {
            return Self::Preparation { is_simulated };
        }
        let Some(plan) = call.plan.filter(|plan| !plan.must_jump) else { return Self::None };
        match (plan.signature.returns, plan.output) {
            (Returns::Code, None) => Self::Code,
            (Returns::Code, Some(index)) => {
                let is_wide = plan.signature.parameters[index].number().bytes == 8;
                Self::Stored { index: index as u8, is_wide }
            }
            (Returns::Creates(_) | Returns::Gives(_), _) => Self::Object,
            _ => Self::None,
        }
    }

    /// `argument` gives each of the call's `count` arguments.
    #[inline(always)]
    pub fn read(
        self,
        result: u64,
        count: usize,
        argument: impl Fn(usize) -> u64,
    ) -> Answer<'static> {
        let mut answer =
            Answer { code: AclCode::SUCCESS, output: None, workspace: None, handles: &[] };
        match self {
            Self::None => {}
            Self::Object if result == 0 => answer.code = AclCode::FAILURE,
            Self::Object => answer.output = Some(result),
            _ if result as i32 != 0 => answer.code = AclCode(result as i32),
            Self::Code => {}
            Self::Stored { index, is_wide } => {
                answer.output = stored(argument(index.into()), is_wide)
            }
            Self::Preparation { is_simulated } => {
                let read = |back| read_word(argument(count.checked_sub(back)?), is_simulated);
                let (size, executor) = read(2).zip(read(1)).unzip();
                (answer.output, answer.workspace) = (executor, size.filter(|_| !is_simulated));
            }
        }
        answer
    }
}

#[inline]
fn stored(address: u64, is_wide: bool) -> Option<u64> {
    // SAFETY: the call succeeded, so it has stored a value of this width there.
    (address != 0).then(|| unsafe {
        match is_wide {
            true => (address as *const u64).read_unaligned(),
            false => (address as *const u32).read_unaligned().into(),
        }
    })
}

/// The installed operator may have other parameters than its row, so the word may be no address.
#[inline]
fn read_word(address: u64, is_ours: bool) -> Option<u64> {
    let here = 0_u8;
    if is_ours || address.wrapping_sub(&raw const here as u64) < NEAR_ON_STACK {
        // SAFETY: the simulated NPU has just written there, or it lies in the caller's frames.
        return Some(unsafe { (address as *const u64).read_unaligned() });
    }
    read_through_kernel(address)
}

#[inline(never)]
fn read_through_kernel(address: u64) -> Option<u64> {
    let (mut word, _errno) = (0_u64, aclguard_layer_protocol::KeepErrno::new());
    let [local, remote] =
        [&raw mut word as u64, address].map(|at| libc::iovec { iov_base: at as _, iov_len: 8 });
    // SAFETY: `local` is our own word, and the kernel checks the other address.
    let count = unsafe { libc::process_vm_readv(libc::getpid(), &local, 1, &remote, 1, 0) };
    (count == 8).then_some(word)
}

/// The communicators that a call has stored in its array, if it gives several. It must have succeeded.
pub fn handles_given(call: &Invocation) -> Option<Vec<u64>> {
    let signature = call.plan.filter(|_| call.is_of_hccl())?.signature;
    let index = signature.find(|role| matches!(role, Role::GivesEach(_)))?;
    let (start, count) = (
        call.words[index] as *const u64,
        call.words[usize::from(signature.parameters[index].count?)],
    );
    // SAFETY: the call succeeded, so it has stored this many handles there.
    Some((0..count as usize).map(|at| unsafe { start.add(at).read_unaligned() }).collect())
}
