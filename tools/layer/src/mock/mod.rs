//! The C interface on the simulated NPU. A row of a `handlers!` turns a call's words into the arguments
//! of `hal-mock`, which holds the state and the behaviour, and turns its result back.

mod aipp;
pub mod arena;
mod binaries;
mod buffers;
mod collectives;
mod graphs;
mod helpers;
mod hooks;
mod info;
mod launches;
mod media;
mod memory;
mod models;
mod observers;
mod operators;
mod parameters;
mod plain;
mod platform;
mod profiling;
mod runtime;
mod settings;
mod sharing;
mod single_operators;
mod supplements;
mod tasks;
mod tensors;
mod video;
mod words;

use std::mem::transmute;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use aclguard_core::internal::clears_graph_output;
use aclguard_hal::table::{Function, Returns};
use aclguard_hal::{AclCode, RawContext};
use aclguard_hal_mock::MockNpu;
pub use aclguard_hal_mock::c_interface::Failure as Refusal;
use aclguard_hal_mock::c_interface::{FailedTask, Outcome as Result, has_effect_when_refused};
use aclguard_layer_judge::{Facts, Invocation};
use aclguard_layer_protocol::Machine;

use self::words::{FromWord, Out, Words, give};
use crate::background::Worker;
use crate::callee::Kind;
use crate::process::Process;
use crate::threads::Inside;
use crate::trap;

/// Work that nobody waits for runs after this long.
const QUIET_TIME: Duration = Duration::from_millis(100);

pub struct Simulator {
    pub npu: MockNpu,
    pump: Worker,
    /// It is `None` without `--stub-kernels`.
    stubs: Option<launches::Stubs>,
}

/// A handler trusts the call's pointers as far as the vendor's function would.
type Handler = unsafe fn(&MockNpu, Words<'_>) -> Result<u64>;

/// Makes a module's `handler`. A row is `function | ...(name: Type, ...) => result;`, and may leave
/// out trailing parameters, or take them from the words itself.
macro_rules! handlers {
    (|$npu:ident| $($rows:tt)*) => { handlers! { |$npu, words| $($rows)* } };
    (|$npu:ident, $words:ident| $($($function:ident)|+ ($($name:tt: $type:ty),*) => $body:expr;)*) => {
        #[allow(unused, reason = "not every row needs all that the macro binds")]
        pub(super) fn handler(function: aclguard_hal::table::Function) -> Option<super::Handler> {
            Some(match function {
                $($(aclguard_hal::table::Function::$function)|+ => |$npu, mut $words| {
                    // SAFETY: the program vouches for its pointers as it does to the vendor's function,
                    // and the NPU answers a stale handle or a bad device address with a code.
                    unsafe {
                        $(let $name: $type = $words.take()?;)*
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
        hooks::handler,
        supplements::handler,
        observers::handler,
        platform::handler,
        tasks::handler,
        sharing::handler,
        buffers::handler,
        binaries::handler,
        settings::handler,
        graphs::handler,
        collectives::handler,
        models::handler,
        tensors::handler,
        aipp::handler,
        profiling::handler,
        info::handler,
        media::handler,
        video::handler,
        parameters::handler,
        operators::handler,
        single_operators::handler,
        helpers::handler,
    ];
    modules.into_iter().find_map(|handler| handler(function))
}

fn simulates(function: Function) -> bool {
    handler(function).is_some() || plain::covers(function)
}

/// # Safety
///
/// `words` must be those of a call of `function`.
unsafe fn simulate(npu: &MockNpu, function: Function, words: &[u64]) -> Result<u64> {
    // SAFETY: the caller's promise.
    unsafe {
        let result = handler(function).map(|it| it(npu, Words(words))).transpose()?;
        plain::call(npu, function, words, result)
    }
}

/// Serves the test that writes the manual's list of functions.
#[unsafe(no_mangle)]
extern "C" fn aclguard_simulates(index: usize) -> bool {
    Function::ALL.get(index).is_some_and(|&function| simulates(function))
}

/// What a function returns when it fails. Most that return no code have no way to say so.
pub fn failure_value(call: &Invocation, code: AclCode) -> u64 {
    match call.plan.map_or(Returns::Code, |plan| plan.signature.returns) {
        Returns::Code if call.is_of_hccl() => aclguard_hal::table::hccl::own_code(code).0 as u64,
        Returns::Code => code.0 as u64,
        _ if call.function() == Some(Function::aclprofGetModelId) => code.0 as u64,
        // The getters of names give an empty one, which a program may print.
        Returns::Text
            if matches!(
                call.function(),
                Some(
                    Function::aclGetTensorDescName
                        | Function::aclmdlGetInputNameByIndex
                        | Function::aclmdlGetOutputNameByIndex
                )
            ) =>
        {
            c"".as_ptr() as u64
        }
        Returns::IntOr(value) => value as u64,
        _ => 0,
    }
}

impl Simulator {
    pub fn new(machine: &Machine, patience: Duration) -> Self {
        let facts = Facts::simulated(machine);
        let chips_own = facts.chip().unwrap_or_default().gibibytes() << 10;
        let bytes = (machine.mebibytes.unwrap_or(chips_own) as usize) << 20;
        let npu = MockNpu::builder()
            .seed(machine.seed)
            .soc_name(&machine.chip)
            .device_count(machine.devices)
            .run_mode(facts.run_mode())
            .device_memory(bytes)
            .pinned_memory(bytes)
            .patience(patience)
            .build();
        let hides_devices = trap::is_enabled() && !machine.runs_on_device;
        npu.allocate_from(Arc::new(arena::Arena::new(hides_devices)));
        // The command has already refused the faults that the NPU would refuse.
        for fault in &machine.failing_tasks {
            _ = npu.fail_task(fault.nth, AclCode(fault.code));
        }
        for (function, fault) in &machine.failing_calls {
            _ = npu.fail_export(function, fault.nth, AclCode(fault.code));
        }
        Self { npu, pump: Worker::default(), stubs: machine.stubs_kernels.then(Default::default) }
    }

    /// Has a thread run the work that nobody waits for.
    pub fn wake_pump(&'static self, process: &'static Process) {
        let (mut started, mut reported) = (None, Some(0));
        self.pump.wake(process, ("pump", QUIET_TIME), move || {
            // Reading a finding's debug information takes long, and is no pause of the program's.
            let now = process.watch(|watcher| watcher.judge.reporter.kinds_reported());
            if std::mem::replace(&mut reported, now) != now {
                started = None;
            }
            self.npu.run_if_quiet(&mut started)
        });
    }

    pub fn call(&self, process: &Process, call: &Invocation) -> u64 {
        let result = self.npu.call_export(call.callee.name, || self.dispatch(call));
        if result.is_ok() && call.function().is_some_and(supplements::expects_dump) {
            process.channel.note_once("the simulated NPU writes no dumps".to_owned());
        }
        result.unwrap_or_else(|refusal| {
            // The program would not expect this code, and may not print its reason.
            if refusal.code == AclCode::FEATURE_UNSUPPORTED {
                let own = Some(refusal.reason.clone()).filter(|reason| !reason.is_empty());
                if let Some(reason) = own.or_else(|| self.npu.last_message()) {
                    process.channel.note_once(reason);
                }
            }
            self.note_media_fault(process);
            self.note_rank_fault(process, call, &refusal);
            self.refuse(call, &refusal)
        })
    }

    fn dispatch(&self, call: &Invocation) -> Result<u64> {
        let name = call.callee.name;
        // SAFETY: these are the words of a call of that function.
        unsafe {
            match call.callee.kind {
                Kind::Function(function) if simulates(function) => {
                    simulate(&self.npu, function, &call.words)
                }
                Kind::Preparation(_) | Kind::OtherPreparation => self.prepare(call).map(|()| 0),
                _ if let Some(stream) = call.launch_stream() => {
                    self.launch(call, stream).map(|()| 0)
                }
                _ => Err(Refusal::unsupported(name)),
            }
        }
    }

    /// Answers a call that the rules refuse. Some refusals end or spoil a capture, a group or an
    /// update, so the NPU gets those calls too, and refuses them itself.
    pub fn imitate(&self, call: &Invocation, refusal: Refusal) -> u64 {
        if has_effect_when_refused(call.function(), refusal.code) {
            _ = self.dispatch(call);
        }
        self.refuse(call, &refusal)
    }

    /// Leaves the message and the last error, and returns the call's result.
    fn refuse(&self, call: &Invocation, refusal: &Refusal) -> u64 {
        self.npu.note_failure(call.callee.name, refusal);
        if call.function() == Some(Function::aclmdlRICaptureEnd)
            && clears_graph_output(refusal.code)
        {
            // SAFETY: it is the call's output, which the vendor's function would clear too.
            give(unsafe { Out::<u64>::from_word(call.words[1]) }, 0);
        }
        failure_value(call, refusal.code)
    }

    /// Few programs print the runtime's message, and the code alone does not say what was wrong.
    pub fn note_media_fault(&self, process: &Process) {
        if let Some(cause) = self.npu.take_media_fault() {
            process.channel.note_once(format!("the simulated media engine failed: {cause}"));
        }
    }

    /// HCCL's codes say little, and a wait's code nothing of the ranks.
    fn note_rank_fault(&self, process: &Process, call: &Invocation, refusal: &Refusal) {
        let own = || Some(refusal.reason.clone()).filter(|it| call.is_of_hccl() && !it.is_empty());
        if let Some(cause) = self.npu.take_rank_fault().or_else(own) {
            process.channel.note_once(format!("the simulated HCCL failed: {cause}"));
        }
    }

    /// Calls the program's exception callbacks for the tasks that have failed.
    pub fn announce_failures(&self) {
        self.npu.announce_failures(|callback, task| {
            let _inside = Inside::set(false);
            type Callback = unsafe extern "C" fn(*const FailedTask);
            // SAFETY: the program registered this function, to which the structure is opaque.
            unsafe { transmute::<NonZeroUsize, Callback>(callback)(task) };
        });
    }

    pub fn run_callback(&self, context: RawContext, callback: impl FnOnce()) {
        self.announce_failures();
        self.npu.run_callback(context, callback);
    }
}
