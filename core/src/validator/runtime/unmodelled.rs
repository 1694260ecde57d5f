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

    pub(super) fn judge(&self, base: &mut Validator, check: &mut Check) -> Verdict {
        let event = self.event.map(|event| base.name_event(check, event)).transpose()?.flatten();
        let notify =
            self.notify.map(|notify| base.name_notify(check, notify)).transpose()?.flatten();
        let named = self.stream.map(|stream| base.name_stream(check, stream)).transpose()?;
        if let (May::Bind | May::Unbind | May::Configure, Some(Named::Known(stream))) =
            (self.may, named)
        {
            base.offer(check, Action::Configure(stream))?;
        }
        check.proceed()?;
        match (self.may, named) {
            (May::ShareSignal, _) => {
                let signal = match event.map(|event| base.events[event].kind) {
                    Some(EventKind::Latch(latch)) => Some(latch),
                    _ => notify.map(|notify| base.notifies[notify].signal),
                };
                signal
                    .into_iter()
                    .for_each(|signal| base.order.lose_sight_of(signal, check.site, check.sink));
            }
            (May::Bind | May::Unbind, Some(Named::Known(stream))) => {
                let binds = self.may == May::Bind;
                let was_bound = core::mem::replace(&mut base.streams[stream].is_bound, binds);
                base.order.open_recordings =
                    base.order.open_recordings + u32::from(binds) - u32::from(was_bound);
            }
            (May::ResetNotifies, _) => {
                for notify in base.notifies.values() {
                    base.order.lose_sight_of(notify.signal, check.site, check.sink);
                }
            }
            _ => {}
        }
        match (self.may, named) {
            (May::Wait | May::Bind | May::Branch, Some(named)) => {
                let current = base.current(check)?;
                let stream = base.stream_in(check, named, current)?;
                let diverted = match self.may {
                    May::Wait => base.divert(check, stream, Work::UnseenWait)?,
                    May::Branch => base.divert(check, stream, Work::Conditional)?,
                    _ => None,
                };
                Ok(diverted.unwrap_or(event_tasks::Effect::LoseSight(stream).into()))
            }
            (May::QueueTask(kind), Some(named)) => {
                let stream = base.target(check, named)?.stream;
                base.queue_task_of(check, stream, kind, &[])
            }
            (May::QueueForeignTask, Some(Named::Known(stream))) => {
                base.queue_task_of(check, Some(stream), TaskKind::Unknown, &[])
            }
            (May::UseStream, Some(named @ Named::Known(stream))) => {
                if base.captured_since(named).is_some()
                    || base.streams[stream].grouping.scope().is_some()
                {
                    return base.queue_task_of(check, Some(stream), TaskKind::Unknown, &[]);
                }
                let scope = Scope::Lane(base.streams[stream].lane);
                base.begin_host_wait(check, scope, None, None, Then::Nothing)
            }
            (May::EndAllWork, _) => base.assume_all_work_over(check),
            _ => Ok(dispatch::Effect::None),
        }
    }
}
