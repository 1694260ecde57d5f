//! Real functions whose meaning we do not know. Their handles are checked, and whatever they might
//! do to the order of streams is assumed, so that they never lead to a false alarm.

use aclguard_hal::table::{Function, Header, Role};

use super::event_tasks;
use super::records::EventKind;
use super::streams::Named;
use super::waits::Then;
use super::work::{TaskKind, Work};
use crate::order::Scope;
use crate::validator::area::Action;
use crate::validator::call::Handle;
use crate::validator::{Check, Validator, Verdict, dispatch};

/// All that we know of such a call. It does not name the function, so that a program which decodes
/// no C calls does not link the table of them.
#[derive(Clone, Copy, Debug)]
pub struct Unmodelled {
    stream: Option<Handle>,
    event: Option<Handle>,
    notify: Option<Handle>,
    /// It is a function of the runtime that takes or gives a handle.
    pub(in crate::validator) uses_device: bool,
    may: May,
}

/// What the call may do behind our back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum May {
    Nothing,
    /// A task of the runtime's, whose checks of the stream we know.
    QueueTask(TaskKind),
    /// A task of another library's.
    QueueForeignTask,
    /// The stream's later tasks wait for something that we cannot see.
    Wait,
    /// The stream's later tasks are recorded, not run.
    Bind,
    Unbind,
    /// It changes or reads something of the stream that a capture cannot hold.
    Configure,
    /// It adds a conditional task to the stream's capture.
    Branch,
    /// Kernels or other processes drive the latch or notify from now on.
    ShareSignal,
    ResetNotifies,
    EndAllWork,
    /// It may queue any tasks on the stream, and may see its work over.
    UseStream,
}

impl Unmodelled {
    /// A function of the program that a reader cannot see, and that may wait for any work.
    pub const fn any_wait() -> Self {
        Self { stream: None, event: None, notify: None, uses_device: false, may: May::EndAllWork }
    }

    /// Such a function, which is given a stream.
    pub const fn any_use_of(stream: Handle) -> Self {
        Self { stream: Some(stream), may: May::UseStream, ..Self::any_wait() }
    }

    /// `first` gives the first argument with a role.
    pub(in crate::validator) fn new(
        function: Function,
        first: impl Fn(Role) -> Option<Handle>,
    ) -> Self {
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
            | aclrtPersistentTaskClean => May::Wait,
            aclrtStreamStop => May::UseStream,
            aclmdlRIBindStream => May::Bind,
            aclmdlRIUnbindStream => May::Unbind,
            aclmdlRIEndTask
            | aclrtSetStreamOverflowSwitch
            | aclrtGetOverflowStatus
            | aclrtResetOverflowStatus => May::Configure,
            aclmdlRIAddCondTask => May::Branch,
            aclrtNotifyGetExportKey | aclrtGetNotifyId | aclrtGetEventId => May::ShareSignal,
            aclrtNotifyBatchReset => May::ResetNotifies,
            aclrtDeviceTaskAbort => May::EndAllWork,
            _ if name.starts_with("aclrtLaunchKernel") => May::QueueTask(TaskKind::Kernel(None)),
            _ if of_runtime && (name.starts_with("aclrtLaunch") || name.contains("Async")) => {
                May::QueueTask(TaskKind::Unknown)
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
    pub(in crate::validator) fn unmodelled(
        &mut self,
        check: &mut Check,
        call: &Unmodelled,
    ) -> Verdict {
        let event = call.event.map(|event| self.name_event(check, event)).transpose()?.flatten();
        let notify =
            call.notify.map(|notify| self.name_notify(check, notify)).transpose()?.flatten();
        let named = call.stream.map(|stream| self.name_stream(check, stream)).transpose()?;
        if let (May::Bind | May::Unbind | May::Configure, Some(Named::Known(stream))) =
            (call.may, named)
        {
            self.check_in_areas(check, Action::Configure(stream))?;
        }
        check.proceed()?;
        match (call.may, named) {
            (May::ShareSignal, _) => {
                let signal = match event.map(|event| self.events[event].kind) {
                    Some(EventKind::Latch(latch)) => Some(latch),
                    _ => notify.map(|notify| self.notifies[notify].signal),
                };
                signal
                    .into_iter()
                    .for_each(|signal| self.order.lose_sight_of(signal, check.site, check.sink));
            }
            (May::Bind | May::Unbind, Some(Named::Known(stream))) => {
                let binds = call.may == May::Bind;
                let was_bound = core::mem::replace(&mut self.streams[stream].is_bound, binds);
                self.order.open_recordings =
                    self.order.open_recordings + u32::from(binds) - u32::from(was_bound);
            }
            (May::ResetNotifies, _) => {
                for notify in self.notifies.values() {
                    self.order.lose_sight_of(notify.signal, check.site, check.sink);
                }
            }
            _ => {}
        }
        match (call.may, named) {
            (May::Wait | May::Bind | May::Branch, Some(named)) => {
                let current = self.current(check)?;
                let stream = self.stream_in(check, named, current)?;
                let diverted = match call.may {
                    May::Wait => self.divert(check, stream, Work::UnseenWait)?,
                    May::Branch => self.divert(check, stream, Work::Conditional)?,
                    _ => None,
                };
                Ok(diverted.unwrap_or(event_tasks::Effect::LoseSight(stream).into()))
            }
            (May::QueueTask(kind), Some(named)) => {
                let stream = self.target(check, named)?.stream;
                self.queue_task_of(check, stream, kind, &[])
            }
            (May::QueueForeignTask, Some(Named::Known(stream))) => {
                self.queue_task_of(check, Some(stream), TaskKind::Unknown, &[])
            }
            (May::UseStream, Some(named @ Named::Known(stream))) => {
                if self.captured_since(named).is_some()
                    || self.streams[stream].grouping.scope().is_some()
                {
                    return self.queue_task_of(check, Some(stream), TaskKind::Unknown, &[]);
                }
                let scope = Scope::Lane(self.streams[stream].lane);
                self.begin_host_wait(check, scope, None, None, Then::Nothing)
            }
            (May::EndAllWork, _) => self.assume_all_work_over(check),
            _ => Ok(dispatch::Effect::None),
        }
    }
}
