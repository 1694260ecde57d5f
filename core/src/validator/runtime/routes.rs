//! The handler of each call.

use super::problems::lifecycle::Problem;
use crate::validator::dispatch::Effect;
use crate::validator::prelude::*;

/// The handler of one kind of call.
#[derive(Clone, Copy)]
pub(crate) struct Route(
    pub(in crate::validator) fn(&mut Validator<'_>, &Call<'_>, &mut Check) -> Verdict,
);

impl Route {
    /// The route of a graph call in code that every program contains, such as a release. It links
    /// nothing, so it serves only once another call has linked the graphs.
    pub const LINKED_GRAPHS: Self =
        Self(|base, call, check| base.judge_in(AreaId::Graphs, check, call));
}

macro_rules! routes {
    (|$validator:ident, $check:ident, $call:ident| $($(#[$cfg:meta])? $kind:pat => $handle:expr,)*) => {
        impl Route {
            /// Inlined where the kind of call is known, it names one handler, so that a program
            /// links only the checks that it uses.
            #[inline(always)]
            #[allow(unused_variables, reason = "the outer match only picks the arm")]
            pub fn of(call: &Call<'_>) -> Self {
                match *call {
                    $($(#[$cfg])? $kind => Self(|$validator, $call, $check| match *$call {
                        $kind => $handle,
                        _ => Err(Stop::NoEffect),
                    }),)*
                }
            }
        }
    };
}

routes! {
    |validator, check, call|
    Call::Harmless => Ok(Effect::None),
    Call::NullArgument { parameter, code, .. } => Err(check.reject(Problem::NullArgument { parameter, code })),
    Call::Unmodelled(ref call) => call.judge(validator, check),
    Call::Plain(ref call) => call.judge(validator, check),
    Call::BadValue(bad) => Err(check.reject(bad.problem())),
    Call::Direct(ref call) => call.judge(validator, check),

    Call::Init(config) => validator.lifecycle.init(check, config),
    Call::Finalize => validator.lifecycle.finalize(check),
    Call::FinalizeReference => validator.lifecycle.finalize_reference(check),

    Call::SetDevice(device) => validator.set_device(check, device),
    Call::ResetDevice { device, force } => validator.reset_device(check, device, force),
    Call::GetDevice => validator.get_device(check),
    Call::SynchronizeDevice(timeout) => validator.synchronize_device(check, timeout),
    Call::SetPeerAccess { peer, flags, enable } => validator.set_peer_access(check, peer, flags, enable),
    Call::CreateContext(device) => validator.create_context(check, device),
    Call::DestroyContext(context) => validator.destroy_context(check, context),
    Call::SetCurrentContext(context) => validator.set_current_context(check, context),
    Call::GetDefaultContext(device) => Ok(validator.get_default_context(device)),
    Call::GetCurrentContext => validator.get_current_context(check),

    Call::CreateStream { flags } => validator.create_stream(check, flags),
    Call::DestroyStream { stream, force } => validator.destroy_stream(check, stream, force),
    Call::GetDefaultStream => validator.get_default_stream(check),
    Call::SynchronizeStream(stream, timeout) => validator.wait_for_stream(check, stream, Some(timeout)),
    Call::QueryStream(stream) => validator.wait_for_stream(check, stream, None),
    Call::AbortStream(stream) => validator.abort_stream(check, stream),

    Call::CreateEvent(creation) => validator.create_event(check, creation),
    Call::DestroyEvent(event) => validator.destroy_event(check, event),
    Call::RecordEvent { event, stream, form } => validator.record_event(check, event, stream, form),
    Call::WaitEvent { event, stream, form } => validator.wait_event(check, event, stream, form),
    Call::ResetEvent { event, stream } => validator.reset_event(check, event, stream),
    Call::SynchronizeEvent(event, timeout) => validator.synchronize_event(check, event, timeout),
    Call::QueryEvent(event, query) => validator.query_event(check, event, query),
    Call::EventTime { start, end } => validator.event_time(check, start, end),
    Call::CreateNotify { flags } => validator.create_notify(check, flags),
    Call::DestroyNotify(notify) => validator.destroy_notify(check, notify),
    Call::RecordNotify { notify, stream } => validator.record_notify(check, notify, stream),
    Call::WaitNotify { notify, stream, expires } => validator.wait_notify(check, notify, stream, expires),

    Call::Allocate { family, size, padded } => validator.allocate(check, family, size, padded),
    Call::Free { family, pointer, synchronize } => validator.free(check, family, pointer, synchronize),
    Call::Reserve(size) => validator.reserve(check, size),
    Call::Unregister(pointer) => validator.unregister(check, pointer),
    Call::Copy(ref copy) => validator.copy(check, copy),
    Call::Fill(ref fill) => validator.fill(check, fill),
    Call::FillWords(ref fill) => validator.fill_words(check, fill),
    #[cfg(feature = "alloc")]
    Call::CopyBatch(ref batch) => validator.copy_batch(check, batch),
    Call::Borrow(operand) => validator.borrow(check, operand),
    Call::Visit(operand) => validator.visit(check, operand),
    Call::SourceChanged(pointer) => validator.source_changed(check, pointer),
    Call::Launch { stream, operands, kind } => validator.launch(check, stream, operands, kind),

    Call::Subscribe { thread, stream } => validator.subscribe(check, thread, stream),
    Call::Unsubscribe { thread, stream } => validator.unsubscribe(check, thread, stream),
    Call::LaunchCallback { stream, is_null, block_type } => validator.launch_callback(check, stream, is_null, block_type),
    Call::LaunchHostFunc { stream, is_null } => validator.launch_host_func(check, stream, is_null),
    Call::ProcessReport(timeout) => validator.process_report(check, timeout),
    Call::EnterCallback(stream) => validator.enter_callback(check, stream),
    Call::ExitCallback => validator.exit_callback(check),

    Call::Graph(_) => validator.enter(AreaId::Graphs, check, call),
    Call::Model(_) | Call::Descriptor(_) => validator.enter(AreaId::Models, check, call),
    Call::Profiler(_) | Call::Marker(_) => validator.enter(AreaId::Profiling, check, call),
    Call::Media(_) => validator.enter(AreaId::Media, check, call),
    #[cfg(feature = "alloc")]
    Call::Auxiliary(_) => validator.enter(AreaId::Auxiliary, check, call),
    #[cfg(feature = "alloc")]
    Call::Value(_) => validator.enter(AreaId::Values, check, call),
    #[cfg(feature = "alloc")]
    Call::Operator(_) => validator.enter(AreaId::Operators, check, call),
    #[cfg(feature = "alloc")]
    Call::Collective(_) => validator.enter(AreaId::Collectives, check, call),
}
