//! The one path that every call takes: judge it, make it, and follow its result.

use std::panic::{AssertUnwindSafe, catch_unwind};

use aclguard_core::internal::Routine;
use aclguard_hal::AclCode;
use aclguard_hal::table::{Action, Function, Header};

use crate::abi::Frame;
use crate::callee::{Callee, DLOPEN, DLSYM, FIRST_HOOK, FIRST_THUNK, Kind};
use crate::mock::failure_value;
use crate::plan::{MOST_ARGUMENTS, Passing, Plan};
use crate::process::Process;
use crate::threads::{self, Inside};
use crate::watch::{Verdict, machine};
use crate::{callbacks, loader, scripts, system, torch, unwind};

/// One call of the program's.
pub struct Invocation {
    pub callee: Callee,
    /// `None` for a function that has no row.
    pub plan: Option<&'static Plan>,
    /// One for each parameter. Integers have their C value, and a float is its bits.
    pub words: [u64; MOST_ARGUMENTS],
    /// Those of an operator's first phase, which may have many more, stand here instead.
    pub operands: Vec<u64>,
    /// The return address of the call, or the Python line that made it.
    pub return_address: u64,
}

impl Invocation {
    #[inline]
    fn read(process: &'static Process, callee: Callee, frame: &Frame) -> Self {
        let (mut words, mut operands) = ([0; MOST_ARGUMENTS], Vec::new());
        let plan = process.plan(callee);
        let passing = plan.map_or(&[][..], |plan| &plan.passing);
        // SAFETY: this is called once for each parameter of the function's signature.
        let mut next = unsafe { frame.arguments() };
        let values = passing.iter().map(|&passing| match passing {
            Passing::Integer(number) => number.convert(next(false) as i64) as u64,
            Passing::Copied if let Some(address) = frame.large_structure() => address,
            _ => next(passing == Passing::Float),
        });
        match callee.kind {
            Kind::Preparation(_) => operands.extend(values),
            Kind::OtherPreparation => {
                let words =
                    process.simulator.as_ref().and_then(|it| it.words_of_stub(callee.name, frame));
                operands = words.unwrap_or_default();
            }
            _ => words.iter_mut().zip(values).for_each(|(word, value)| *word = value),
        }
        let return_address = scripts::take_origin().unwrap_or(frame.return_address);
        Self { callee, plan, words, operands, return_address }
    }

    /// Has the call count as made by the Rust program's own line.
    #[cold]
    fn look_past_backend(&mut self, process: &Process) {
        let frames = unwind::frames_from(self.return_address as usize);
        let own = process.watch(|watcher| watcher.reporter.programs_frame(&frames));
        self.return_address = own.map_or(self.return_address, |address| address as u64);
    }

    pub fn function(&self) -> Option<Function> {
        self.callee.kind.function()
    }

    pub fn action(&self) -> Action {
        self.plan.map_or(Action::Other, |plan| plan.signature.action)
    }

    /// The index of the stream, if the call queues kernels.
    pub fn launch_stream(&self) -> Option<usize> {
        self.plan?.launch_stream()
    }

    pub fn is_of_hccl(&self) -> bool {
        self.plan.is_some_and(|plan| plan.signature.header == Header::Hccl)
    }

    pub fn takes_stream(&self) -> bool {
        self.plan.is_some_and(|plan| plan.stream.is_some())
    }
}

/// The program finds `errno` as the vendor's function left it.
struct KeepErrno(i32);

impl KeepErrno {
    #[inline]
    fn new() -> Self {
        // SAFETY: it gives the address of this thread's `errno`.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeepErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// What is left to do with a call once it has been judged.
enum Next {
    /// It goes to this address, and does not come back.
    Jump(usize),
    Return(u64),
    Forward(usize),
    ForwardRoutine(usize, Routine),
    Simulate,
}

/// Returns the address where the call goes on, or 0 if `frame` holds its result.
///
/// Our own code runs under `catch_unwind`. The vendor's does not, so that an exception or a cancelled
/// thread unwinds as it would without us.
pub extern "C-unwind" fn enter(frame: &mut Frame) -> usize {
    let id = frame.id as u32;
    if id == DLSYM || id == DLOPEN {
        return loader::enter(frame);
    }
    if (FIRST_HOOK..FIRST_THUNK).contains(&id) {
        return system::enter(frame, (id - FIRST_HOOK) as usize);
    }
    let inside = Inside(threads::set_inside(true));
    let found = guarded(|| {
        let (process, (callee, target)) = (Process::get(), Callee::of(id)?);
        Some((process, Invocation::read(process, callee, frame), target))
    });
    let Some((process, mut call, target)) = found.flatten() else {
        frame.set_result(AclCode::FAILURE.0 as u64);
        return 0;
    };
    let mut verdict = None;
    let next = guarded(|| judge(process, &mut call, target, inside.0, &mut verdict));
    let next = next.unwrap_or_else(|| {
        process.stop_checking("of a bug in aclguard");
        match process.simulator {
            Some(_) => Next::Simulate,
            None => target
                .or_else(|| guarded(|| process.modules.vendor_function(call.callee))?)
                .map_or(Next::Return(failure_value(&call, AclCode::FAILURE)), Next::Jump),
        }
    });
    let is_made = verdict.is_some() && matches!(next, Next::Forward(_) | Next::Simulate);
    let wrapped = is_made.then(|| process.callbacks.wrap(process, &mut call, frame)).flatten();
    let result = match next {
        Next::Jump(target) => {
            verdict.into_iter().for_each(|verdict| finish(process, &call, verdict, 0));
            return target;
        }
        Next::Return(result) => result,
        Next::Forward(target) => forward(&call, frame, target),
        Next::ForwardRoutine(target, routine) => {
            let result = forward(&call, frame, target);
            let _errno = KeepErrno::new();
            process
                .watch_briefly(|watcher| watcher.finish_routine(process, &call, routine, result));
            result
        }
        Next::Simulate => guarded(|| Some(process.simulator.as_ref()?.call(process, &call)))
            .flatten()
            .unwrap_or_else(|| failure_value(&call, AclCode::FAILURE)),
    };
    let is_early = verdict.as_ref().is_some_and(|verdict| verdict.frees_too_soon);
    if let Some(verdict) = verdict {
        finish(process, &call, verdict, result);
    }
    if is_made {
        process.callbacks.settle(&call, wrapped, AclCode(result as i32), is_early);
    }
    if let Some(simulator) = &process.simulator {
        guarded(|| {
            simulator.announce_failures();
            simulator.wake_pump(process);
        });
    }
    frame.set_result(result);
    0
}

/// `target` is the function that the program called.
#[inline]
fn forward(call: &Invocation, frame: &Frame, target: usize) -> u64 {
    // The callbacks of media channels and of graphs run in there, and are the program's own code.
    threads::set_inside(!matches!(
        call.function(),
        Some(Function::aclrtProcessReport | Function::aclmdlRIDestroy)
    ));
    let (words, has_floats) = call.plan.map_or((0, false), |plan| (plan.words, plan.has_floats));
    // SAFETY: this is the function that the program called, with its arguments.
    let result = unsafe { frame.forward(target, words, has_floats) };
    threads::set_inside(true);
    result
}

fn finish(process: &Process, call: &Invocation, verdict: Verdict, result: u64) {
    let _errno = KeepErrno::new();
    process.watch(|watcher| watcher.finish(process, call, verdict, result));
}

#[inline]
pub fn guarded<T>(body: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    catch_unwind(AssertUnwindSafe(body)).ok()
}

#[inline]
fn judge(
    process: &'static Process,
    call: &mut Invocation,
    target: Option<usize>,
    is_nested: bool,
    verdict: &mut Option<Verdict>,
) -> Next {
    // Programs end a polling thread by cancelling it, which must not unwind our own code.
    let is_poll = !is_nested && call.function() == Some(Function::aclrtProcessReport);
    let _uncancellable = is_poll.then(threads::Uncancellable::new);
    if is_poll {
        callbacks::await_subscription(process);
    }
    // A library's launches are redirected before it can have a tensor or a stream to launch with.
    if !is_nested && !call.takes_stream() {
        process.modules.refresh();
    }
    if !is_nested && process.modules.is_in_backends_module(call.return_address as usize) {
        call.look_past_backend(process);
    }
    // Most of its calls make or destroy an operator's arguments, and are not worth a look at Python.
    if !is_nested
        && torch::is_loaded()
        && call.plan.is_none_or(|it| it.signature.header != Header::Meta)
    {
        let origin = process.torch.origin_of_call(process, call.return_address);
        call.return_address = origin.unwrap_or(call.return_address);
    }
    let call = &*call;
    if let Some(simulator) = &process.simulator {
        *verdict =
            (!is_nested).then(|| process.watch(|watcher| watcher.begin(process, call))?).flatten();
        // The finding has been made, and the vendor's runtime reports no fault for this either.
        if verdict.as_ref().is_some_and(|verdict| verdict.frees_too_soon) {
            simulator.npu.run_until_idle();
        }
        let refusal = verdict.as_mut().and_then(Verdict::take_refusal);
        return refusal
            .map_or(Next::Simulate, |refusal| Next::Return(simulator.imitate(call, refusal)));
    }
    let Some(target) = target.or_else(|| process.modules.vendor_function(call.callee)) else {
        process.channel.note_once(format!("no loaded library of CANN has {}", call.callee.name));
        return Next::Return(failure_value(call, AclCode::FEATURE_UNSUPPORTED));
    };
    if is_nested || process.modules.is_vendors(call.return_address as usize) {
        return Next::Jump(target);
    }
    if call.callee.is_doubtful {
        let stream = call.launch_stream().map_or(0, |index| call.words[index]);
        if process.watch_briefly(|watcher| watcher.may_be_stream(stream)) == Some(false) {
            return Next::Jump(target);
        }
    }
    machine::ask_once(process, call);
    if let Some(function) = call.routine_function()
        && let Some(Some(routine)) =
            process.watch_briefly(|it| it.begin_routine(process, call, function))
    {
        return Next::ForwardRoutine(target, routine);
    }
    *verdict = process.watch(|watcher| watcher.begin(process, call)).flatten();
    if call.plan.is_none_or(|plan| plan.must_jump) {
        Next::Jump(target)
    } else {
        Next::Forward(target)
    }
}
