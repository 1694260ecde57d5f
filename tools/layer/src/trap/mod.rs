//! The CPU's loads and stores on the simulated NPU's memory.
//!
//! Device memory is always protected, and other memory while a queued task uses it. A fault there
//! comes here, `watch::cpu` says what it means, and the instruction runs again.

mod context;
pub mod direct;

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use libc::{siginfo_t, ucontext_t};

use crate::entry::guarded;
use crate::mock::arena;
use crate::process::{Process, Run};
use crate::system::signals;
use crate::threads::Inside;
use crate::unwind::frames_from;
use crate::watch::cpu::{Access, Meaning};
use crate::{loader, scripts, torch};

const SEGV_ACCERR: c_int = 2;
/// A signal's own stack may be far too small to read debug information on.
const STACK_BYTES: usize = 2 << 20;

const MOST_TRIES: u32 = 100;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static HAS_UNSEEN_CALLS: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The thread is making one access to a page that is opened for it.
    static IS_STEPPING: Cell<bool> = const { Cell::new(false) };
    /// The last fault that we had no reason for, and the count of protection changes then.
    static UNEXPLAINED: Cell<(usize, u64)> = const { Cell::new((0, 0)) };
    /// The last address at which this thread gave way, and how often it did.
    static TRIES: Cell<(usize, u32)> = const { Cell::new((0, 0)) };
}

unsafe extern "C" {
    safe fn _Unwind_FindEnclosingFunction(return_address: usize) -> usize;
}

pub fn is_enabled() -> bool {
    IS_ENABLED.load(Relaxed)
}

/// Loaded by `dlopen`, we could not keep system calls and the program's handlers working.
pub fn enable_for(run: &Run) {
    let is_wanted = run.settings.mock.as_ref().is_some_and(|machine| machine.watches_cpu);
    if is_wanted && (run.folder.is_some() || loader::stands_before_c_library()) {
        IS_ENABLED.store(true, Relaxed);
        signals::unblock();
    }
}

/// Returns whether the signal was ours.
pub fn handle(info: &siginfo_t, state: &mut ucontext_t) -> bool {
    if info.si_signo == libc::SIGTRAP {
        let is_ours = info.si_code == libc::TRAP_TRACE && IS_STEPPING.take();
        if is_ours {
            context::set_stepping(state, false);
            in_layer(|process| process.watch(|watcher| watcher.protect_pending(process)));
        }
        return is_ours;
    }
    // SAFETY: this signal carries an address.
    let (address, instruction) = (unsafe { info.si_addr() } as usize, context::instruction(state));
    if info.si_code != SEGV_ACCERR || !arena::holds(address) || arena::holds(instruction) {
        return false;
    }
    let judged = in_layer(|process| {
        let write = context::is_write(state);
        let access =
            Access { address, size: 1, write, instruction, is_exact: is_exact(instruction) };
        let meaning = process.watch(|watcher| watcher.judge_fault(process, access))?;
        if meaning == Meaning::Misuse && !gives_way(address) {
            report(process, access, true);
        }
        Some(meaning)
    });
    match judged {
        None => return arena::open(address..address + 1),
        Some(Meaning::Neighbour) => IS_STEPPING.set(context::set_stepping(state, true)),
        // Another thread may just have lifted the protection. If not, it is the program's own.
        Some(Meaning::Unexplained) => {
            let fault = (address, arena::changes());
            return UNEXPLAINED.replace(fault) != fault;
        }
        Some(Meaning::Misuse | Meaning::Harmless) => {}
    }
    true
}

/// PyTorch shares a large copy or fill among workers and the Python thread, which alone knows the
/// line. So a worker first tries its access again for a while, in which that thread may fault too.
fn gives_way(address: usize) -> bool {
    let (last, tries) = TRIES.get();
    let tries = if last == address { tries + 1 } else { 0 };
    TRIES.set((address, tries));
    let gives_way = tries < MOST_TRIES && torch::is_worker();
    if gives_way {
        std::thread::sleep(Duration::from_millis(5));
    }
    gives_way
}

/// The kernel is about to use at most these bytes. A size of 0 is unknown.
pub fn before_system_call(address: usize, size: usize, write: bool, return_address: u64) {
    let access =
        Access { address, size, write, instruction: return_address as usize, is_exact: true };
    let judged = in_layer(|process| {
        if let Some(misuse) = process.watch(|watcher| watcher.judge_system_call(process, access))? {
            report(process, misuse, false);
        }
        process.watch(|watcher| watcher.allow(process, access))
    });
    if judged.is_none() {
        arena::open(address..address.saturating_add(size.max(1)));
    }
}

/// From now on the kernel may use the program's memory with no call that we see.
pub fn before_unseen_system_calls() {
    if !HAS_UNSEEN_CALLS.swap(true, Relaxed) && !arena::is_empty() {
        in_layer(|process| process.watch(|watcher| watcher.protect_pending(process)));
    }
}

pub fn has_unseen_calls() -> bool {
    HAS_UNSEEN_CALLS.load(Relaxed)
}

/// Runs `body` as our own code, on a stack of its own. `None` if this thread is in our code
/// already, and may hold its locks.
fn in_layer<T>(body: impl FnOnce(&'static Process) -> Option<T>) -> Option<T> {
    let inside = Inside::set(true);
    if inside.was_inside || !is_enabled() {
        return None;
    }
    let stack = guarded(|| arena::Stack::new(STACK_BYTES))??;
    // SAFETY: the stack is fresh and page-aligned, and `guarded` lets nothing unwind out of it.
    unsafe { psm::on_stack(stack.start(), STACK_BYTES, || guarded(|| body(Process::get()))?) }
}

/// Whether the code touches only the bytes that it was asked to, and passes none to the kernel.
/// Of the C library we know that only for these, as its string functions read whole blocks.
fn is_exact(instruction: usize) -> bool {
    let copies = [libc::memcpy as *const (), libc::memmove as *const (), libc::memset as *const ()];
    !loader::is_in_c_library(instruction)
        || copies.contains(&(_Unwind_FindEnclosingFunction(instruction + 1) as *const ()))
}

fn report(process: &Process, access: Access, is_fault: bool) {
    // This takes the interpreter's lock, so it comes before ours.
    let script = torch::is_loaded().then(|| process.torch.current_line(process)).flatten();
    let script = script.or_else(scripts::current_origin);
    script.into_iter().for_each(|origin| scripts::introduce(process, origin));
    let mut frames = frames_from(access.instruction);
    // A site is the address after its instruction, as a call's return address already is.
    frames[0] += usize::from(is_fault);
    process.watch(|watcher| watcher.report_access(process, access, script, &frames));
}
