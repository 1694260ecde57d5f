//! Shares the signals of page protection with the program.
//!
//! Our handler stays installed. What the program sets is kept here, shown back to it, and gets
//! every signal that is not ours. No thread may block them, as a fault would then end the process.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};

use libc::{SIG_DFL, SIG_IGN, SIGSEGV, SIGTRAP, siginfo_t, sigset_t, ucontext_t};

use crate::abi::Frame;
use crate::trap;

const SHARED: [c_int; 2] = [SIGSEGV, SIGTRAP];
const SHARED_MASK: u64 = bit(SIGSEGV) | bit(SIGTRAP);

unsafe extern "C" {
    /// The C library's own, which neither we nor a sanitizer stand in front of.
    fn __sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
}

/// The program's action for a shared signal. A handler may change it, so it has no lock.
struct Action {
    handler: AtomicUsize,
    flags: AtomicI32,
    mask: AtomicU64,
}

static ACTIONS: [Action; 2] = [const {
    Action { handler: AtomicUsize::new(0), flags: AtomicI32::new(0), mask: AtomicU64::new(0) }
}; _];
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);

const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// The kernel has 64 signals, which are the first word of a set.
fn bits(set: &mut sigset_t) -> &mut u64 {
    // SAFETY: a set is an array of such words.
    unsafe { &mut *ptr::from_mut(set).cast() }
}

fn action_of(signal: c_int) -> Option<&'static Action> {
    let index = SHARED.iter().position(|&shared| shared == signal)?;
    IS_INSTALLED.load(SeqCst).then_some(&ACTIONS[index])
}

fn new_action(handler: usize, flags: c_int, mask: u64) -> libc::sigaction {
    // SAFETY: zeros are a valid action.
    let mut action: libc::sigaction = unsafe { zeroed() };
    (action.sa_sigaction, action.sa_flags, *bits(&mut action.sa_mask)) = (handler, flags, mask);
    action
}

fn change_mask(how: c_int, mask: u64) {
    // SAFETY: the kernel reads eight bytes there.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const mask, 0_usize, 8_usize) };
}

impl Action {
    fn get(&self) -> libc::sigaction {
        new_action(self.handler.load(SeqCst), self.flags.load(SeqCst), self.mask.load(SeqCst))
    }

    /// Our handler runs on the stack that the program's would.
    fn set(&self, signal: c_int, mut action: libc::sigaction) {
        self.flags.store(action.sa_flags, SeqCst);
        self.mask.store(*bits(&mut action.sa_mask), SeqCst);
        self.handler.store(action.sa_sigaction, SeqCst);
        let flags = action.sa_flags & (libc::SA_ONSTACK | libc::SA_RESTART);
        let flags = flags | libc::SA_SIGINFO | libc::SA_NODEFER;
        let ours = new_action(on_signal as *const () as usize, flags, !SHARED_MASK);
        // SAFETY: the handler has the signature that the flags say.
        unsafe { __sigaction(signal, &ours, ptr::null_mut()) };
    }
}

/// The process may have been started with them blocked.
pub fn unblock() {
    change_mask(libc::SIG_UNBLOCK, SHARED_MASK);
}

pub fn install() {
    if IS_INSTALLED.load(SeqCst) {
        return;
    }
    for (signal, action) in SHARED.into_iter().zip(&ACTIONS) {
        let mut former = new_action(SIG_DFL, 0, 0);
        // SAFETY: this only asks.
        unsafe { __sigaction(signal, ptr::null(), &mut former) };
        action.set(signal, former);
    }
    IS_INSTALLED.store(true, SeqCst);
}

unsafe extern "C-unwind" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes these to a handler.
    let (details, state) = unsafe { (&*info, &mut *context.cast::<ucontext_t>()) };
    if trap::handle(details, state) {
        return;
    }
    let action = &ACTIONS[usize::from(signal == SIGTRAP)];
    let libc::sigaction { sa_sigaction: handler, sa_flags: flags, mut sa_mask, .. } = action.get();
    let was_sent = details.si_code <= 0;
    if handler == SIG_IGN && was_sent {
        return;
    }
    if handler == SIG_DFL || handler == SIG_IGN {
        // SAFETY: this sets the default action. A faulting instruction raises its signal again.
        unsafe {
            __sigaction(signal, &new_action(SIG_DFL, 0, 0), ptr::null_mut());
            if was_sent || signal == SIGTRAP {
                libc::raise(signal);
            }
        }
        return;
    }
    if flags & libc::SA_RESETHAND != 0 {
        action.handler.store(SIG_DFL, SeqCst);
    }
    let own = if flags & libc::SA_NODEFER == 0 { bit(signal) } else { 0 };
    change_mask(libc::SIG_SETMASK, *bits(&mut state.uc_sigmask) | *bits(&mut sa_mask) | own);
    type Handler = unsafe extern "C-unwind" fn(c_int, *mut siginfo_t, *mut c_void);
    // SAFETY: the program set this handler, and one that takes only the signal ignores the rest.
    unsafe { transmute::<usize, Handler>(handler)(signal, info, context) };
}

/// The result of the program's `sigaction`, unless it can go on to `next` as it is.
///
/// # Safety
///
/// `frame` must hold such a call.
pub unsafe fn sigaction(frame: &mut Frame, next: usize) -> Option<u64> {
    let [signal, new, old, ..] = trap::is_enabled().then_some(frame.registers)?;
    let (signal, old) = (signal as c_int, old as *mut libc::sigaction);
    // SAFETY: each pointer is NULL or to an action.
    unsafe {
        let new = (new as *const libc::sigaction).as_ref().copied();
        let Some(action) = action_of(signal) else {
            let mut new = new.filter(|_| !SHARED.contains(&signal))?;
            *bits(&mut new.sa_mask) &= !SHARED_MASK;
            frame.registers[1] = &raw const new as u64;
            return Some(frame.forward(next, 3));
        };
        if !old.is_null() {
            old.write(action.get());
        }
        if let Some(new) = new {
            action.set(signal, new);
        }
    }
    Some(0)
}

/// The same for `signal`.
pub fn signal(frame: &Frame, flags: c_int) -> Option<u64> {
    let (signal, handler) = (frame.registers[0] as c_int, frame.registers[1] as usize);
    let action = action_of(signal)?;
    let former = action.handler.load(SeqCst);
    action.set(signal, new_action(handler, flags, 0));
    Some(former as u64)
}

/// The same for `sigprocmask` and `pthread_sigmask`.
///
/// # Safety
///
/// `frame` must hold such a call.
pub unsafe fn set_mask(frame: &mut Frame, next: usize) -> Option<u64> {
    let [how, set, ..] = trap::is_enabled().then_some(frame.registers)?;
    // SAFETY: the pointer is NULL or to a set, and the copy outlives the call.
    unsafe {
        let mut set =
            *(set as *const sigset_t).as_ref().filter(|_| how as c_int != libc::SIG_UNBLOCK)?;
        *bits(&mut set) &= !SHARED_MASK;
        frame.registers[1] = &raw const set as u64;
        Some(frame.forward(next, 3))
    }
}
