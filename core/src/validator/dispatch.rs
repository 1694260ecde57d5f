//! Routes a call to its machine, and its result back.

use super::area::AreaId;
use super::call::Call;
use super::runtime::{
    callbacks, contexts, devices, event_tasks, events, lifecycle, memory, notifies, streams, tasks,
    waits,
};
use super::{
    Check, Origin, Outcome, Stop, Validator, Verdict, descriptors, graphs, media, models,
    profiling, runtime,
};
use crate::finding::Sink;

macro_rules! effects {
    ($($area:ident $module:ident $settle:ident,)* ; $($extra:ident $type:ty => $id:ident,)*) => {
        /// What is left to do once the driver has answered.
        pub(super) enum Effect {
            None,
            /// The call changes nothing, and this is its output.
            Give(u64),
            $($area($module::Effect),)*
            Area(AreaId, AreaEffect),
        }

        pub(super) enum AreaEffect {
            $($extra($type),)*
        }

        $(impl From<$module::Effect> for Effect {
            fn from(effect: $module::Effect) -> Self {
                Self::$area(effect)
            }
        })*

        $(impl From<$type> for Effect {
            fn from(effect: $type) -> Self {
                Self::Area(AreaId::$id, AreaEffect::$extra(effect))
            }
        })*

        impl Validator<'_> {
            /// Returns the key of an output that already had one.
            #[inline]
            pub(super) fn settle(&mut self, effect: Effect, origin: Origin, outcome: Outcome, sink: &mut Sink) -> Option<u64> {
                match effect {
                    Effect::None => None,
                    Effect::Give(value) => outcome.output().and(Some(value)),
                    $(Effect::$area(effect) => self.$settle(effect, origin, outcome, sink),)*
                    Effect::Area(id, effect) => self.linked.get(id)?.settle(self, effect, origin, outcome, sink),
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
    ;
    Graph graphs::Effect => Graphs,
    Descriptor descriptors::Effect => Descriptors,
    Load models::loading::Effect => Models,
    Run models::runs::Effect => Models,
    Gear models::gears::Effect => Models,
    Collection profiling::collection::Effect => Profiling,
    Subscription profiling::subscription::Effect => Profiling,
    Marker profiling::markers::Effect => Profiling,
    Media media::Effect => Media,
}

/// The handler of one kind of call.
#[derive(Clone, Copy)]
pub(crate) struct Route(pub(super) fn(&mut Validator<'_>, &Call<'_>, &mut Check) -> Verdict);

impl Route {
    /// Inlined where the kind of call is known, it names one handler or one area, so that a program
    /// links only the checks that it uses.
    #[inline(always)]
    pub fn of(call: &Call<'_>) -> Self {
        match call {
            Call::Graph(_) => Self(|base, call, check| base.enter(AreaId::Graphs, check, call)),
            Call::Model(_) | Call::Wrapper(_) => {
                Self(|base, call, check| base.enter(AreaId::Models, check, call))
            }
            Call::Profiler(_) | Call::Marker(_) => {
                Self(|base, call, check| base.enter(AreaId::Profiling, check, call))
            }
            Call::Media(_) => Self(|base, call, check| base.enter(AreaId::Media, check, call)),
            _ => runtime::routes::of(call),
        }
    }

    /// The route of a graph call in code that every program contains, such as a release. It links
    /// nothing, so it serves only once another call has linked the graphs.
    pub const LINKED_GRAPHS: Self = Self(|validator, call, check| {
        validator.linked.get(AreaId::Graphs).ok_or(Stop::NoEffect)?.judge(validator, check, call)
    });
}
