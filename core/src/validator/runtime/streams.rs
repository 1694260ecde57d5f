//! Creating, resolving, configuring and destroying streams.

use aclguard_hal::{FailureMode, StreamFlags};

use super::problems::streams::Problem;
use super::problems::{capture_conflicts, devices, lifecycle};
use super::records::{CallbackQueue, Server};
use crate::validator::area::Action;
use crate::validator::prelude::*;

pub(in crate::validator) enum Effect {
    Create(Id<Stream>),
    ForceDestroy { stream: Id<Stream>, raw: Option<u64> },
    GetDefault(Id<Stream>),
    Abort(Id<Stream>),
    StopOnFailure(Id<Stream>),
}

/// A stream argument whose handle has passed its check.
#[derive(Clone, Copy)]
pub(in crate::validator) enum Named {
    Default,
    Known(Id<Stream>),
    Unknown,
}

/// Where a task goes. `stream` is `None` if it is unknown.
#[derive(Clone, Copy)]
pub(in crate::validator) struct Placement {
    pub stream: Option<Id<Stream>>,
    pub device: Option<Id<Device>>,
}

impl Validator<'_> {
    pub(in crate::validator) fn stream_object(&self, stream: Id<Stream>) -> Object {
        self.order.lane_object(self.streams[stream].lane)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn name_stream(
        &self,
        check: &mut Check,
        handle: Handle,
    ) -> Step<Named> {
        match handle {
            Handle::Null => Ok(Named::Default),
            Handle::Raw(raw) if let Some(stream) = self.streams.find(raw) => {
                Ok(Named::Known(stream))
            }
            Handle::Raw(_) | Handle::Wild => {
                self.check_stray_handle(check, handle, ObjectKind::Stream).map(|()| Named::Unknown)
            }
        }
    }

    /// Resolves NULL to the current context's default stream.
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn stream_in(
        &self,
        check: &mut Check,
        named: Named,
        current: Current,
    ) -> Lookup<Stream> {
        match (named, current.context) {
            (Named::Known(stream), _) => Ok(Some(stream)),
            (Named::Default, Some(context)) => match self.contexts[context].default_stream {
                DefaultStream::Live(stream) => Ok(self.streams.get(stream).map(|_| stream)),
                DefaultStream::Destroyed(destroyed) => {
                    Err(check.reject(lifecycle::Problem::DefaultStreamGone { destroyed }))
                }
                DefaultStream::Absent => Ok(None),
            },
            (Named::Default, None) | (Named::Unknown, _) => Ok(None),
        }
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn check_owner(
        &self,
        check: &mut Check,
        stream: Id<Stream>,
        current: Current,
    ) -> Step {
        if current.excludes(self.streams[stream].context) {
            let stream = self.stream_object(stream);
            return Err(check.reject(Problem::WrongContext { stream, bound: current.since }));
        }
        Ok(())
    }

    /// The checks of every task: the stream's owner, then the context's health.
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn target_in(
        &self,
        check: &mut Check,
        named: Named,
        current: Current,
    ) -> Step<Placement> {
        let stream = self.stream_in(check, named, current)?;
        let device = stream.and_then(|stream| self.streams[stream].device).or(current.device);
        if let Some(stream) = stream {
            self.check_owner(check, stream, current)?;
        }
        self.check_health(check, current.context)?;
        Ok(Placement { stream, device })
    }

    #[inline]
    pub(in crate::validator) fn target(
        &mut self,
        check: &mut Check,
        named: Named,
    ) -> Step<Placement> {
        let current = self.current(check)?;
        self.target_in(check, named, current)
    }

    #[inline]
    pub(in crate::validator) fn lane_of(
        &mut self,
        stream: Option<Id<Stream>>,
        site: Site,
    ) -> Step<LaneId> {
        match stream {
            Some(stream) => Ok(self.streams[stream].lane),
            None => Ok(self.order.unknown_lane(site).ok_or(TableKind::Streams)?),
        }
    }

    /// The lane on which a task that began on `stream` is confirmed, if the stream still exists.
    #[inline]
    pub(in crate::validator) fn surviving_lane(
        &mut self,
        stream: Option<Id<Stream>>,
        site: Site,
    ) -> Option<LaneId> {
        match stream {
            Some(stream) => Some(self.streams.get(stream)?.lane),
            None => self.order.unknown_lane(site),
        }
    }

    fn stream_weight(&self, is_default: bool) -> u32 {
        let chip = self.settings.chip.filter(|_| is_default);
        chip.map_or(1, |chip| chip.limits().streams_per_context)
    }

    pub(super) fn check_stream_limit(
        &mut self,
        check: &mut Check,
        device: Option<Id<Device>>,
        is_default: bool,
    ) -> Step {
        let (Some(device), Some(chip)) = (device, self.settings.chip) else { return Ok(()) };
        let count = self.stream_weight(is_default);
        self.offer(check, Action::AddStreams { device, count })?;
        let (device, limit) = (&self.devices[device], chip.limits().streams);
        let problem = Problem::Limit { device: device.number, limit, chip };
        check.require(device.streams + self.stream_weight(is_default) <= limit, problem)
    }

    fn add_stream(
        &mut self,
        object: Object,
        context: Option<Id<Context>>,
        known_flags: Option<StreamFlags>,
    ) -> Step<Id<Stream>> {
        let flags = known_flags.unwrap_or_default();
        let device_only = flags.intersects(StreamFlags::DEVICE_USE_ONLY);
        let host_can_wait =
            !device_only && !flags.intersects(StreamFlags::PERSISTENT | StreamFlags::CPU_SCHEDULE);
        let skipped =
            device_only || (!host_can_wait && self.settings.chip.is_some_and(|chip| chip.is_950()));
        let cover = context.map_or(Cover::Any, |context| Cover::Context(context.index()));
        let cover = if skipped { Cover::Never } else { cover };
        let lane = self.streams.has_room().then(|| self.order.open_lane(object, cover));
        let lane = lane.flatten().ok_or(TableKind::Streams)?;
        let device = context.and_then(|context| self.contexts[context].device);
        let is_default = object.kind == ObjectKind::DefaultStream;
        if let Some(device) = device {
            self.devices[device].streams += self.stream_weight(is_default);
        }
        let (server, callbacks) = (Server::Nobody, CallbackQueue::default());
        let stream = Stream {
            lane,
            context,
            device,
            is_default,
            #[cfg(feature = "alloc")]
            flags: known_flags,
            host_can_wait,
            device_only,
            can_be_captured: !device_only && !flags.intersects(StreamFlags::CPU_SCHEDULE),
            is_bound: false,
            track: None,
            grouping: Grouping::None,
            stops_since: None,
            server,
            callbacks,
            leak_reported: false,
        };
        Ok(self.streams.insert(stream).ok_or(TableKind::Streams)?)
    }

    pub(super) fn add_default_stream(&mut self, context: Id<Context>, site: Site) -> Step {
        if let DefaultStream::Absent = self.contexts[context].default_stream {
            let object = Object { kind: ObjectKind::DefaultStream, created: site };
            let stream = self.add_stream(object, Some(context), Some(StreamFlags::default()))?;
            self.contexts[context].default_stream = DefaultStream::Live(stream);
        }
        Ok(())
    }

    /// Forgets a stream, and returns its lane for the caller to close.
    pub(super) fn remove_stream(&mut self, id: Id<Stream>) -> Option<LaneId> {
        self.streams.get(id)?;
        self.end_service(id);
        self.drop_callbacks(id, |_, _| true);
        let stream = self.streams.remove(id)?;
        if let Some(device) = stream.device {
            self.devices[device].streams -= self.stream_weight(stream.is_default);
        }
        Some(stream.lane)
    }

    pub(super) fn create_stream(&mut self, check: &mut Check, flags: Option<i64>) -> Verdict {
        let known_flags = flags.map(|flags| StreamFlags(flags as u32));
        let flags = known_flags.unwrap_or_default();
        if flags.intersects(StreamFlags::HUGE) {
            self.settings.require(check, Feature::HugeStreams)?;
        }
        let device_only = flags.intersects(StreamFlags::DEVICE_USE_ONLY);
        let others = StreamFlags::FAST_LAUNCH
            | StreamFlags::FAST_SYNC
            | StreamFlags::PERSISTENT
            | StreamFlags::HUGE
            | StreamFlags::CPU_SCHEDULE;
        check.require(!(device_only && flags.intersects(others)), Problem::FlagsExclusive {})?;
        let current = self.current(check)?;
        if device_only {
            self.settings.require(check, Feature::DeviceUseOnly)?;
        }
        self.check_stream_limit(check, current.device, false)?;
        check.proceed()?;
        let object = Object { kind: ObjectKind::Stream, created: check.site };
        Ok(Effect::Create(self.add_stream(object, current.context, known_flags)?).into())
    }

    pub(super) fn destroy_stream(
        &mut self,
        check: &mut Check,
        handle: Handle,
        force: bool,
    ) -> Verdict {
        let named = self.name_stream(check, handle)?;
        self.refuse_in_capture(check, named, |stream, since| {
            capture_conflicts::Problem::DestroyStream { stream, since }
        })?;
        let current = self.current(check)?;
        let Named::Known(stream) = named else {
            let scope = if force { Scope::Nothing } else { Scope::Everything };
            return self.begin_host_wait(check, scope, Some(FOREVER), None, Then::Nothing);
        };
        self.check_owner(check, stream, current)?;
        let Stream { lane, is_default, context, is_bound, .. } = self.streams[stream];
        let object = self.stream_object(stream);
        check.require(
            !is_bound,
            Problem::Bound { stream: object, verb: "destroyed", code: AclCode::RT_STREAM_MODEL },
        )?;
        if is_default {
            check.flag(Problem::DestroyDefault {});
        }
        if self.order.may_be_recording(lane) {
            // It may be in a capture that we cannot see, and survive, so its handle is now unknown.
            check.proceed()?;
            self.streams.clear_key(stream);
            self.streams[stream].leak_reported = true;
            return Err(Stop::NoEffect);
        }
        if !force {
            let then = Then::DestroyStream { stream, raw: None };
            return self.begin_host_wait(check, Scope::Lane(lane), Some(FOREVER), context, then);
        }
        if let Some(task) = self.order.unfinished(lane) {
            check.flag(Problem::ForcePending { stream: object, task });
        }
        check.proceed()?;
        let raw = self.destroyed.retire(&mut self.streams, stream, object, check.site);
        Ok(Effect::ForceDestroy { stream, raw }.into())
    }

    /// Completes a destruction, or undoes it if the driver refused. Returns the lane to close.
    pub(super) fn settle_destruction(
        &mut self,
        stream: Id<Stream>,
        raw: Option<u64>,
        site: Site,
        destroyed: bool,
    ) -> Option<LaneId> {
        if !destroyed {
            self.destroyed.revive(&mut self.streams, stream, raw);
            return None;
        }
        let Stream { is_default, context, .. } = *self.streams.get(stream)?;
        if let Some(context) = context.filter(|_| is_default) {
            self.contexts[context].default_stream = DefaultStream::Destroyed(site);
        }
        self.remove_stream(stream)
    }

    pub(super) fn get_default_stream(&mut self, check: &mut Check) -> Verdict {
        let current = self.current(check)?;
        let stream = self.stream_in(check, Named::Default, current)?;
        check.proceed()?;
        Ok(stream.map_or(dispatch::Effect::None, |stream| Effect::GetDefault(stream).into()))
    }

    /// The calls that turn NULL into the default stream before anything else answer a missing
    /// context as a bad argument.
    pub(in crate::validator) fn require_context_for_null(
        &mut self,
        check: &mut Check,
        named: Named,
    ) -> Step {
        if matches!(named, Named::Default) && self.find_current(check, true)?.is_err() {
            return Err(check.reject(devices::Problem::NoContextForDefaultStream {}));
        }
        Ok(())
    }

    pub(super) fn abort_stream(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        let named = self.name_stream(check, handle)?;
        self.require_context_for_null(check, named)?;
        let current = self.current(check)?;
        let stream = self.stream_in(check, named, current)?;
        stream.map_or(Ok(()), |stream| self.check_owner(check, stream, current))?;
        self.settings.require_unless_passed_on(check, Feature::StreamAbort)?;
        let Some(stream) = stream else { return self.assume_all_work_over(check) };
        if let Some((waiter, wait)) = self.order.waiter_on(self.streams[stream].lane) {
            check.flag(Problem::StrandsWaiter { stream: self.stream_object(stream), waiter, wait });
        }
        check.proceed()?;
        Ok(Effect::Abort(stream).into())
    }

    /// It ends the stream's work as an abort does.
    pub(in crate::validator) fn stop_stream(
        &mut self,
        check: &mut Check,
        handle: Handle,
    ) -> Verdict {
        let (parameter, code) = ("stream", AclCode::RT_PARAM_INVALID);
        check.require(
            handle != Handle::Null,
            lifecycle::Problem::NullArgument { parameter, code },
        )?;
        let named = self.name_stream(check, handle)?;
        let current = self.current(check)?;
        self.settings.require(check, Feature::Scheduler)?;
        let Named::Known(id) = named else { return self.assume_all_work_over(check) };
        self.check_owner(check, id, current)?;
        let (stream, code) = (self.stream_object(id), AclCode::RT_INTERNAL_ERROR);
        check.require(
            !self.streams[id].is_bound,
            Problem::Bound { stream, verb: "stopped", code },
        )?;
        check.proceed().map(|()| Effect::Abort(id).into())
    }

    /// Only the device itself may queue tasks on a stream that is for its use.
    #[cold]
    pub(in crate::validator) fn check_takes_tasks(
        &self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
    ) -> Step {
        let Some(stream) = stream.filter(|&id| self.streams[id].device_only) else { return Ok(()) };
        let is_refused = self.settings.chip_without(Feature::Scheduler).is_some();
        let problem = Problem::DeviceOnlyTask { stream: self.stream_object(stream), is_refused };
        check.require(!is_refused, problem).map(|()| check.flag(problem))
    }

    /// Drops all that the stream has been given.
    pub(super) fn drop_work(&mut self, stream: Id<Stream>) {
        self.order.end_work(self.streams[stream].lane);
        self.drop_callbacks(stream, |_, _| true);
        let queue = &mut self.streams[stream].callbacks;
        queue.entered = queue.launched;
    }

    pub(in crate::validator) fn set_failure_mode(
        &mut self,
        check: &mut Check,
        handle: Handle,
        mode: Option<i64>,
    ) -> Verdict {
        let named = self.name_stream(check, handle)?;
        if let Named::Default = named
            && let Some(chip) = self.settings.chip_without(Feature::DefaultStreamFailureMode)
        {
            return Err(check.reject(Problem::FailureModeNullStream { chip }));
        }
        self.require_context_for_null(check, named)?;
        if matches!(named, Named::Known(stream) if self.streams[stream].device_only) {
            return Err(check.reject(Problem::FailureModeDeviceOnly {}));
        }
        let current = self.current(check)?;
        let (Some(stream), Some(mode)) = (self.stream_in(check, named, current)?, mode) else {
            return Err(Stop::NoEffect);
        };
        match (self.streams[stream].stops_since, mode as u64 & FailureMode::Stop as u64 != 0) {
            (Some(_), true) | (None, false) => Err(Stop::NoEffect),
            (Some(stopped), false) => Err(check.reject(Problem::FailureModeRevert {
                stream: self.stream_object(stream),
                stopped,
            })),
            (None, true) => {
                self.check_owner(check, stream, current)?;
                check.proceed().map(|()| Effect::StopOnFailure(stream).into())
            }
        }
    }

    pub(in crate::validator) fn settle_stream(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let site = origin.site;
        match (effect, outcome.output()) {
            (Effect::Create(stream), raw @ Some(_)) => {
                self.destroyed.revive(&mut self.streams, stream, raw)
            }
            (Effect::Create(stream), None) => {
                let lane = self.remove_stream(stream)?;
                self.order.close_lane(lane);
            }
            (Effect::ForceDestroy { stream, raw }, output) => {
                let lane = self.settle_destruction(stream, raw, site, output.is_some())?;
                self.order.abandon_lane(lane);
                self.order.release_lanes(site, sink);
            }
            (Effect::GetDefault(stream), raw @ Some(_)) => {
                let known = self.streams.key(stream).filter(|_| self.makes_up_handles());
                self.destroyed.revive(&mut self.streams, stream, known.or(raw));
                return known;
            }
            (Effect::Abort(stream), Some(_)) => {
                self.streams.get(stream)?;
                self.drop_work(stream);
                self.order.release_lanes(site, sink);
            }
            (Effect::StopOnFailure(stream), Some(_)) => {
                let stream = self.streams.get_mut(stream)?;
                stream.stops_since = Some(site);
                let health = &mut self.contexts.get_mut(stream.context?)?.health;
                if let Health::Continues = health {
                    *health = Health::Stops { since: site };
                }
            }
            (Effect::GetDefault(_) | Effect::Abort(_) | Effect::StopOnFailure(_), None) => {}
        }
        None
    }

    /// If the stream is being captured, its name and the call that made it so.
    #[inline]
    pub(in crate::validator) fn captured_since(&self, named: Named) -> Option<(Object, Site)> {
        let Named::Known(stream) = named else { return None };
        let since = self.streams[stream].track?.since;
        Some((self.stream_object(stream), since))
    }

    /// Refuses the call if the stream is being captured.
    #[inline]
    pub(in crate::validator) fn refuse_in_capture<P: Into<AnyProblem>>(
        &self,
        check: &mut Check,
        named: Named,
        problem: impl FnOnce(Object, Site) -> P,
    ) -> Step {
        self.captured_since(named)
            .map_or(Ok(()), |(stream, since)| Err(check.reject(problem(stream, since))))
    }

    /// Whether the stream may be in a capture that we cannot see.
    pub(in crate::validator) fn may_be_captured_unseen(&self, stream: Option<Id<Stream>>) -> bool {
        stream.is_none_or(|stream| self.order.may_be_recording(self.streams[stream].lane))
    }
}
