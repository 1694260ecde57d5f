//! Collection: `aclprofInit`, `aclprofStart`, `aclprofStop` and `aclprofFinalize`.

use super::Api;
use super::call::Counted;
use super::configs::{DEFAULT_FLAGS, MSPROFTX, check_chip_collects};
use super::problems::profiling::Problem;
use super::records::{Latch, Markers, Mode, Profiler, Selection, differ};
use crate::validator::descriptors::Contents;
use crate::validator::prelude::*;

const MOST_PATH_BYTES: u64 = 4095;

pub(in crate::validator) enum Effect {
    Init,
    Start(Selection),
    Stop { clears_latch: bool },
    Finalize,
}

/// The first character that the profiler does not allow in a path.
pub(super) fn forbidden_in_path(path: &[u8]) -> Option<u8> {
    path.iter().copied().find(|byte| b"\n\x0C\r\x08\t\x0B\x7F\"'\\%><|&$;`".contains(byte))
}

impl Profiler {
    pub(super) fn init_profiler(&self, cx: &mut AreaCx, path: Counted) -> Verdict {
        if let Some(why) = path.fault(1..=MOST_PATH_BYTES) {
            return Err(cx.check.reject(Problem::InitPath { why }));
        }
        self.require_mode(cx.base, cx.check, Api::Collection)?;
        if let Mode::Ready { since } | Mode::Collecting { since, .. } = self.mode {
            return Err(cx.check.reject(Problem::InitTwice { since }));
        }
        if let Some(byte) = path.text.and_then(forbidden_in_path) {
            return Err(cx.check.reject(Problem::PathCharacter { byte }));
        }
        if cx.base.lifecycle.initialized().is_none() {
            cx.check.flag(Problem::InitBeforeRuntime {});
        }
        // Later sessions are a documented use, and models stay loaded between them.
        if let Some(model) = cx.base.models.loaded().next()
            && !self.was_initialized
        {
            cx.check.flag(Problem::InitAfterLoad { model: model.object });
        }
        cx.check.proceed_even_if_failed().map(|()| Effect::Init.into())
    }

    pub(super) fn start_collection(&mut self, cx: &mut AreaCx, config: Handle) -> Verdict {
        let is_default = config == Handle::Null;
        let selection = if is_default {
            default_selection(cx.base, cx.check)?
        } else {
            selection_of(cx.base, cx.check, config)
        };
        selection.check_flags_exist(cx.check)?;
        self.require_mode(cx.base, cx.check, Api::Collection)?;
        match self.mode {
            Mode::Collecting { started, running, .. } => {
                let running = running.unwrap_or_default();
                // Any other configuration lists the host, and so meets the collection there.
                let shared = running.devices.zip(selection.devices).map(|(it, new)| it & new);
                let meets = !is_default || shared.is_some_and(|devices| devices != 0);
                let is_same = !(meets && differ(running.flags, selection.flags));
                let code = Some(AclCode::INVALID_PROFILING_CONFIG);
                cx.check.require(is_same, Problem::StartTwice { started, code })?;
                cx.check.flag(Problem::StartTwice { started, code: None });
                return Err(Stop::NoEffect);
            }
            Mode::Off => cx.check.flag(Problem::StartWithoutInit {}),
            Mode::Ready { .. } | Mode::Subscribed { .. } | Mode::Unknown => {}
        }
        if selection.flags == Some(0) {
            cx.check.flag(Problem::NoFlags {});
        }
        match self.latch {
            Latch::ByFailedStart(failed) => cx.check.flag(Problem::RetryAfterFailure { failed }),
            Latch::ByCollection => {}
            Latch::Clear => {
                check_chip_collects(cx.base, cx.check, selection).inspect_err(|_| {
                    if !cx.check.refuses() {
                        self.fail_start(cx.check.site);
                    }
                })?
            }
        }
        cx.check.proceed_even_if_failed().map(|()| Effect::Start(selection).into())
    }

    /// A start initializes the profiler and sets the latch before it looks at the chip or the path.
    fn fail_start(&mut self, site: Site) {
        if let Mode::Off = self.mode {
            (self.mode, self.was_initialized) = (Mode::Ready { since: site }, true);
        }
        self.latch = Latch::ByFailedStart(site);
    }

    pub(super) fn stop_collection(&self, cx: &mut AreaCx, config: Handle) -> Verdict {
        let selection = selection_of(cx.base, cx.check, config);
        if let (Mode::Off, None) = (self.mode, self.configured_profiler(cx.base)) {
            cx.check.flag(Problem::StopUnpaired {});
            return Err(Stop::NoEffect);
        }
        selection.check_flags_exist(cx.check)?;
        self.require_mode(cx.base, cx.check, Api::Collection)?;
        // With no configuration and nothing running, it returns before it gets to the latch.
        let mut clears_latch = config != Handle::Null;
        match (self.mode, self.latch) {
            (Mode::Collecting { started, running: Some(running), .. }, _) => {
                let is_same = !differ(running.flags, selection.flags);
                cx.check.require(is_same, Problem::StopMismatch { started })?;
                if differ(running.devices, selection.devices) {
                    cx.check.flag(Problem::StopOther { what: "devices", started });
                } else if differ(running.metric, selection.metric) {
                    cx.check.flag(Problem::StopOther { what: "metric", started });
                }
                clears_latch = true;
            }
            (Mode::Ready { .. }, Latch::Clear) => cx.check.flag(Problem::StopUnpaired {}),
            _ => {}
        }
        cx.check.proceed().map(|()| Effect::Stop { clears_latch }.into())
    }

    pub(super) fn finalize_profiler(&self, cx: &mut AreaCx) -> Verdict {
        self.require_mode(cx.base, cx.check, Api::Collection)?;
        match self.mode {
            Mode::Off => cx.check.flag(Problem::FinalizeUnpaired {}),
            Mode::Collecting { started, .. } => {
                cx.check.flag(Problem::FinalizeCollecting { started })
            }
            Mode::Ready { .. } | Mode::Subscribed { .. } | Mode::Unknown => {}
        }
        cx.check.proceed().map(|()| Effect::Finalize.into())
    }

    pub(super) fn settle_collection(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        Origin { site, .. }: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let since = match self.mode {
            Mode::Ready { since } | Mode::Collecting { since, .. } => since,
            Mode::Off | Mode::Subscribed { .. } | Mode::Unknown => site,
        };
        match (effect, outcome) {
            (Effect::Init, Outcome::Succeeded(_)) => {
                (self.mode, self.was_initialized) = (Mode::Ready { since: site }, true);
            }
            (Effect::Start(selection), Outcome::Succeeded(_)) => {
                let running = matches!(self.latch, Latch::Clear).then_some(selection);
                self.mode = Mode::Collecting { since, started: site, running };
                (self.latch, self.was_initialized) = (Latch::ByCollection, true);
                if running.is_some() {
                    self.enable_markers(base, selection.has(MSPROFTX));
                }
            }
            (Effect::Stop { clears_latch }, Outcome::Succeeded(_)) => {
                if let Mode::Collecting { .. } = self.mode {
                    self.mode = Mode::Ready { since };
                }
                if clears_latch {
                    self.latch = Latch::Clear;
                }
                if let Markers::On = self.markers {
                    self.markers = Markers::Stopped(site);
                }
            }
            (Effect::Finalize, Outcome::Succeeded(_)) => self.turn_off(),
            // Only the result tells of the environment and of the file system.
            (Effect::Init, Outcome::Failed(AclCode::FEATURE_UNSUPPORTED)) => {
                sink(Finding::new(Problem::DynamicMode {}, site));
            }
            (Effect::Start(_), Outcome::Failed(AclCode::INVALID_FILE)) => {
                sink(Finding::new(Problem::PathUnwritable {}, site));
                self.fail_start(site);
            }
            (Effect::Start(_), Outcome::Failed(AclCode::PROFILING_FAILURE)) => {
                self.fail_start(site)
            }
            _ => {}
        }
        None
    }
}

fn selection_of(base: &Validator, check: &mut Check, config: Handle) -> Selection {
    match base.contents_of(base.name_descriptor(check, config, ObjectKind::ProfilerConfig)) {
        Contents::Collection(selection) => selection,
        _ => Selection::default(),
    }
}

/// What a start with no configuration collects, on the devices that are open.
fn default_selection(base: &Validator, check: &mut Check) -> Step<Selection> {
    let open = base.devices.values().filter(|device| {
        matches!(device.state, DeviceState::Set { .. }) || device.explicit_contexts > 0
    });
    let mask = open.fold(0, |mask, device| mask | 1 << (device.number as u32 % u64::BITS));
    let devices = Some(mask).filter(|_| !base.device_counts_unknown);
    check.require(devices != Some(0), Problem::NoOpenDevice {})?;
    Ok(Selection { flags: Some(DEFAULT_FLAGS), metric: None, devices })
}
