//! Real functions whose meaning we do not know. Their handles are checked, and whatever they might
//! do to the order of streams is assumed, so that they never lead to a false alarm.

use aclguard_hal::table::{Function, Header, Role};

use super::call::Handle;
use super::check::{Check, Step};
use super::records::EventKind;
use super::streams::Named;
use super::{Validator, dispatch, event_tasks};

/// Whether a function of the runtime takes or gives a handle.
pub(super) fn uses_device(function: Function) -> bool {
    let signature = function.signature();
    let is_handle = |role| {
        matches!(role, Role::Context | Role::Stream | Role::Event | Role::Notify | Role::Handle)
    };
    let gives_handle = |c_type: &str| c_type.ends_with("Handle *");
    signature.header == Header::Rt
        && signature
            .parameters
            .iter()
            .any(|parameter| is_handle(parameter.role) || gives_handle(parameter.c_type))
}

fn queues_task(function: Function) -> bool {
    let name = function.name();
    function.signature().header == Header::Rt
        && (name.starts_with("aclrtLaunch") || name.contains("Async"))
}

/// Whether the stream's later tasks may wait for something, or not run where they are queued.
fn hides_order(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        aclrtValueWait
            | aclrtCntNotifyWaitWithTimeout
            | aclrtCmoWaitBarrier
            | aclrtStreamWaitEventWithFlag
            | aclrtActiveStream
            | aclrtSwitchStream
            | aclrtSwitchLabelByIndex
            | aclrtStreamStop
            | aclrtPersistentTaskClean
            | aclmdlRIBindStream
            | aclmdlRICaptureBegin
            | aclmdlRICaptureTaskUpdateBegin
            | aclmdlRIExecuteAsync
    )
}

/// `Some(true)` if the stream's tasks are recorded from now on, and `Some(false)` if that ends.
fn starts_recording(function: Function) -> Option<bool> {
    use Function::*;
    match function {
        aclmdlRICaptureBegin | aclmdlRIBindStream | aclmdlRICaptureTaskUpdateBegin => Some(true),
        aclmdlRICaptureEnd | aclmdlRIUnbindStream | aclmdlRICaptureTaskUpdateEnd => Some(false),
        _ => None,
    }
}

/// Whether something out of sight may record the event or notify from now on.
fn shares_signal(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        aclrtNotifyGetExportKey
            | aclrtGetNotifyId
            | aclrtGetEventId
            | aclrtRecordEventWithFlag
            | aclrtStreamWaitEventWithFlag
    )
}

impl Validator<'_> {
    pub(super) fn unmodelled(
        &mut self,
        check: &mut Check,
        function: Function,
        stream: Option<Handle>,
        signal: Option<Handle>,
    ) -> Step<dispatch::Effect> {
        let takes_notify =
            function.signature().parameters.iter().any(|parameter| parameter.role == Role::Notify);
        let (event, notify) = match signal {
            None | Some(Handle::Null) => (None, None),
            Some(handle) if takes_notify => (None, self.name_notify(check, handle)?),
            Some(handle) => (self.name_event(check, handle)?, None),
        };
        let named = stream.map(|stream| self.name_stream(check, stream)).transpose()?;
        if shares_signal(function) {
            check.proceed()?;
            let latch = event.and_then(|event| match &mut self.events[event].kind {
                EventKind::Latch(signal) => Some(*signal),
                kind @ (EventKind::Plain | EventKind::Ex)
                    if function != Function::aclrtGetEventId =>
                {
                    *kind = EventKind::Unknown;
                    None
                }
                _ => None,
            });
            if let Some(signal) = latch.or(notify.map(|notify| self.notifies[notify].signal)) {
                self.order.lose_sight_of(signal, check.site, check.sink);
            }
        }
        if let (Some(Named::Known(stream)), Some(starts)) = (named, starts_recording(function)) {
            check.proceed()?;
            let was_recording = core::mem::replace(&mut self.streams[stream].is_recording, starts);
            self.order.open_recordings =
                self.order.open_recordings + u32::from(starts) - u32::from(was_recording);
        }
        match function {
            // A video channel subscribes its thread by itself.
            Function::aclvdecCreateChannel | Function::aclvencCreateChannel => {
                self.servers_unknown = true
            }
            Function::aclrtDeviceTaskAbort => return self.assume_all_work_over(check),
            Function::aclrtNotifyBatchReset => {
                for notify in self.notifies.values() {
                    self.order.lose_sight_of(notify.signal, check.site, check.sink);
                }
            }
            _ => {}
        }
        match named {
            Some(named) if hides_order(function) => {
                let current = self.current(check)?;
                let stream = self.stream_in(check, named, current)?;
                check.proceed().map(|()| event_tasks::Effect::LoseSight(stream).into())
            }
            Some(named) if queues_task(function) => {
                let stream = self.target(check, named)?.stream;
                self.queue_task(check, stream, &[])
            }
            Some(Named::Known(stream)) if function.name().ends_with("Async") => {
                self.queue_task(check, Some(stream), &[])
            }
            _ => check.proceed().map(|()| dispatch::Effect::None),
        }
    }
}
