//! `aclprofSetConfig`: which settings there are, and the values that each takes.

use aclguard_hal::table::known;

use super::INVALID;
use super::call::Counted;
use super::collection::forbidden_in_path;
use super::problems::profiling::Problem;
use super::records::{Mode, Profiler};
use crate::validator::prelude::*;

macro_rules! kinds {
    ($($name:ident)*) => {$(const $name: i64 = known(concat!("ACL_PROF_", stringify!($name)));)*};
}

kinds! {
    STORAGE_LIMIT SYS_HARDWARE_MEM_FREQ LLC_MODE SYS_IO_FREQ SYS_INTERCONNECTION_FREQ DVPP_FREQ HOST_SYS
    HOST_SYS_USAGE HOST_SYS_USAGE_FREQ LOW_POWER_FREQ SYS_MEM_SERVICEFLOW SYS_CPU_FREQ OPTYPE NTS_METRICS PATH
}

const MOST_BYTES: u64 = 256;
const LEAST_MEGABYTES: u64 = 200;

#[derive(Clone, Copy)]
enum Values {
    /// The value is a number from 1 to this.
    Hertz(u64),
    Megabytes,
    OneOf(&'static [&'static [u8]]),
    /// Any number of these, with commas between them.
    ListOf(&'static [&'static [u8]]),
    NotEmpty,
    Path,
    Any,
}

/// A number in no more digits than `most` has.
fn number(digits: &[u8], most: u64) -> Option<u64> {
    let is_number =
        digits.iter().all(u8::is_ascii_digit) && digits.len() <= most.ilog10() as usize + 1;
    let value = || digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'));
    is_number.then(value).filter(|&value| value <= most)
}

impl Values {
    fn include(self, text: &[u8]) -> bool {
        match self {
            Self::Hertz(most) => number(text, most) >= Some(1),
            Self::Megabytes => {
                let limit = text.strip_suffix(b"MB").and_then(|it| number(it, u32::MAX.into()));
                text.is_empty() || limit >= Some(LEAST_MEGABYTES)
            }
            Self::OneOf(words) => words.contains(&text),
            Self::ListOf(words) => {
                text.is_empty()
                    || text.split(|&byte| byte == b',').all(|word| words.contains(&word))
            }
            Self::NotEmpty => !text.is_empty(),
            Self::Path => forbidden_in_path(text).is_none(),
            Self::Any => true,
        }
    }
}

impl Profiler {
    /// What a setting needs of the chip, its values, and those in words.
    fn setting(
        &self,
        base: &Validator,
        kind: i64,
    ) -> Option<(Option<Counters>, Values, &'static str)> {
        const TO_50: (Values, &str) = (Values::Hertz(50), "a frequency from 1 to 50");
        const TO_100: (Values, &str) = (Values::Hertz(100), "a frequency from 1 to 100");
        const USAGE: &[&[u8]] = &[b"cpu", b"mem"];
        const HOST: &[&[u8]] = &[b"cpu", b"mem", b"disk", b"network", b"osrt", b"numa"];
        let is_initialized = matches!(self.mode, Mode::Ready { .. } | Mode::Collecting { .. });
        let (counters, (values, words)) = match kind {
            STORAGE_LIMIT => {
                (None, (Values::Megabytes, r#"a size from "200MB" to "4294967295MB""#))
            }
            SYS_HARDWARE_MEM_FREQ if base.settings.chip.is_none_or(|chip| chip.is_950()) => {
                (None, (Values::Hertz(10_000), "a frequency from 1 to 10000"))
            }
            SYS_HARDWARE_MEM_FREQ | DVPP_FREQ => (None, TO_100),
            LLC_MODE => (None, (Values::OneOf(&[b"read", b"write"]), r#""read" or "write""#)),
            SYS_IO_FREQ => (Some(Counters::Network), TO_100),
            SYS_INTERCONNECTION_FREQ => (Some(Counters::Interconnection), TO_50),
            HOST_SYS => {
                (None, (Values::ListOf(HOST), "a list of cpu, mem, disk, network, osrt and numa"))
            }
            HOST_SYS_USAGE => (None, (Values::ListOf(USAGE), r#""cpu", "mem" or "cpu,mem""#)),
            HOST_SYS_USAGE_FREQ => (None, TO_50),
            LOW_POWER_FREQ => (Some(Counters::LowPower), TO_100),
            SYS_MEM_SERVICEFLOW => (Some(Counters::Recent), (Values::NotEmpty, "a name")),
            SYS_CPU_FREQ | OPTYPE | NTS_METRICS => {
                (Some(Counters::OfOtherChips), (Values::Any, ""))
            }
            PATH if is_initialized => {
                (None, (Values::Path, "a path with no character that a shell reads"))
            }
            PATH => (None, (Values::Any, "")),
            _ => return None,
        };
        Some((counters, values, words))
    }

    pub(super) fn set_profiler_option(
        &self,
        cx: &mut AreaCx,
        kind: Option<i64>,
        value: Counted,
    ) -> Verdict {
        if let Some(kind) = kind {
            let problem = Problem::SettingUnknown { kind, code: INVALID };
            cx.check.require((STORAGE_LIMIT..=PATH).contains(&kind), problem)?;
        }
        if let Some(why) = value.fault(0..=MOST_BYTES) {
            return Err(cx.check.reject(Problem::SettingText { why }));
        }
        if let Some(kind) = kind {
            let code =
                if kind == NTS_METRICS { INVALID } else { AclCode::INVALID_PROFILING_CONFIG };
            let unknown = || cx.check.reject(Problem::SettingUnknown { kind, code });
            let (counters, values, expected) = self.setting(cx.base, kind).ok_or_else(unknown)?;
            if let Some((counters, chip)) = counters.zip(cx.base.settings.chip) {
                cx.check
                    .require(chip.counts(counters), Problem::SettingUnsupported { chip, code })?;
            }
            let is_valid = value.text.is_none_or(|text| values.include(text));
            cx.check.require(is_valid, Problem::SettingValue { expected })?;
        }
        if let Mode::Collecting { started, .. } = self.mode {
            cx.check.flag(Problem::SettingLate { started });
        }
        cx.check.proceed().map(|()| dispatch::Effect::None)
    }
}
