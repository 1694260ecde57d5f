//! How the machines that most programs do without join the others. They are reached through
//! pointers that their own calls set, so a program that makes none of those calls links none of them.

use super::call::Call;
use super::media::video::News;
use super::runtime::records::{Context, Device};
use super::{Check, Origin, Outcome, Validator, descriptors, dispatch, media, models, profiling};
use crate::finding::{Sink, Site};
use crate::storage::Id;

/// What has come to its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ended {
    Context(Id<Context>),
    Device(Id<Device>),
    Runtime,
}

type AfterCheck = fn(&mut Validator<'_>, &Call<'_>, &mut Check);
type Teardown = fn(&mut Validator<'_>, Ended, Site, &mut Sink<'_>);
type Settle = fn(&mut Validator<'_>, Pending, Origin, Outcome, &mut Sink<'_>) -> Option<u64>;

#[derive(Default)]
pub(super) struct Hooks {
    /// Sees every call but a routine one, once its own machine has judged it.
    pub after_check: Option<AfterCheck>,
    pub models: Option<Teardown>,
    pub descriptors: Option<Teardown>,
    pub profiler: Option<Teardown>,
    pub video: Option<fn(&mut Validator<'_>, &mut Check, News) -> bool>,
}

pub(super) struct Effect {
    pending: Pending,
    settle: Settle,
}

macro_rules! pending {
    ($($area:ident $effect:ty => $settle:ident,)*) => {
        enum Pending {
            $($area($effect),)*
        }

        $(impl From<$effect> for dispatch::Effect {
            fn from(effect: $effect) -> Self {
                let settle: Settle = |validator, pending, origin, outcome, sink| match pending {
                    Pending::$area(effect) => validator.$settle(effect, origin, outcome, sink),
                    _ => None,
                };
                Effect { pending: Pending::$area(effect), settle }.into()
            }
        })*
    };
}

pending! {
    Descriptor descriptors::Effect => settle_descriptor,
    Load models::loading::Effect => settle_load,
    Run models::runs::Effect => settle_run,
    Gear models::gears::Effect => settle_gear,
    Collection profiling::collection::Effect => settle_collection,
    Subscription profiling::subscription::Effect => settle_subscription,
    Marker profiling::markers::Effect => settle_marker,
    Media media::Effect => settle_media,
}

impl Validator<'_> {
    pub(super) fn settle_hooked(
        &mut self,
        Effect { pending, settle }: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink<'_>,
    ) -> Option<u64> {
        settle(self, pending, origin, outcome, sink)
    }

    /// Returns whether it is about a video channel's callback.
    pub(super) fn tell_video(&mut self, check: &mut Check, news: News) -> bool {
        self.hooks.video.is_some_and(|video| video(self, check, news))
    }

    pub(super) fn announce_end(&mut self, ended: Ended, site: Site, sink: &mut Sink<'_>) {
        let Hooks { models, descriptors, profiler, .. } = self.hooks;
        for teardown in [models, descriptors, profiler].into_iter().flatten() {
            teardown(self, ended, site, sink);
        }
    }
}
