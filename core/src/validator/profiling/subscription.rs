//! Subscribing to a model's operators, and the pipe that their records go to.

use super::Api;
use super::call::CLOSES_PIPE;
use super::configs::NO_METRIC;
use super::problems::profiling::Problem;
use super::records::{Mode, Profiler, Request, Subscription, differ};
use crate::validator::descriptors::Contents;
use crate::validator::descriptors::properties::Properties;
use crate::validator::models::NoModel;
use crate::validator::models::records::{Facts, Model};
use crate::validator::prelude::*;

/// How many 80-byte records a Linux pipe of the default 64 KiB holds.
const PIPE_RECORDS: u64 = 819;

pub(in crate::validator) enum Effect {
    Subscribe { model: Option<Id<Model>>, subscription: Subscription, request: Request },
    Unsubscribe(Option<Id<Model>>),
}

impl Profiler {
    /// A run of `model` has been accepted.
    pub fn count_records(&mut self, properties: &mut Properties, model: Option<&mut Model>) {
        self.forget_fetched(properties);
        if let Some(Model { subscription: Some(Subscription { unread, .. }), facts, .. }) = model {
            *unread = unread.saturating_add(Facts(properties, *facts).operators());
        }
    }

    /// The program's buffer may hold other records from now on.
    pub(super) fn forget_fetched(&mut self, properties: &mut Properties) {
        properties.clear(core::mem::take(&mut self.fetched));
    }

    pub(super) fn subscribe_model(
        &self,
        cx: &mut AreaCx,
        id: Option<u32>,
        config: Handle,
        descriptor: Option<i64>,
    ) -> Verdict {
        let model = name_subscribed(cx.base, cx.check, id)?;
        cx.check.require(config != Handle::Null, Problem::SubscribeNull {})?;
        let config = cx.base.name_descriptor(cx.check, config, ObjectKind::SubscribeConfig);
        let (request, fd) = match cx.base.contents_of(config) {
            Contents::Subscription { request, fd } => (request, fd),
            _ => (Request::default(), Pointer::Unknown),
        };
        self.require_mode(cx.base, cx.check, Api::Subscription)?;
        let is_empty = request.times == Some(false) && request.metric == Some(NO_METRIC);
        cx.check.require(!is_empty, Problem::RequestEmpty {})?;
        if let Mode::Subscribed { since, request: shared, .. } = self.mode {
            if let Some(model) = cx.base.models.get(model)
                && let Some(Subscription { since, .. }) = model.subscription
            {
                let problem = Problem::SubscribeAgain { model: model.object, since };
                return Err(cx.check.reject(problem));
            }
            let differs =
                differ(shared.times, request.times) || differ(shared.metric, request.metric);
            cx.check.require(!differs, Problem::RequestDiffers { since })?;
        }
        if let Some(descriptor @ ..0) = descriptor {
            cx.check.flag(Problem::PipeClosed { descriptor, closed: self.closed_pipe });
        }
        let holder = match cx.base.place(fd) {
            Place::Live { buffer, .. } => Some(buffer),
            Place::Freed(DestroyedHandle { object, destroyed }) => {
                cx.check.flag(Problem::FdStale { holder: object, freed: destroyed });
                None
            }
            Place::Local | Place::Unknown => None,
        };
        let subscription = Subscription { since: cx.check.site, descriptor, holder, unread: 0 };
        cx.check.proceed().map(|()| Effect::Subscribe { model, subscription, request }.into())
    }

    pub(super) fn unsubscribe_model(&self, cx: &mut AreaCx, id: Option<u32>) -> Verdict {
        let id = name_subscribed(cx.base, cx.check, id)?;
        self.require_mode(cx.base, cx.check, Api::Subscription)?;
        let model = cx.base.models.get(id);
        match (self.mode, model.map(|model| (model.object, model.subscription))) {
            (Mode::Unknown, _) | (Mode::Subscribed { .. }, None) => {}
            (_, None) => return Err(cx.check.reject(Problem::NothingSubscribed {})),
            (_, Some((model, None))) => {
                return Err(cx.check.reject(Problem::NotSubscribed { model }));
            }
            // A caller whose calls can be refused reads the pipe itself, out of our sight.
            (_, Some((model, Some(Subscription { since, unread, .. })))) => {
                if unread > PIPE_RECORDS && !cx.check.refuses() {
                    cx.check.flag(Problem::PipeFull { model, records: unread, since });
                }
            }
        }
        cx.check.proceed().map(|()| Effect::Unsubscribe(id).into())
    }

    pub(super) fn settle_subscription(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        Origin { site, .. }: Origin,
        outcome: Outcome,
    ) -> Option<u64> {
        outcome.output()?;
        let (Effect::Subscribe { model, .. } | Effect::Unsubscribe(model)) = effect;
        let Some(model) = base.models.get_mut(model) else {
            self.lose_sight();
            if let Effect::Unsubscribe(_) = effect {
                base.models.loaded_mut().for_each(|model| model.subscription = None);
            }
            return None;
        };
        let mode = &mut self.mode;
        if let Effect::Subscribe { subscription, request, .. } = effect {
            model.subscription = Some(subscription);
            match mode {
                Mode::Subscribed { models, .. } => *models += 1,
                Mode::Unknown => {}
                _ => *mode = Mode::Subscribed { since: site, models: 1, request },
            }
            return None;
        }
        let descriptor = model.subscription.take()?.descriptor;
        match mode {
            Mode::Subscribed { models: 1, .. } => *mode = Mode::Off,
            Mode::Subscribed { models, .. } => *models -= 1,
            // Another model that we have lost sight of may use the pipe.
            _ => return None,
        }
        let mut others = base.models.loaded().filter_map(|model| model.subscription);
        others.all(|other| differ(other.descriptor, descriptor)).then(|| {
            self.closed_pipe = Some(site);
            CLOSES_PIPE
        })
    }
}

fn name_subscribed(base: &Validator, check: &mut Check, id: Option<u32>) -> Lookup<Model> {
    base.models.find_model(base, id).map_err(|NoModel { id, unloaded, .. }| {
        check.reject(Problem::UnknownModel { id, unloaded })
    })
}
