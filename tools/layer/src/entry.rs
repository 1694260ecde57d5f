//! The one path that every call takes: judge it, make it, and follow its result.

use std::panic::{AssertUnwindSafe, catch_unwind};

use aclguard_hal::AclCode;
use aclguard_hal::table::{Function, Header};
use aclguard_layer_judge::plan::Passing;
use aclguard_layer_judge::{Answer, Event, Invocation};
use aclguard_layer_protocol::KeepErrno;

use crate::abi::Frame;
use crate::callee::{Callee, DLOPEN, DLSYM, FIRST_HOOK, FIRST_THUNK, Kind, Stub};
use crate::judging::{self, Begun};
use crate::mock::{Refusal, failure_value};
use crate::process::Process;
use crate::record::repeat;
use crate::results::{Results, handles_given};
use crate::threads::{self, Inside};
use crate::{callbacks, callee, loader, machine, scripts, system, torch};

fn read_call(process: &'static Process, callee: Callee, frame: &Frame) -> Invocation {
    let (plan, origin) = (process.plans.of(callee), scripts::take_origin());
    let mut call = Invocation::new(callee, plan, origin.unwrap_or(frame.return_address));
    call.has_rowless_operators = callee::has_rowless_operators();
    // SAFETY: this is called once for each parameter of the function's signature.
    let mut next = unsafe { frame.arguments() };
    call.set_arguments(plan.iter().flat_map(|plan| &plan.passing).map(|&passing| match passing {
        Passing::Copied if let Some(address) = frame.large_structure() => address,
        _ => passing.value(next(passing == Passing::Float)),
    }));
    if let (Kind::OtherPreparation, Some(simulator)) = (callee.kind, &process.simulator) {
        call.operands = simulator.words_of_stub(callee.name, frame).unwrap_or_default();
    }
    call
}

/// What is left to do with a call once it has been judged.
enum Next {
    /// It goes to this address, and does not come back.
    Jump(usize),
    Return(u64),
    Forward(usize),
    Simulate,
}

/// Returns the address where the call goes on, or 0 if `frame` holds its result.
pub extern "C-unwind" fn enter(frame: &mut Frame) -> usize {
    let Some(result) = repeat::call(frame) else { return enter_in_full(frame) };
    frame.set_result(result);
    0
}

/// Our own code runs under `catch_unwind`. The vendor's does not, so that an exception or a cancelled
/// thread unwinds as it would without us.
#[inline(never)]
fn enter_in_full(frame: &mut Frame) -> usize {
    let id = frame.id as u32;
    if id == DLSYM || id == DLOPEN {
        return loader::enter(frame);
    }
    if (FIRST_HOOK..FIRST_THUNK).contains(&id) {
        return system::enter(frame, (id - FIRST_HOOK) as usize);
    }
    let inside = Inside::set(true);
    let found = guarded(|| {
        let (process, stub) = (Process::get(), Stub::of(id)?);
        Some((process, read_call(process, stub.callee, frame), stub))
    });
    let Some((process, mut call, stub)) = found.flatten() else {
        frame.set_result(AclCode::FAILURE.0 as u64);
        return 0;
    };
    let mut begun = None;
    let next = guarded(|| judge(process, &mut call, stub, inside.was_inside, &mut begun));
    let next = next.unwrap_or_else(|| {
        process.stop_checking("of a bug in aclguard");
        match process.simulator {
            Some(_) => Next::Simulate,
            None => (stub.target)
                .or_else(|| guarded(|| process.modules.vendor_function(call.callee))?)
                .map_or(Next::Return(failure_value(&call, AclCode::FAILURE)), Next::Jump),
        }
    });
    let is_made = begun.is_some() && matches!(next, Next::Forward(_) | Next::Simulate);
    let wrapped = is_made.then(|| process.callbacks.wrap(process, &mut call, frame)).flatten();
    let result = match next {
        Next::Jump(target) => {
            begun.into_iter().for_each(|begun| finish(process, &call, begun, 0));
            return target;
        }
        Next::Return(result) => result,
        Next::Forward(target) => {
            let is_special = |it| callbacks::concern(it) || judging::changes_state(it);
            if let Some(recorder) = process.recorder()
                && !(stub.is_doubtful || call.function().is_some_and(is_special))
            {
                guarded(|| recorder.learn(id, &call, target));
            }
            forward(&call, frame, target)
        }
        Next::Simulate => guarded(|| Some(process.simulator.as_ref()?.call(process, &call)))
            .flatten()
            .unwrap_or_else(|| failure_value(&call, AclCode::FAILURE)),
    };
    let is_early = begun.as_ref().is_some_and(|begun| begun.frees_too_soon);
    if let Some(begun) = begun {
        finish(process, &call, begun, result);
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
fn forward(call: &Invocation, frame: &Frame, target: usize) -> u64 {
    // The callbacks of media channels and of graphs run in there, and are the program's own code.
    threads::set_inside(!matches!(
        call.function(),
        Some(Function::aclrtProcessReport | Function::aclmdlRIDestroy)
    ));
    let words = call.plan.map_or(0, |plan| plan.words);
    // SAFETY: this is the function that the program called, with its arguments.
    let result = unsafe { frame.forward(target, words) };
    threads::set_inside(true);
    result
}

fn finish(process: &Process, call: &Invocation, begun: Begun, result: u64) {
    let finished = guarded(|| {
        let (results, arguments) =
            (Results::of(call, process.simulator.is_some()), call.arguments());
        let answer = results.read(result, arguments.len(), |index| arguments[index]);
        let handles = (answer.code == AclCode::SUCCESS).then(|| handles_given(call)).flatten();
        process.finish(call, begun, Answer { handles: &handles.unwrap_or_default(), ..answer });
    });
    finished.unwrap_or_else(|| process.stop_checking("of a bug in aclguard"));
}

#[inline]
pub fn guarded<T>(body: impl FnOnce() -> T) -> Option<T> {
    let _errno = KeepErrno::new();
    catch_unwind(AssertUnwindSafe(body)).ok()
}

fn judge(
    process: &'static Process,
    call: &mut Invocation,
    stub: Stub,
    is_nested: bool,
    begun: &mut Option<Begun>,
) -> Next {
    // Programs end a polling thread by cancelling it, which must not unwind our own code.
    let is_poll = !is_nested && call.function() == Some(Function::aclrtProcessReport);
    let _uncancellable = is_poll.then(threads::Uncancellable::new);
    if is_poll {
        callbacks::await_subscription(process);
    }
    // A library's launches are redirected before it can have a tensor or a stream to launch with.
    if !is_nested && (!call.takes_stream() || loader::is_opening()) {
        process.modules.refresh(process);
    }
    if !is_nested && process.modules.is_in_backends_module(call.return_address as usize) {
        call.return_address = process.backend.origin(call.return_address);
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
        *begun = (!is_nested).then(|| process.begin(call)).flatten();
        // The finding has been made, and the vendor's runtime reports no fault for this either.
        if begun.as_ref().is_some_and(|begun| begun.frees_too_soon) {
            simulator.npu.run_until_idle();
        }
        let imitate =
            |(code, reason)| Next::Return(simulator.imitate(call, Refusal::new(code, reason)));
        return begun.as_ref().and_then(Begun::refusal).map_or(Next::Simulate, imitate);
    }
    let Some(target) = stub.target.or_else(|| process.modules.vendor_function(call.callee)) else {
        process.channel.note_once(format!("no loaded library of CANN has {}", call.callee.name));
        return Next::Return(failure_value(call, AclCode::FEATURE_UNSUPPORTED));
    };
    if is_nested || process.modules.is_vendors(process, call.return_address as usize) {
        return Next::Jump(target);
    }
    if stub.is_doubtful {
        let stream = call.launch_stream().map_or(0, |index| call.words[index]);
        if process.ask(Event::MayBeStream(stream)) == Some(false) {
            return Next::Jump(target);
        }
    }
    machine::ask_once(process, call);
    *begun = process.begin(call);
    if call.plan.is_none_or(|plan| plan.must_jump) {
        Next::Jump(target)
    } else {
        Next::Forward(target)
    }
}
