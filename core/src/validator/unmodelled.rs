//! Real functions whose meaning we do not know. Their handles are checked, and whatever they might
//! do to the order of streams is assumed, so that they never lead to a false alarm.

use aclguard_hal::table::{Function, Header, Role};

use super::call::Handle;
use super::check::{Check, Step};
use super::records::EventKind;
use super::streams::Named;
use super::{Validator, dispatch, event_tasks};

/// All that we know of such a call. It does not name the function, so that a program which decodes
/// no C calls does not link the table of them.
#[derive(Clone, Copy, Debug)]
pub struct Unmodelled {
    stream: Option<Handle>,
    event: Option<Handle>,
    notify: Option<Handle>,
    /// It is a function of the runtime that takes or gives a handle.
    pub(super) uses_device: bool,
    may: May,
}

/// What the call may do behind our back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum May {
    Nothing,
    /// A task of the runtime's, whose checks of the stream we know.
    QueueTask,
    /// A task of another library's.
    QueueForeignTask,
    /// The stream's later tasks wait for something that we cannot see.
    Wait,
    /// The stream's later tasks are recorded, not run.
    StartRecording,
    EndRecording,
    /// Kernels or other processes drive the latch or notify from now on.
    ShareSignal,
    /// A graph records the event from now on, whatever its kind.
    RecordInGraph,
    WaitInGraph,
    ResetNotifies,
    SubscribeThread,
    EndAllWork,
}

impl Unmodelled {
    /// `first` gives the first argument with a role.
    pub(super) fn new(function: Function, first: impl Fn(Role) -> Option<Handle>) -> Self {
        use Function::*;
        let (signature, name) = (function.signature(), function.name());
        let of_runtime = signature.header == Header::Rt;
        let may = match function {
            aclrtValueWait
            | aclrtCntNotifyWaitWithTimeout
            | aclrtCmoWaitBarrier
            | aclrtActiveStream
            | aclrtSwitchStream
            | aclrtSwitchLabelByIndex
            | aclrtStreamStop
            | aclrtPersistentTaskClean
            | aclmdlRIExecuteAsync => May::Wait,
            aclmdlRICaptureBegin | aclmdlRIBindStream | aclmdlRICaptureTaskUpdateBegin => {
                May::StartRecording
            }
            aclmdlRICaptureEnd | aclmdlRIUnbindStream | aclmdlRICaptureTaskUpdateEnd => {
                May::EndRecording
            }
            aclrtNotifyGetExportKey | aclrtGetNotifyId | aclrtGetEventId => May::ShareSignal,
            aclrtRecordEventWithFlag => May::RecordInGraph,
            aclrtStreamWaitEventWithFlag => May::WaitInGraph,
            aclrtNotifyBatchReset => May::ResetNotifies,
            aclvdecCreateChannel | aclvencCreateChannel => May::SubscribeThread,
            aclrtDeviceTaskAbort => May::EndAllWork,
            _ if of_runtime && (name.starts_with("aclrtLaunch") || name.contains("Async")) => {
                May::QueueTask
            }
            _ if name.ends_with("Async") => May::QueueForeignTask,
            _ => May::Nothing,
        };
        let is_handle = |role| {
            matches!(role, Role::Context | Role::Stream | Role::Event | Role::Notify | Role::Handle)
        };
        let has_handle = signature
            .parameters
            .iter()
            .any(|parameter| is_handle(parameter.role) || parameter.c_type.ends_with("Handle *"));
        let [event, notify] = [Role::Event, Role::Notify]
            .map(|role| first(role).filter(|&handle| handle != Handle::Null));
        Self {
            stream: first(Role::Stream),
            event,
            notify,
            uses_device: of_runtime && has_handle,
            may,
        }
    }
}

impl Validator<'_> {
    pub(super) fn unmodelled(
        &mut self,
        check: &mut Check,
        call: &Unmodelled,
    ) -> Step<dispatch::Effect> {
        let event = call.event.map(|event| self.name_event(check, event)).transpose()?.flatten();
        let notify =
            call.notify.map(|notify| self.name_notify(check, notify)).transpose()?.flatten();
        let named = call.stream.map(|stream| self.name_stream(check, stream)).transpose()?;
        check.proceed()?;
        match (call.may, named) {
            (May::ShareSignal | May::RecordInGraph | May::WaitInGraph, _) => {
                let mut signal = notify.map(|notify| self.notifies[notify].signal);
                match event.map(|event| &mut self.events[event].kind) {
                    Some(EventKind::Latch(latch)) => signal = Some(*latch),
                    Some(kind @ (EventKind::Plain | EventKind::Ex))
                        if call.may != May::ShareSignal =>
                    {
                        *kind = EventKind::Unknown
                    }
                    _ => {}
                }
                signal
                    .into_iter()
                    .for_each(|signal| self.order.lose_sight_of(signal, check.site, check.sink));
            }
            (May::StartRecording | May::EndRecording, Some(Named::Known(stream))) => {
                let starts = call.may == May::StartRecording;
                let was_recording =
                    core::mem::replace(&mut self.streams[stream].is_recording, starts);
                self.order.open_recordings =
                    self.order.open_recordings + u32::from(starts) - u32::from(was_recording);
            }
            (May::ResetNotifies, _) => {
                for notify in self.notifies.values() {
                    self.order.lose_sight_of(notify.signal, check.site, check.sink);
                }
            }
            (May::SubscribeThread, _) => self.servers_unknown = true,
            _ => {}
        }
        match (call.may, named) {
            (May::Wait | May::StartRecording | May::WaitInGraph, Some(named)) => {
                let current = self.current(check)?;
                Ok(event_tasks::Effect::LoseSight(self.stream_in(check, named, current)?).into())
            }
            (May::QueueTask, Some(named)) => {
                let stream = self.target(check, named)?.stream;
                self.queue_task(check, stream, &[])
            }
            (May::QueueForeignTask, Some(Named::Known(stream))) => {
                self.queue_task(check, Some(stream), &[])
            }
            (May::EndAllWork, _) => self.assume_all_work_over(check),
            _ => Ok(dispatch::Effect::None),
        }
    }
}
