//! The functions that the layer stands in front of and does not check, most of them the C library's.
//!
//! Nearly every call only passes through, with its own return address. These run in any thread, in
//! signal handlers and before our constructor, so the usual way takes no lock and allocates nothing.

mod io;
mod launch;
pub mod signals;
mod vendor;

use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use self::io::Bytes::{
    Addressed, Anywhere, Buffer, Elements, Message, Messages, Numbered, Pointers, Vectors,
};
use self::io::Use::{Reads, Writes};
use self::launch::Environment::{AfterList, Argument, Inherited};
use self::vendor::Absent;
use crate::abi::Frame;
use crate::loader;
use crate::torch::queue;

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
    /// It may be part of making torch_npu's task queue.
    MakesQueue,
    /// It may wake that queue.
    Wakes,
    /// That queue may go idle with it.
    Idles,
    Vendor(Absent),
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

// A function that the C library lacks fails with `ENOSYS`.
hooks! {
    read pread pread64 __read_chk __pread_chk __pread64_chk => Hook::Io(Writes, Buffer(1));
    recv __recv_chk => Hook::Io(Writes, Buffer(1));
    recvfrom __recvfrom_chk => Hook::Io(Writes, Addressed);
    getrandom getentropy => Hook::Io(Writes, Buffer(0));
    write pwrite pwrite64 send => Hook::Io(Reads, Buffer(1));
    sendto => Hook::Io(Reads, Addressed);
    fread fread_unlocked => Hook::Io(Writes, Elements(1));
    __fread_chk __fread_unlocked_chk => Hook::Io(Writes, Elements(2));
    fwrite fwrite_unlocked => Hook::Io(Reads, Elements(1));
    readv preadv preadv64 preadv2 preadv64v2 => Hook::Io(Writes, Vectors);
    writev pwritev pwritev64 pwritev2 pwritev64v2 vmsplice => Hook::Io(Reads, Vectors);
    recvmmsg => Hook::Io(Writes, Messages);
    sendmmsg => Hook::Io(Reads, Messages);
    recvmsg => Hook::Io(Writes, Message);
    sendmsg => Hook::Io(Reads, Message);
    aio_read aio_read64 aio_write aio_write64 lio_listio lio_listio64 process_vm_readv
    process_vm_writev => Hook::Io(Writes, Anywhere);
    syscall => Hook::Io(Writes, Numbered);
    // These give the kernel a path or a structure as it is, among this many arguments.
    access chdir chmod chown chroot creat creat64 eaccess euidaccess fopen fopen64 freopen freopen64
    getcwd __getcwd_chk lchown memfd_create mkdir mkfifo mknod mlock mlock2 open open64 __open_2
    __open64_2 opendir pipe pipe2 poll __poll_chk remove rmdir sigpending sigsuspend sysinfo times
    truncate truncate64 umount umount2 uname unlink wait => Hook::Io(Writes, Pointers(1));
    bind capget clock_getres clock_gettime connect faccessat fchmodat fchownat
    flistxattr fremovexattr fstat fstat64 fstatfs fstatfs64 futimens futimes getcpu getdents64
    getgroups getitimer getrlimit getrlimit64 getrusage inotify_add_watch klogctl link listxattr
    llistxattr lremovexattr lstat lstat64 lutimes mkdirat mkfifoat mknodat mq_getattr mq_send msgrcv
    msgsnd nanosleep openat openat64 __openat_2 __openat64_2 open_by_handle_at readlink
    __readlink_chk removexattr rename sched_getparam sched_setparam semop setbuf setbuffer setrlimit
    setrlimit64 setvbuf sigaltstack signalfd sigwait sigwaitinfo stat stat64 statfs statfs64 statvfs
    statvfs64 symlink timer_gettime timerfd_gettime unlinkat utime utimes waitpid epoll_wait
    pthread_getname_np => Hook::Io(Writes, Pointers(2));
    accept accept4 fcntl fcntl64 fgetxattr fsetxattr fstatat fstatat64 __fxstat __fxstat64
    getpeername getresgid getresuid getsockname getxattr ioctl lgetxattr lsetxattr __lxstat
    __lxstat64 mincore mq_setattr msgctl pthread_getaffinity_np pthread_setaffinity_np readlinkat
    __readlinkat_chk sched_getaffinity sched_setaffinity sched_setscheduler sendfile sendfile64
    setitimer setxattr shmctl sigtimedwait symlinkat utimensat wait3 waitid __xstat __xstat64
    => Hook::Io(Writes, Pointers(3));
    clock_nanosleep copy_file_range epoll_ctl __fxstatat __fxstatat64 linkat mq_receive
    name_to_handle_at ppoll __ppoll_chk prlimit prlimit64 ptrace renameat renameat2 semctl
    semtimedop socketpair splice timer_settime timerfd_settime wait4 setsockopt
    => Hook::Io(Writes, Pointers(4));
    epoll_pwait getsockopt mount mq_timedreceive mq_timedsend prctl pselect select statx
    => Hook::Io(Writes, Pointers(5));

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

    eventfd => Hook::MakesQueue;
    eventfd_write => Hook::Wakes;
    eventfd_read => Hook::Idles;
    _ZN2ge23OperatorCreatorRegisterC1EPKcRKSt8functionIFNS_8OperatorERKNS_12AscendStringEEE
    => Hook::Vendor(Absent::Ignored);
    _ZN2ge12AscendStringC1EPKc _ZN2ge8Operator12AttrRegisterEPKcb _ZN2ge8Operator12AttrRegisterEPKcl
    _ZN2ge8Operator13InputRegisterEPKc _ZN2ge8Operator14OutputRegisterEPKc
    _ZN2ge8Operator20DynamicInputRegisterEPKcjb _ZN2ge8Operator20RequiredAttrRegisterEPKc
    _ZN2ge8Operator27DynamicInputRegisterByIndexEPKcjm _ZN2ge8OperatorC2EPKcS2_
    _ZN2ge8OperatorC2ERKNS_12AscendStringES3_ => Hook::Vendor(Absent::Stops);
    MsprofGetHashId MsprofReportApi MsprofReportCompactInfo MsprofSysCycleTime rtDevBinaryRegister
    rtFunctionRegister => Hook::Vendor(Absent::Fails);
}

pub const COUNT: usize = HOOKS.len();

fn name(index: usize) -> &'static CStr {
    CStr::from_bytes_with_nul(HOOKS[index].0.as_bytes()).unwrap_or_default()
}

fn is_vendors(index: usize) -> bool {
    matches!(HOOKS[index].1, Hook::Vendor(_))
}

/// The function that the program would have called without us.
fn next(index: usize) -> usize {
    static NEXT: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; _];
    if NEXT[index].load(Relaxed) == 0 {
        // Python loads the vendor's libraries with `RTLD_LOCAL`.
        let find = if is_vendors(index) { loader::find_elsewhere } else { loader::other };
        NEXT[index].store(find(name(index)).unwrap_or(0), Relaxed);
    }
    NEXT[index].load(Relaxed)
}

/// Looks those of the C library up now, since a signal handler must not call the loader.
pub fn prepare() {
    (0..COUNT).filter(|&index| !is_vendors(index)).for_each(|index| _ = next(index));
}

/// Returns the address where the call goes on, or 0 if `frame` holds its result.
pub fn enter(frame: &mut Frame, index: usize) -> usize {
    let next = next(index);
    // SAFETY: the frame is that of a call of the function whose row names the hook.
    let result = unsafe {
        match HOOKS[index].1 {
            Hook::Vendor(absent) => (next == 0).then(|| vendor::answer(name(index), absent)),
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
            Hook::MakesQueue => {
                queue::note_new(frame);
                None
            }
            Hook::Wakes => queue::wake(frame, next),
            Hook::Idles => {
                io::before(frame, Writes, Pointers(2));
                queue::idle(frame, next)
            }
        }
    };
    let Some(result) = result else { return next };
    frame.set_result(result);
    0
}
