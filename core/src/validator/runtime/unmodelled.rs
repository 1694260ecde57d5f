//! Functions of which we know only their rows. Their handles are checked, and whatever they might
//! do to the order of streams is assumed, so that they never lead to a false alarm.

use aclguard_hal::table::{Action as Does, Function, Header, ObjectKind, Role};

use super::event_tasks;
use crate::validator::area::Action;
use crate::validator::prelude::*;

/// All that we know of such a call. It does not name the function, so that a program which decodes
/// no C calls does not link the table of them.
#[derive(Clone, Copy, Debug)]
pub struct Unmodelled {
    stream: Option<Handle>,
    event: Option<Handle>,
    notify: Option<Handle>,
    /// It is a function of the runtime that takes or gives a handle.
    pub(in crate::validator) uses_device: bool,
    does: Does,
}

impl Unmodelled {
    /// A function of the program that a reader cannot see, and that may wait for any work.
    pub const fn any_wait() -> Self {
        Self {
            stream: None,
            event: None,
            notify: None,
            uses_device: false,
            does: Does::EndsAllWork,
        }
    }

    /// Such a function, which is given a stream.
    pub const fn any_use_of(stream: Handle) -> Self {
        Self { stream: Some(stream), does: Does::UsesStream, ..Self::any_wait() }
    }

    /// `first` gives the first argument that is a handle of a kind.
    pub(in crate::validator) fn new(
        function: Function,
        first: impl Fn(ObjectKind) -> Option<Handle>,
    ) -> Self {
        let signature = function.signature();
        let is_handle =
            |role: Role| role.is_handle() || matches!(role, Role::Gives(kind) if !kind.is_memory());
        let [event, notify] = [ObjectKind::Event, ObjectKind::Notify]
            .map(|kind| first(kind).filter(|&handle| handle != Handle::Null));
        Self {
            stream: first(ObjectKind::Stream),
            event,
            notify,
            uses_device: signature.header == Header::Rt && signature.find(is_handle).is_some(),
            does: signature.action,
        }
    }

    pub(in crate::validator) fn judge(&self, base: &mut Validator, check: &mut Check) -> Verdict {
        let event = self.event.map(|event| base.name_event(check, event)).transpose()?.flatten();
        let notify =
            self.notify.map(|notify| base.name_notify(check, notify)).transpose()?.flatten();
        let named = self.stream.map(|stream| base.name_stream(check, stream)).transpose()?;
        match (self.does, named) {
            (Does::ConfiguresStream, Some(Named::Known(stream))) => {
                base.offer(check, Action::Configure(stream))?;
            }
            (Does::AsksDevice, _) | (Does::Asks, Some(Named::Default)) => {
                let current = base.current(check)?;
                named.map(|named| base.stream_in(check, named, current)).transpose()?;
            }
            _ => {}
        }
        check.proceed()?;
        match (self.does, named) {
            (Does::SharesSignal, _) => {
                let signal = match event.map(|event| base.events[event].kind) {
                    Some(EventKind::Latch(latch)) => Some(latch),
                    _ => notify.map(|notify| base.notifies[notify].signal),
                };
                signal
                    .into_iter()
                    .for_each(|signal| base.order.lose_sight_of(signal, check.site, check.sink));
            }
            (Does::ResetsNotifies, _) => {
                for notify in base.notifies.values() {
                    base.order.lose_sight_of(notify.signal, check.site, check.sink);
                }
            }
            _ => {}
        }
        match (self.does, named) {
            (Does::HoldsStream | Does::Branches, Some(named)) => {
                let current = base.current(check)?;
                let stream = base.stream_in(check, named, current)?;
                let diverted = match self.does {
                    Does::HoldsStream => base.divert(check, stream, Work::UnseenWait)?,
                    Does::Branches => base.divert(check, stream, Work::Conditional)?,
                    _ => None,
                };
                Ok(diverted.unwrap_or(event_tasks::Effect::LoseSight(stream).into()))
            }
            (Does::Queues | Does::LaunchesKernel, Some(named)) => {
                let is_kernel = self.does == Does::LaunchesKernel;
                let kind = if is_kernel { TaskKind::Kernel(None) } else { TaskKind::Unknown };
                let stream = base.target(check, named)?.stream;
                base.queue_task(check, stream, kind, &[])
            }
            (Does::QueuesElsewhere | Does::Executes, Some(Named::Known(stream))) => {
                base.queue_task(check, Some(stream), TaskKind::Unknown, &[])
            }
            (Does::UsesStream, Some(named @ Named::Known(stream))) => {
                if base.captured_since(named).is_some()
                    || base.streams[stream].grouping.scope().is_some()
                {
                    return base.queue_task(check, Some(stream), TaskKind::Unknown, &[]);
                }
                let scope = Scope::Lane(base.streams[stream].lane);
                base.begin_host_wait(check, scope, None, None, Then::Nothing)
            }
            (Does::EndsAllWork, _) => {
                // It may also have mapped memory.
                #[cfg(feature = "alloc")]
                base.mappings.forget_all();
                base.assume_all_work_over(check)
            }
            _ => Ok(dispatch::Effect::None),
        }
    }
}
