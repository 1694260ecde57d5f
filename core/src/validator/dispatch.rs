//! Takes the result of a call back to the machine that judged it.

use super::runtime::{
    callbacks, contexts, devices, event_tasks, events, lifecycle, memory, notifies, streams, tasks,
    waits,
};
use super::{AreaEffect, AreaId, Origin, Outcome, Validator};
use crate::finding::Sink;

macro_rules! effects {
    ($($name:ident $module:ident $settle:ident,)*) => {
        /// What is left to do once the driver has answered.
        pub(super) enum Effect {
            None,
            /// The call changes nothing, and this is its output.
            Give(u64),
            $($name($module::Effect),)*
            Area(AreaId, AreaEffect),
        }

        $(impl From<$module::Effect> for Effect {
            fn from(effect: $module::Effect) -> Self {
                Self::$name(effect)
            }
        })*

        impl Effect {
            /// Returns the key of an output that already had one.
            #[inline]
            pub fn settle(self, base: &mut Validator, origin: Origin, outcome: Outcome, sink: &mut Sink) -> Option<u64> {
                match self {
                    Self::None => None,
                    Self::Give(value) => outcome.output().and(Some(value)),
                    $(Self::$name(effect) => base.$settle(effect, origin, outcome, sink),)*
                    Self::Area(id, effect) => base.settle_in(id, effect, origin, outcome, sink),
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
