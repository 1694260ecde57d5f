//! Routes a call to its machine, and its result back.

use super::call::Call;
use super::check::{Check, Step};
use super::{
    Origin, Outcome, Validator, callbacks, contexts, devices, event_tasks, events, lifecycle,
    memory, notifies, streams, tasks, waits,
};
use crate::finding::{Sink, lifecycle::Problem};

macro_rules! effects {
    ($($area:ident $module:ident $settle:ident,)*) => {
        /// What is left to do once the driver has answered.
        pub(super) enum Effect {
            None,
            $($area($module::Effect),)*
        }

        $(impl From<$module::Effect> for Effect {
            fn from(effect: $module::Effect) -> Self {
                Self::$area(effect)
            }
        })*

        impl Validator<'_> {
            /// Returns the key of an output that already had one.
            #[inline]
            pub(super) fn settle(&mut self, effect: Effect, origin: Origin, outcome: Outcome, sink: &mut Sink<'_>) -> Option<u64> {
                match effect {
                    Effect::None => None,
                    $(Effect::$area(effect) => self.$settle(effect, origin, outcome, sink),)*
                }
            }
        }
    };
}

effects! {
    Lifecycle lifecycle settle_lifecycle,
    Device devices settle_device,
    Context contexts settle_context,
    Stream streams settle_stream,
    Event events settle_event,
    EventTask event_tasks settle_event_task,
    Notify notifies settle_notify,
    Memory memory settle_memory,
    Task tasks settle_task,
    Wait waits settle_wait,
    Callback callbacks settle_callback,
}

impl Validator<'_> {
    #[inline]
    pub(super) fn dispatch(&mut self, call: &Call<'_>, check: &mut Check) -> Step<Effect> {
        self.check_initialized(call, check);
        self.check_reentry(call, check);
        match *call {
            Call::Harmless => Ok(Effect::None),
            Call::NullArgument { parameter, code, .. } => {
                Err(check.reject(Problem::NullArgument { parameter, code }))
            }
            Call::Unmodelled(ref call) => self.unmodelled(check, call),

            Call::Init(config) => self.init(check, config),
            Call::Finalize => self.finalize(check),
            Call::FinalizeReference => self.finalize_reference(check),

            Call::SetDevice(device) => self.set_device(check, device),
            Call::ResetDevice { device, force } => self.reset_device(check, device, force),
            Call::GetDevice => self.get_device(check),
            Call::QueryDevice => {
                self.current(check).and_then(|_| check.proceed()).map(|()| Effect::None)
            }
            Call::SynchronizeDevice(timeout) => self.synchronize_device(check, timeout),
            Call::CanAccessPeer { device, peer } => self.can_access_peer(check, device, peer),
            Call::SetPeerAccess { peer, flags, enable } => {
                self.set_peer_access(check, peer, flags, enable)
            }
            Call::CreateContext(device) => self.create_context(check, device),
            Call::DestroyContext(context) => self.destroy_context(check, context),
            Call::SetCurrentContext(context) => self.set_current_context(check, context),
            Call::GetDefaultContext(device) => Ok(self.get_default_context(device)),
            Call::GetCurrentContext => self.get_current_context(check),

            Call::CreateStream { flags } => self.create_stream(check, flags),
            Call::DestroyStream { stream, force } => self.destroy_stream(check, stream, force),
            Call::GetDefaultStream => self.get_default_stream(check),
            Call::SynchronizeStream(stream, timeout) => {
                self.wait_for_stream(check, stream, Some(timeout))
            }
            Call::QueryStream(stream) => self.wait_for_stream(check, stream, None),
            Call::AbortStream(stream) => self.abort_stream(check, stream),
            Call::SetFailureMode { stream, mode } => self.set_failure_mode(check, stream, mode),

            Call::CreateEvent(creation) => self.create_event(check, creation),
            Call::DestroyEvent(event) => self.destroy_event(check, event),
            Call::RecordEvent { event, stream, form } => {
                self.record_event(check, event, stream, form)
            }
            Call::WaitEvent { event, stream, form } => self.wait_event(check, event, stream, form),
            Call::ResetEvent { event, stream } => self.reset_event(check, event, stream),
            Call::SynchronizeEvent(event, timeout) => self.synchronize_event(check, event, timeout),
            Call::QueryEvent(event, query) => self.query_event(check, event, query),
            Call::EventTime { start, end } => self.event_time(check, start, end),
            Call::CreateNotify { flags } => self.create_notify(check, flags),
            Call::DestroyNotify(notify) => self.destroy_notify(check, notify),
            Call::RecordNotify { notify, stream } => self.record_notify(check, notify, stream),
            Call::WaitNotify { notify, stream, expires } => {
                self.wait_notify(check, notify, stream, expires)
            }

            Call::Allocate { family, size, padded } => self.allocate(check, family, size, padded),
            Call::Free { family, pointer, synchronize } => {
                self.free(check, family, pointer, synchronize)
            }
            Call::Register { pointer, size, flags } => self.register(check, pointer, size, flags),
            Call::Unregister(pointer) => self.unregister(check, pointer),
            Call::Copy(ref copy) => self.copy(check, copy),
            Call::Fill(ref fill) => self.fill(check, fill),
            Call::Borrow(operand) => self.borrow(check, operand),
            Call::Launch { stream, operands } => self.launch(check, stream, operands),

            Call::Subscribe { thread, stream } => self.subscribe(check, thread, stream),
            Call::Unsubscribe { thread, stream } => self.unsubscribe(check, thread, stream),
            Call::LaunchCallback { stream, is_null, block_type } => {
                self.launch_callback(check, stream, is_null, block_type)
            }
            Call::LaunchHostFunc { stream, is_null } => {
                self.launch_host_func(check, stream, is_null)
            }
            Call::ProcessReport(timeout) => self.process_report(check, timeout),
            Call::EnterCallback(stream) => self.enter_callback(check, stream),
            Call::ExitCallback => Ok(self.exit_callback(check)),
        }
    }
}
