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

use self::call::ProfilerCall;
use self::problems::profiling::Problem;
use self::records::{Markers, Mode, Profiler};
use super::area::Area;
use crate::config::ProfilerSwitch;
use crate::validator::prelude::*;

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

impl Area for Profiler {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let cx = &mut AreaCx { base, check };
        match call {
            Call::Profiler(call) => self.profiler_call(cx, call),
            Call::Marker(call) => self.marker_call(cx, call),
            _ => Err(Stop::NoEffect),
        }
    }

    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        use AreaEffect::*;
        match effect {
            Collection(effect) => self.settle_collection(base, effect, origin, outcome, sink),
            Subscription(effect) => self.settle_subscription(base, effect, origin, outcome),
            Marker(effect) => self.settle_marker(base, effect, outcome),
            _ => None,
        }
    }

    fn on_end(&mut self, _: &mut Validator, ended: Ended, _: Site, _: &mut Sink) {
        // `aclFinalize` leaves a subscription alone.
        if ended == Ended::Runtime && !matches!(self.mode, Mode::Subscribed { .. }) {
            self.turn_off();
        }
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.sites().into_iter().flatten().for_each(visit);
    }

    #[cfg(feature = "_timeline")]
    fn describe(&mut self, _: &mut Validator, report: &mut super::inspect::Report) {
        report.sections.push(self.describe_profiler(report.words));
    }
}

impl Profiler {
    fn profiler_call(&mut self, cx: &mut AreaCx, call: &ProfilerCall) -> Verdict {
        use ProfilerCall::*;
        match *call {
            Init(path) => self.init_profiler(cx, path),
            Finalize => self.finalize_profiler(cx),
            Start(config) => self.start_collection(cx, config),
            Stop(config) => self.stop_collection(cx, config),
            SetConfig { kind, value } => self.set_profiler_option(cx, kind, value),
            CreateConfig(ref config) => configs::create_profiler_config(cx, config),
            CreateSubscribeConfig { switch, metric, fd } => {
                configs::create_subscribe_config(cx, switch, metric, fd)
            }
            DestroyConfig(config) => {
                configs::destroy_config(cx, config, ObjectKind::ProfilerConfig)
            }
            DestroySubscribeConfig(config) => {
                configs::destroy_config(cx, config, ObjectKind::SubscribeConfig)
            }
            Subscribe { model, config, descriptor } => {
                self.subscribe_model(cx, model, config, descriptor)
            }
            Unsubscribe(model) => self.unsubscribe_model(cx, model),
            GetRecordSize { has_output } => op_records::record_size(cx.check, has_output),
            ReadRecords(ref read) => self.read_records(cx, read),
        }
    }

    /// The `aclInit` whose configuration runs the profiler, if it does.
    fn configured_profiler(&self, base: &Validator) -> Option<Site> {
        let is_on = matches!(base.lifecycle.profiler, ProfilerSwitch::On { .. });
        base.lifecycle.initialized().filter(|_| is_on && matches!(self.mode, Mode::Off))
    }

    /// Refuses a call that does not belong to the mode that the process is in.
    fn require_mode(&self, base: &Validator, check: &mut Check, api: Api) -> Step {
        if let Some(configured) = self.configured_profiler(base) {
            return Err(check.reject(Problem::ConfigMode { configured }));
        }
        match (self.mode, api) {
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
