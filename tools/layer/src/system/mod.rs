//! The functions of the C library that the layer stands in front of.
//!
//! Nearly every call only passes through, with its own return address. These run in any thread, in
//! signal handlers and before our constructor, so the usual way takes no lock and allocates nothing.

mod io;
mod launch;
pub mod signals;

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use self::io::Bytes::{Buffer, Elements, Message, Messages, Pointers, Vectors};
use self::io::Use::{Reads, Writes};
use self::launch::Environment::{AfterList, Argument, Inherited};
use crate::abi::Frame;
use crate::loader;

/// What we do with a call before it goes on. A number is the index of an argument.
#[derive(Clone, Copy)]
enum Hook {
    /// The kernel uses the program's memory, where a protected page would fail the call.
    Io(io::Use, io::Bytes),
    /// It starts a program, which must get the layer too.
    Exec(launch::Environment),
    /// It changes the effective user to this one.
    SetUser(usize),
    Sigaction,
    /// `signal`, which sets these flags.
    Signal(i32),
    SetMask,
}

macro_rules! hooks {
    ($($($name:ident)+ => $hook:expr;)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        enum Hooked {
            $($($name,)+)*
        }

        const HOOKS: &[(&str, Hook)] = &[$($((concat!(stringify!($name), "\0"), $hook),)+)*];

        mod exports {
            use super::Hooked;
            use crate::callee::FIRST_HOOK;

            $($(crate::abi::export!($name, FIRST_HOOK + Hooked::$name as u32);)+)*
        }
    };
}

// Every release of glibc since 2.26 has all of these, so linking against the layer hides no lack.
hooks! {
    read pread pread64 __read_chk __pread_chk __pread64_chk => Hook::Io(Writes, Buffer(1));
    recv recvfrom __recv_chk __recvfrom_chk => Hook::Io(Writes, Buffer(1));
    getrandom getentropy => Hook::Io(Writes, Buffer(0));
    write pwrite pwrite64 send sendto => Hook::Io(Reads, Buffer(1));
    fread fread_unlocked => Hook::Io(Writes, Elements(1));
    __fread_chk __fread_unlocked_chk => Hook::Io(Writes, Elements(2));
    fwrite fwrite_unlocked => Hook::Io(Reads, Elements(1));
    readv preadv preadv64 preadv2 preadv64v2 => Hook::Io(Writes, Vectors);
    writev pwritev pwritev64 pwritev2 pwritev64v2 vmsplice => Hook::Io(Reads, Vectors);
    recvmmsg => Hook::Io(Writes, Messages);
    sendmmsg => Hook::Io(Reads, Messages);
    recvmsg => Hook::Io(Writes, Message);
    sendmsg => Hook::Io(Reads, Message);
    pipe pipe2 poll getcwd mlock => Hook::Io(Writes, Pointers(0, 0));
    epoll_wait readlink => Hook::Io(Writes, Pointers(1, 1));
    ioctl => Hook::Io(Writes, Pointers(2, 2));
    syscall => Hook::Io(Writes, Pointers(1, 5));

    execve execvpe fexecve => Hook::Exec(Argument(2));
    posix_spawn posix_spawnp => Hook::Exec(Argument(5));
    execle => Hook::Exec(AfterList);
    execv execvp execl execlp system popen => Hook::Exec(Inherited);
    setuid seteuid => Hook::SetUser(0);
    setreuid setresuid => Hook::SetUser(1);

    sigaction => Hook::Sigaction;
    signal => Hook::Signal(libc::SA_RESTART);
    __sysv_signal => Hook::Signal(libc::SA_RESETHAND | libc::SA_NODEFER);
    sigprocmask pthread_sigmask => Hook::SetMask;
}

pub const COUNT: usize = HOOKS.len();

/// The function that the program would have called without us.
fn next(index: usize) -> usize {
    static NEXT: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; _];
    if NEXT[index].load(Relaxed) == 0 {
        let name = CStr::from_bytes_with_nul(HOOKS[index].0.as_bytes()).ok();
        NEXT[index].store(name.and_then(loader::other).unwrap_or(0), Relaxed);
    }
    NEXT[index].load(Relaxed)
}

/// Looks them all up now, since a signal handler must not call the loader.
pub fn prepare() {
    (0..COUNT).for_each(|index| _ = next(index));
}

/// Returns the address where the call goes on, or 0 if `frame` holds its result.
pub fn enter(frame: &mut Frame, index: usize) -> usize {
    let next = next(index);
    // SAFETY: the frame is that of a call of the function whose row names the hook.
    let result = unsafe {
        match HOOKS[index].1 {
            _ if next == 0 => {
                *libc::__errno_location() = libc::ENOSYS;
                Some(u64::MAX)
            }
            Hook::Io(used, bytes) => {
                io::before(frame, used, bytes);
                None
            }
            Hook::Exec(environment) => {
                launch::keep_layer(frame, environment);
                None
            }
            Hook::SetUser(index) => {
                launch::admit(frame.registers[index] as u32);
                None
            }
            Hook::Sigaction => signals::sigaction(frame, next),
            Hook::Signal(flags) => signals::signal(frame, flags),
            Hook::SetMask => signals::set_mask(frame, next),
        }
    };
    let Some(result) = result else { return next };
    frame.set_result(result);
    0
}
