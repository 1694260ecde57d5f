//! The program's callbacks go through a function of ours, which tells the validator when they run.

mod launches;

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::transmute;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use aclguard_hal::table::Function;
use aclguard_hal::{AclCode, RawContext, RawStream};
use aclguard_layer_judge::{Event, Invocation};

use self::launches::{Kind, Launches};
use crate::abi::Frame;
use crate::process::{Process, lock};
use crate::threads::Inside;

/// Holds the launches of a graph whose handle we were not shown.
const UNKNOWN_GRAPH: u64 = 0;

#[derive(Clone, Copy, Default)]
struct Callback {
    function: u64,
    data: u64,
    stream: u64,
    /// On the simulated NPU, the context that it runs in.
    context: Option<RawContext>,
}

#[derive(Default)]
pub struct Callbacks(Mutex<Launches<Callback>>);

/// Whether [`Callbacks`] or [`await_subscription`] has anything to do for this function.
pub fn concern(function: Function) -> bool {
    use Function::*;
    matches!(function, aclrtLaunchCallback | aclrtLaunchHostFunc | aclrtProcessReport)
        || matches!(function, aclmdlRICaptureBegin | aclmdlRICaptureToModelRIBegin)
        || matches!(function, aclmdlRICaptureEnd | aclmdlRIBindStream | aclmdlRIDestroy)
        || matches!(function, aclrtDestroyStream | aclrtDestroyStreamForce)
        || matches!(function, aclvdecSetChannelDescCallback | aclvencSetChannelDescCallback)
        || matches!(function, aclvdecSetChannelDescParam | aclvencSetChannelDescParam)
}

impl Callbacks {
    /// If the call launches a callback, puts ours in its place, and returns the launch's number.
    pub fn wrap(&self, process: &Process, call: &mut Invocation, frame: &mut Frame) -> Option<u64> {
        use Function::*;
        let [first, second, ..] = call.words;
        match call.function().filter(|&function| concern(function))? {
            aclrtLaunchCallback => return self.launch(process, call, frame, (0, 3)),
            aclrtLaunchHostFunc => return self.launch(process, call, frame, (1, 0)),
            aclmdlRICaptureBegin | aclmdlRICaptureToModelRIBegin => {
                lock(&self.0).begin(first, Kind::Changing)
            }
            aclmdlRICaptureEnd => lock(&self.0).change(first, Kind::Capturing, Kind::Changing),
            aclmdlRIBindStream => lock(&self.0).begin(second, Kind::Bound),
            aclvdecSetChannelDescCallback | aclvencSetChannelDescCallback => {
                crate::frames::wrap(process, call, frame)
            }
            aclvdecSetChannelDescParam | aclvencSetChannelDescParam => {
                crate::frames::wrap_parameter(process, call, frame)
            }
            _ => {}
        }
        None
    }

    /// `function` and `stream` are the positions of those parameters. The function's argument follows it.
    fn launch(
        &self,
        process: &Process,
        call: &mut Invocation,
        frame: &mut Frame,
        (function, stream): (usize, usize),
    ) -> Option<u64> {
        let (simulator, stream) = (process.simulator.as_ref(), call.words[stream]);
        let callback = Callback {
            function: Some(call.words[function]).filter(|&address| address != 0)?,
            data: call.words[function + 1],
            stream,
            context: simulator.and_then(|simulator| simulator.npu.bound_context()),
        };
        let simulated = simulator.zip(NonZeroUsize::new(stream as usize));
        let is_captured = simulated.map(|(it, stream)| it.npu.is_captured(RawStream(stream)));
        let number = lock(&self.0).add(callback, stream, is_captured);
        let ours = [run as *const () as u64, number];
        call.words[function..][..2].copy_from_slice(&ours);
        frame.registers[function..][..2].copy_from_slice(&ours);
        Some(number)
    }

    /// Follows up a call that [`wrap`](Self::wrap) has seen. `is_early` is for a release of what may be in use.
    pub fn settle(&self, call: &Invocation, launch: Option<u64>, code: AclCode, is_early: bool) {
        use Function::*;
        let Some(function) = call.function().filter(|&function| concern(function)) else { return };
        let [first, second, ..] = call.words;
        let launches = || lock(&self.0);
        match (function, code) {
            (aclmdlRICaptureBegin | aclmdlRICaptureToModelRIBegin, AclCode::SUCCESS) => {
                // An earlier capture of this stream has ended in a way that we did not see.
                launches().end(first, Kind::Capturing, None);
                launches().change(first, Kind::Changing, Kind::Capturing)
            }
            (aclmdlRICaptureEnd, AclCode::SUCCESS) => {
                // SAFETY: the call has stored the graph there, unless that is NULL.
                let graph = unsafe { (second as *const u64).as_ref() };
                launches().end(first, Kind::Changing, Some(*graph.unwrap_or(&UNKNOWN_GRAPH)))
            }
            (aclmdlRICaptureBegin | aclmdlRICaptureToModelRIBegin, _)
            | (
                aclmdlRICaptureEnd,
                AclCode::RT_STREAM_CAPTURE_INVALIDATED | AclCode::RT_STREAM_UNJOINED,
            ) => launches().end(first, Kind::Changing, None),
            (aclmdlRICaptureEnd, _) => launches().change(first, Kind::Changing, Kind::Capturing),
            (aclmdlRIDestroy, AclCode::SUCCESS) if !is_early => launches().destroy_graph(first),
            (aclrtDestroyStream | aclrtDestroyStreamForce, AclCode::SUCCESS) => {
                launches().end(first, Kind::Bound, None)
            }
            (_, AclCode::SUCCESS) => {}
            _ => launch.into_iter().for_each(|number| launches().remove(number)),
        }
    }
}

/// Holds a thread's first poll back until it has something to serve, for a while. A thread has to run
/// before a video channel or a subscription can name it, so in a correct program that is a race.
pub fn await_subscription(process: &Process) {
    const GRACE: Duration = Duration::from_secs(2);
    thread_local!(static HAS_POLLED: Cell<bool> = const { Cell::new(false) });

    let Some(start) = (!HAS_POLLED.replace(true)).then(Instant::now) else { return };
    while process.ask(Event::MayServe) == Some(false) && start.elapsed() < GRACE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

unsafe extern "C-unwind" fn run(number: u64) {
    let (process, _inside) = (Process::get(), Inside::set(true));
    let Some(callback) = lock(&process.callbacks.0).run(number) else { return };
    process.tell(Event::EnterCallback(callback.stream));
    let body = || {
        let _inside = Inside::set(false);
        type Own = unsafe extern "C-unwind" fn(*mut c_void);
        // SAFETY: the program launched this function with this argument.
        unsafe { transmute::<u64, Own>(callback.function)(callback.data as *mut c_void) };
    };
    match process.simulator.as_ref().zip(callback.context) {
        Some((simulator, context)) => simulator.run_callback(context, body),
        None => body(),
    }
    process.tell(Event::ExitCallback);
}
