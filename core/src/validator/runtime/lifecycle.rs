//! `aclInit` and `aclFinalize`.

use super::problems::lifecycle::Problem;
use crate::config::{ConfigFile, Contents, MOST_CONFIG_BYTES, ProfilerSwitch};
use crate::validator::Settings;
use crate::validator::prelude::*;

const MOST_CONFIG_DEPTH: u32 = 10;

#[derive(Default)]
pub(in crate::validator) struct Lifecycle {
    state: State,
    /// The first configuration binds the process. Its hash is `None` if we could not read it.
    first_config: Option<(Option<u64>, Site)>,
    pub default_device: DefaultDevice,
    pub profiler: ProfilerSwitch,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    /// `aclInit` has not been called.
    Fresh,
    /// `count` is how many references `aclInit` has taken.
    Live { count: u64, since: Site },
    /// The last reference is gone.
    Finalized { at: Site },
}

/// The device that the configuration sets for a thread with no context.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::validator) enum DefaultDevice {
    #[default]
    None,
    Is(i64),
    Unknown,
}

pub(in crate::validator) enum Effect {
    Init { hash: Option<u64>, default_device: DefaultDevice, profiler: ProfilerSwitch },
    InitAgain,
    Finalize,
    Release,
}

impl Settings {
    /// The chip, if it is known to lack `feature`.
    pub(in crate::validator) fn chip_without(&self, feature: Feature) -> Option<crate::Chip> {
        self.chip.filter(|chip| !chip.has(feature))
    }

    /// As [`require`](Self::require), where the 310B's host code passes the call on to its driver.
    pub(super) fn require_unless_passed_on(&self, check: &mut Check, feature: Feature) -> Step {
        match self.chip_without(feature) {
            Some(chip) if chip.has(Feature::Scheduler) => {
                check.flag(Problem::Unlisted { feature, chip });
                Ok(())
            }
            _ => self.require(check, feature),
        }
    }

    pub(in crate::validator) fn require(&self, check: &mut Check, feature: Feature) -> Step {
        self.chip_without(feature)
            .map_or(Ok(()), |chip| Err(check.reject(Problem::Unsupported { feature, chip })))
    }
}

impl Lifecycle {
    /// The call since which the runtime is live, if it is.
    pub fn initialized(&self) -> Option<Site> {
        if let State::Live { since, .. } = self.state { Some(since) } else { None }
    }

    pub fn finalized(&self) -> Option<Site> {
        if let State::Finalized { at } = self.state { Some(at) } else { None }
    }

    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        if let State::Live { since: site, .. } | State::Finalized { at: site } = self.state {
            visit(site);
        }
        self.first_config.into_iter().for_each(|(_, site)| visit(site));
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn check_initialized(&self, call: &Call<'_>, check: &mut Check) {
        match self.state {
            State::Fresh if call.uses_device() => check.flag(Problem::InitMissing {}),
            State::Finalized { at } if call.uses_device() => {
                check.flag(Problem::AfterFinalize { finalized: at })
            }
            State::Live { .. } | State::Fresh | State::Finalized { .. } => {}
        }
    }

    pub(super) fn init(&self, check: &mut Check, config: ConfigFile) -> Verdict {
        if let State::Live { since, .. } = self.state {
            check.flag(Problem::InitRepeat { first: since });
            return Ok(Effect::InitAgain.into());
        }
        let contents = match config {
            ConfigFile::None => Contents::default(),
            ConfigFile::Unknown => {
                let (default_device, profiler) = (DefaultDevice::Unknown, ProfilerSwitch::Unknown);
                return Ok(Effect::Init { hash: None, default_device, profiler }.into());
            }
            ConfigFile::Missing => {
                return Err(check.reject(Problem::ConfigFile { why: "does not exist" }));
            }
            ConfigFile::NotRegular => {
                return Err(check.reject(Problem::ConfigFile { why: "is not a regular file" }));
            }
            ConfigFile::Read(contents) => contents,
        };
        if let Some((Some(hash), first)) = self.first_config {
            check.require(hash == contents.hash, Problem::ConfigChanged { first })?;
        }
        let problem = Problem::ConfigFile { why: "is larger than 10 MiB" };
        check.require(contents.bytes <= MOST_CONFIG_BYTES, problem)?;
        check.require(
            contents.depth <= MOST_CONFIG_DEPTH,
            Problem::ConfigTooDeep { depth: contents.depth },
        )?;
        if let Some((line, column)) = contents.syntax_error {
            return Err(check.reject(Problem::ConfigNotJson { line, column }));
        }
        let bad_mode = Problem::ConfigValue {
            key: "err_msg_mode",
            expected: r#"the string "0" or "1""#,
            code: AclCode::INVALID_PARAM,
        };
        check.require(!contents.bad_message_mode, bad_mode)?;
        let bad_device = Problem::ConfigValue {
            key: "default_device",
            expected: "a device id in a string",
            code: AclCode::FAILURE,
        };
        check.require(!contents.bad_default_device, bad_device)?;
        let default_device = contents.default_device.map_or(DefaultDevice::None, DefaultDevice::Is);
        let (hash, profiler) = (Some(contents.hash), contents.profiler);
        Ok(Effect::Init { hash, default_device, profiler }.into())
    }

    pub(super) fn finalize(&self, check: &mut Check) -> Verdict {
        match self.state {
            State::Finalized { at } => {
                return Err(check.reject(Problem::FinalizeRepeat { finalized: at }));
            }
            State::Fresh => check.flag(Problem::FinalizeWithoutInit {}),
            State::Live { .. } => {}
        }
        check.proceed()?;
        Ok(Effect::Finalize.into())
    }

    pub(super) fn finalize_reference(&self, check: &mut Check) -> Verdict {
        match self.state {
            State::Fresh => Err(check.reject(Problem::ReferenceUnderflow { finalized: None })),
            State::Finalized { at } => {
                Err(check.reject(Problem::ReferenceUnderflow { finalized: Some(at) }))
            }
            State::Live { .. } => check.proceed().map(|()| Effect::Release.into()),
        }
    }

    /// Returns whether the call has finalized the runtime.
    pub(super) fn settle(&mut self, effect: Effect, site: Site, outcome: Outcome) -> bool {
        let succeeded = outcome.output().is_some();
        // A repeated init fails, and takes a reference all the same.
        let counted = succeeded || outcome == Outcome::Failed(AclCode::REPEAT_INITIALIZE);
        match (effect, self.state) {
            (Effect::Init { .. } | Effect::InitAgain, State::Live { count, since }) if counted => {
                self.state = State::Live { count: count + 1, since };
            }
            (
                Effect::Init { hash, default_device, profiler },
                State::Fresh | State::Finalized { .. },
            ) if succeeded => {
                self.state = State::Live { count: 1, since: site };
                self.first_config.get_or_insert((hash, site));
                self.default_device = default_device;
                self.profiler = profiler;
            }
            // Somebody out of sight was first, with a configuration of their own.
            (Effect::Init { .. } | Effect::InitAgain, State::Fresh | State::Finalized { .. })
                if counted =>
            {
                self.state = State::Live { count: 2, since: site };
                self.default_device = DefaultDevice::Unknown;
                self.profiler = ProfilerSwitch::Unknown;
            }
            (Effect::Release, State::Live { count: count @ 2.., since }) if succeeded => {
                self.state = State::Live { count: count - 1, since };
            }
            (Effect::Finalize | Effect::Release, _) if succeeded => {
                self.state = State::Finalized { at: site };
                self.default_device = DefaultDevice::None;
                self.profiler = ProfilerSwitch::Off;
                return true;
            }
            _ => {}
        }
        false
    }
}
