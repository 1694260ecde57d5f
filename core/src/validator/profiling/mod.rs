//! The profiler: collection into files, subscription through a pipe, and markers. A process is in
//! one mode at a time, so the first two exclude each other.

pub(crate) mod call;
pub(super) mod collection;
mod configs;
mod decode;
#[cfg(feature = "_timeline")]
mod inspect;
pub(super) mod markers;
mod op_records;
pub(crate) mod records;
mod settings;
pub(super) mod subscription;

pub(crate) mod problems {
    pub mod markers;
    pub mod profiling;
}

use aclguard_hal::AclCode;

use self::call::ProfilerCall;
use self::problems::profiling::Problem;
use self::records::{Markers, Mode, Profiler};
use super::area::{Area, Ended};
use super::call::Call;
use super::dispatch::AreaEffect;
use super::{Check, Origin, Outcome, Step, Stop, Validator, Verdict};
use crate::config::ProfilerSwitch;
use crate::finding::{ObjectKind, Sink, Site};

/// The two families of calls.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Api {
    Collection,
    Subscription,
}

impl Profiler {
    /// After a call whose effect on the mode we cannot tell.
    pub(super) fn lose_sight(&mut self) {
        self.mode = Mode::Unknown;
    }

    fn turn_off(&mut self) {
        (self.mode, self.markers) = (Mode::Off, Markers::Off);
    }
}

pub(super) struct ProfilingArea;

impl Area for ProfilingArea {
    fn judge(&self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        match call {
            Call::Profiler(call) => base.profiler_call(check, call),
            Call::Marker(call) => base.marker_call(check, call),
            _ => Err(Stop::NoEffect),
        }
    }

    fn settle(
        &self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        match effect {
            AreaEffect::Collection(effect) => base.settle_collection(effect, origin, outcome, sink),
            AreaEffect::Subscription(effect) => base.settle_subscription(effect, origin, outcome),
            AreaEffect::Marker(effect) => base.settle_marker(effect, outcome),
            _ => None,
        }
    }

    fn on_end(&self, base: &mut Validator, ended: Ended, _: Site, _: &mut Sink) {
        // `aclFinalize` leaves a subscription alone.
        if ended == Ended::Runtime && !matches!(base.profiler.mode, Mode::Subscribed { .. }) {
            base.profiler.turn_off();
        }
    }
}

impl Validator<'_> {
    fn profiler_call(&mut self, check: &mut Check, call: &ProfilerCall<'_>) -> Verdict {
        match *call {
            ProfilerCall::Init(path) => self.init_profiler(check, path),
            ProfilerCall::Finalize => self.finalize_profiler(check),
            ProfilerCall::Start(config) => self.start_collection(check, config),
            ProfilerCall::Stop(config) => self.stop_collection(check, config),
            ProfilerCall::SetConfig { kind, value } => self.set_profiler_option(check, kind, value),
            ProfilerCall::CreateConfig(ref config) => self.create_profiler_config(check, config),
            ProfilerCall::CreateSubscribeConfig { switch, metric, fd } => {
                self.create_subscribe_config(check, switch, metric, fd)
            }
            ProfilerCall::DestroyConfig(config) => {
                self.destroy_config(check, config, ObjectKind::ProfilerConfig)
            }
            ProfilerCall::DestroySubscribeConfig(config) => {
                self.destroy_config(check, config, ObjectKind::SubscribeConfig)
            }
            ProfilerCall::Subscribe { model, config, descriptor } => {
                self.subscribe_model(check, model, config, descriptor)
            }
            ProfilerCall::Unsubscribe(model) => self.unsubscribe_model(check, model),
            ProfilerCall::GetRecordSize { has_output } => {
                op_records::record_size(check, has_output)
            }
            ProfilerCall::ReadRecords(ref read) => self.read_records(check, read),
        }
    }

    /// The `aclInit` whose configuration runs the profiler, if it does.
    fn configured_profiler(&self) -> Option<Site> {
        let is_on = matches!(self.lifecycle.profiler, ProfilerSwitch::On { .. });
        self.lifecycle.initialized().filter(|_| is_on && matches!(self.profiler.mode, Mode::Off))
    }

    /// Refuses a call that does not belong to the mode that the process is in.
    fn require_mode(&self, check: &mut Check, api: Api) -> Step<()> {
        if let Some(configured) = self.configured_profiler() {
            return Err(check.reject(Problem::ConfigMode { configured }));
        }
        match (self.profiler.mode, api) {
            (Mode::Subscribed { since, .. }, Api::Collection) => {
                Err(check.reject(Problem::WhileSubscribed { since }))
            }
            (Mode::Ready { since } | Mode::Collecting { since, .. }, Api::Subscription) => {
                Err(check.reject(Problem::WhileInitialized { since }))
            }
            _ => Ok(()),
        }
    }
}

const INVALID: AclCode = AclCode::INVALID_PARAM;
