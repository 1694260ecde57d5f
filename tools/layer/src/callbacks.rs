//! The program's callbacks go through a function of ours, which tells the validator when they run.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::mem::transmute;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use aclguard_hal::table::Function;
use aclguard_hal::{RawContext, RawStream};

use crate::abi::Frame;
use crate::entry::Invocation;
use crate::process::{Process, lock};
use crate::threads::{self, Inside};
use crate::watch::Watcher;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Callback {
    function: u64,
    data: u64,
    stream: u64,
    /// On the simulated NPU, the context that it runs in.
    context: Option<RawContext>,
    /// Its box is freed when it runs.
    runs_once: bool,
}

#[derive(Default)]
pub struct Callbacks {
    /// The graphs that may be taking tasks. One stays counted unless it is seen to end well.
    open_graphs: AtomicUsize,
    /// One box, kept for ever, for each callback that a graph may run any number of times.
    lasting: Mutex<HashMap<Callback, &'static Callback>>,
}

/// A callback that the runtime will run once, unless it refuses the launch.
pub struct Wrapped(NonNull<Callback>);

impl Callbacks {
    /// If the call launches a callback, puts ours in its place.
    #[inline]
    pub fn wrap(
        &self,
        process: &Process,
        call: &mut Invocation,
        frame: &mut Frame,
    ) -> Option<Wrapped> {
        use Function::*;
        let (function, stream) = match call.function()? {
            aclrtLaunchCallback => (0, 3),
            aclrtLaunchHostFunc => (1, 0),
            aclmdlRICaptureBegin | aclmdlRICaptureToModelRIBegin | aclmdlRIBindStream => {
                self.open_graphs.fetch_add(1, Relaxed);
                return None;
            }
            aclvdecSetChannelDescCallback | aclvencSetChannelDescCallback => {
                crate::frames::wrap(process, call, frame);
                return None;
            }
            aclvdecSetChannelDescParam | aclvencSetChannelDescParam => {
                crate::frames::wrap_parameter(process, call, frame);
                return None;
            }
            _ => return None,
        };
        let callback = Callback {
            function: Some(call.words[function]).filter(|&address| address != 0)?,
            data: call.words[function + 1],
            stream: call.words[stream],
            context: process.simulator.as_ref().and_then(|simulator| simulator.npu.bound_context()),
            runs_once: !self.may_be_captured(process, call.words[stream]),
        };
        let boxed = match callback.runs_once {
            true => NonNull::from(Box::leak(Box::new(callback))),
            false => NonNull::from(
                *lock(&self.lasting)
                    .entry(callback)
                    .or_insert_with(|| Box::leak(Box::new(callback))),
            ),
        };
        let ours = [run as *const () as u64, boxed.as_ptr() as u64];
        call.words[function..][..2].copy_from_slice(&ours);
        frame.registers[function..][..2].copy_from_slice(&ours);
        callback.runs_once.then_some(Wrapped(boxed))
    }

    /// Follows up a call that [`wrap`](Self::wrap) has seen.
    #[inline]
    pub fn settle(&self, call: &Invocation, wrapped: Option<Wrapped>, has_failed: bool) {
        match (call.function(), wrapped, has_failed) {
            // SAFETY: it came from a box, which nothing else has since the launch failed.
            (_, Some(Wrapped(boxed)), true) => drop(unsafe { Box::from_raw(boxed.as_ptr()) }),
            (Some(Function::aclmdlRICaptureBegin), _, true)
            | (Some(Function::aclmdlRICaptureEnd), _, false) => {
                _ = self.open_graphs.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1));
            }
            _ => {}
        }
    }

    /// The vendor's libraries can draw any stream into an open capture, out of our sight.
    fn may_be_captured(&self, process: &Process, stream: u64) -> bool {
        let simulated = process.simulator.as_ref().zip(NonZeroUsize::new(stream as usize));
        self.open_graphs.load(Relaxed) > 0
            && simulated.is_none_or(|(it, stream)| it.npu.is_captured(RawStream(stream)))
    }
}

/// Holds a thread's first poll back until it has something to serve, for a while. A thread has to run
/// before a video channel or a subscription can name it, so in a correct program that is a race.
pub fn await_subscription(process: &Process) {
    const GRACE: Duration = Duration::from_secs(2);
    thread_local!(static HAS_POLLED: Cell<bool> = const { Cell::new(false) });

    let Some(start) = (!HAS_POLLED.replace(true)).then(Instant::now) else { return };
    while process.watch(Watcher::may_serve) == Some(false) && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

unsafe extern "C-unwind" fn run(boxed: *mut Callback) {
    // SAFETY: the runtime hands back what `wrap` gave it, and a box for one run only once.
    let callback = unsafe { if (*boxed).runs_once { *Box::from_raw(boxed) } else { *boxed } };
    let (process, _inside) = (Process::get(), Inside(threads::set_inside(true)));
    process.watch(|watcher| watcher.enter_callback(process, callback.stream));
    let body = || {
        let _inside = Inside(threads::set_inside(false));
        type Own = unsafe extern "C-unwind" fn(*mut c_void);
        // SAFETY: the program launched this function with this argument.
        unsafe { transmute::<u64, Own>(callback.function)(callback.data as *mut c_void) };
    };
    match process.simulator.as_ref().zip(callback.context) {
        Some((simulator, context)) => simulator.run_callback(context, body),
        None => body(),
    }
    process.watch(|watcher| watcher.exit_callback(process));
}
