//! The C interface on the simulated NPU. Like the NPU it holds no rules: the validator has refused
//! what the vendor's runtime would, and a call that gets here is carried out.

pub mod arena;
mod elementwise;
mod exceptions;
mod graphs;
mod info;
mod kernels;
mod mappings;
mod media;
mod media_video;
mod memory;
mod models;
mod operators;
mod profiling;
mod runtime;
mod sharing;
mod stubs;
mod words;

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aclguard_hal::table::{Function, Returns};
use aclguard_hal::{AclCode, Devices, HalError, HalResult, RawContext};
use aclguard_hal_mock::MockNpu;
use aclguard_layer_protocol::{Fault, Machine};

use self::operators::Operators;
use self::words::{FromWord, Out, Words};
use crate::abi::Frame;
use crate::background::Worker;
use crate::callee::Kind;
use crate::entry::Invocation;
use crate::process::{Process, lock};
use crate::trap;
use crate::watch::machine;

/// Work that nobody waits for runs after this long.
const QUIET_TIME: Duration = Duration::from_millis(100);
/// Our own objects' handles are far from the NPU's.
const FIRST_HANDLE: u64 = 0x7A00_0000;

thread_local! {
    /// What `aclrtGetLastError` gives.
    static LAST_ERROR: Cell<i32> = const { Cell::new(0) };
    /// How many of the running callbacks are this thread's.
    static CALLBACK_DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub struct Simulator {
    pub npu: MockNpu,
    arena: Arc<arena::Arena>,
    pump: Worker,
    exceptions: exceptions::Exceptions,
    operators: Operators,
    /// `None` without `--stub-kernels`.
    stubs: Option<stubs::Stubs>,
    lifecycle: Mutex<runtime::Lifecycle>,
    configs: Mutex<HashMap<u64, models::Config>>,
    mappings: Mutex<mappings::Mappings>,
    sharing: Mutex<sharing::Sharing>,
    kernels: Mutex<kernels::Kernels>,
    media: media::Media,
    /// Each with the number of calls left until it strikes.
    faults: Mutex<Vec<(String, Fault)>>,
    next_handle: AtomicU64,
    running_callbacks: AtomicUsize,
}

/// Why a call fails. Without a reason, the NPU has left its own message.
pub struct Refusal {
    code: AclCode,
    reason: Option<String>,
}

type Result<T = ()> = std::result::Result<T, Refusal>;

/// It trusts the call's pointers as far as the vendor's function would.
type Handler = unsafe fn(&Simulator, Words<'_>) -> Result<u64>;

impl Refusal {
    pub fn explained(code: AclCode, reason: impl Into<String>) -> Self {
        Self { code, reason: Some(reason.into()) }
    }

    fn invalid(reason: impl Into<String>) -> Self {
        Self::explained(AclCode::INVALID_PARAM, reason)
    }

    fn unsupported(what: &str) -> Self {
        Self::explained(
            AclCode::FEATURE_UNSUPPORTED,
            format!("{what} is not supported by the simulated NPU"),
        )
    }
}

impl From<HalError> for Refusal {
    fn from(error: HalError) -> Self {
        Self { code: error.code(), reason: None }
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::explained(AclCode::RT_MEMORY_ALLOCATION, error.to_string())
    }
}

/// Makes a module's `handler`. A row is `function | ...(name: Type, ...) => result;`, and may leave
/// out trailing parameters. `cargo xtask codegen` lists the functions from the starts of these rows.
macro_rules! handlers {
    (|$simulator:ident, $npu:ident| $($($function:ident)|+ ($($name:tt: $type:ty),*) => $body:expr;)*) => {
        #[allow(unused, reason = "not every row needs all that the macro binds")]
        pub(super) fn handler(function: aclguard_hal::table::Function) -> Option<super::Handler> {
            Some(match function {
                $($(aclguard_hal::table::Function::$function)|+ => |$simulator, mut words| {
                    let $npu = &$simulator.npu;
                    // SAFETY: the program vouches for its pointers as it does to the vendor's function,
                    // and the NPU answers a stale handle or a bad device address with a code.
                    unsafe {
                        $(let $name: $type = words.take()?;)*
                        let result = $body;
                        Ok(super::words::IntoWord::into_word(result))
                    }
                },)*
                _ => return None,
            })
        }
    };
}
use handlers;

fn handler(function: Function) -> Option<Handler> {
    let modules = [
        memory::handler,
        runtime::handler,
        graphs::handler,
        models::handler,
        profiling::handler,
        mappings::handler,
        sharing::handler,
        kernels::handler,
        info::handler,
        exceptions::handler,
        media::handler,
        media_video::handler,
    ];
    modules.into_iter().find_map(|handler| handler(function))
}

/// What a function returns when it fails. Most that return no code have no way to say so.
pub fn failure_value(call: &Invocation, code: AclCode) -> u64 {
    match call.plan.map_or(Returns::Code, |plan| plan.signature.returns) {
        Returns::Code => code.0 as u64,
        _ if call.function() == Some(Function::aclprofGetModelId) => code.0 as u64,
        Returns::IntOr(value) => value as u64,
        _ => 0,
    }
}

impl Simulator {
    pub fn new(machine: &Machine, patience: Duration) -> Self {
        let facts = machine::simulated(machine);
        let chips_own = facts.chip.unwrap_or_default().gibibytes() << 10;
        let bytes = (machine.mebibytes.unwrap_or(chips_own) as usize) << 20;
        let npu = MockNpu::builder()
            .seed(machine.seed)
            .soc_name(&machine.chip)
            .device_count(machine.devices)
            .run_mode(facts.run_mode)
            .device_memory(bytes)
            .pinned_memory(bytes)
            .patience(patience)
            .build();
        let arena = Arc::new(arena::Arena::new(trap::is_enabled() && !machine.runs_on_device));
        npu.allocate_from(arena.clone());
        // The command has refused the faults that the NPU would.
        machine
            .failing_tasks
            .iter()
            .for_each(|fault| _ = npu.fail_task(fault.nth, AclCode(fault.code)));
        let (operators, lifecycle, configs, mappings, sharing, kernels) = Default::default();
        Self {
            npu,
            arena,
            pump: Worker::default(),
            exceptions: Default::default(),
            operators,
            stubs: machine.stubs_kernels.then(Default::default),
            lifecycle,
            configs,
            mappings,
            sharing,
            kernels,
            media: media::Media::default(),
            faults: Mutex::new(machine.failing_calls.clone()),
            next_handle: AtomicU64::new(FIRST_HANDLE),
            running_callbacks: AtomicUsize::new(0),
        }
    }

    /// Has a thread run the work that nobody waits for.
    pub fn wake_pump(&'static self, process: &Process) {
        let mut started = None;
        self.pump.wake(process, ("pump", QUIET_TIME), move || self.npu.run_if_quiet(&mut started));
    }

    /// Where the NPU's allocation that holds `address` starts, even if that was freed lately.
    pub fn start_of(&self, address: usize) -> Option<usize> {
        let start = self.npu.allocation_at(address).map(|allocation| allocation.start);
        start.or_else(|| lock(&self.mappings).reservation_at(address))
    }

    pub fn call(&self, process: &Process, call: &Invocation, frame: &Frame) -> u64 {
        let make = || match self.stub_call(call, frame) {
            Some(result) => result.map(|()| 0),
            None => self.dispatch(call),
        };
        let result =
            self.injected_fault(call.callee.name).and_then(|()| make()).or_else(|refusal| {
                let has_no_context =
                    refusal.code == AclCode::RT_CONTEXT_NULL && self.npu.bound_context().is_none();
                let device = lock(&self.lifecycle).default_device.filter(|_| has_no_context);
                self.npu
                    .set_device(device.ok_or(refusal)?)
                    .map_err(Refusal::from)
                    .and_then(|()| make())
            });
        result.unwrap_or_else(|refusal| {
            // The program would not expect this code, and may not print its reason.
            if refusal.code == AclCode::FEATURE_UNSUPPORTED
                && let Some(reason) = refusal.reason.clone().or_else(|| self.npu.last_message())
            {
                process.channel.note_once(reason);
            }
            self.note_media_fault(process);
            self.refuse(call, refusal)
        })
    }

    fn dispatch(&self, call: &Invocation) -> Result<u64> {
        let (name, words) = (call.callee.name, Words(&call.words));
        // SAFETY: these are the words of a call of that function.
        unsafe {
            match call.callee.kind {
                Kind::Function(function) if let Some(handler) = handler(function) => {
                    handler(self, words)
                }
                Kind::Function(function) if function.signature().header.is_for_operators() => {
 self.operator_call(function, words)
}
 Kind::Preparation(operator) => self.prepare(operator, &call.operands).map(|()| 0),
                _ => Err(Refusal::unsupported(name)),
            }
        }
    }

    /// Answers a call that the rules refuse. Some refusals end or spoil a capture, a group or an
    /// update, so the NPU gets those calls too, and refuses them itself.
    pub fn imitate(&self, call: &Invocation, refusal: Refusal) -> u64 {
        if graphs::has_effect_when_refused(call.function(), refusal.code) {
            _ = self.dispatch(call);
        }
        self.refuse(call, refusal)
    }

    /// Leaves the message and the last error, and returns the call's result.
    fn refuse(&self, call: &Invocation, Refusal { code, reason }: Refusal) -> u64 {
        if let Some(reason) = reason {
            self.npu.leave_message(format!("{} returned {code}: {reason}", call.callee.name));
        }
        if call.function() == Some(Function::aclmdlRICaptureEnd) {
            // SAFETY: it is the call's output, which the vendor's function would clear too.
            graphs::clear_output(unsafe { Out::from_word(call.words[1]) }, code);
        }
        // Only the runtime behind AscendCL keeps a last error, and these are its codes.
        if code.0 / 1000 % 100 == 7 {
            LAST_ERROR.set(code.0);
        }
        failure_value(call, code)
    }

    fn injected_fault(&self, name: &str) -> Result {
        let mut faults = lock(&self.faults);
        let due = faults.extract_if(.., |(function, fault)| {
            fault.nth -= u64::from(function == name);
            fault.nth == 0
        });
        due.last().map_or(Ok(()), |(_, fault)| {
            Err(Refusal::explained(AclCode(fault.code), "an injected fault"))
        })
    }

    pub fn run_callback(&self, context: RawContext, callback: impl FnOnce()) {
        self.announce_failures();
        self.running_callbacks.fetch_add(1, Relaxed);
        let depth = CALLBACK_DEPTH.replace(CALLBACK_DEPTH.get() + 1);
        self.npu.in_context(context, callback);
        CALLBACK_DEPTH.set(depth);
        self.running_callbacks.fetch_sub(1, Relaxed);
    }

    /// The NPU gives a wait up when nothing has happened for a while. A callback that is still
    /// running on another thread is something, though.
    fn patiently(&self, wait: impl Fn() -> HalResult<()>) -> Result {
        loop {
            match wait() {
                Err(HalError::Code(
                    AclCode::RT_STREAM_SYNC_TIMEOUT | AclCode::RT_EVENT_SYNC_TIMEOUT,
                )) if self.running_callbacks.load(Relaxed) > CALLBACK_DEPTH.get() => {}
                result => return Ok(result?),
            }
        }
    }

    fn new_handle(&self) -> u64 {
        self.next_handle.fetch_add(16, Relaxed)
    }
}
