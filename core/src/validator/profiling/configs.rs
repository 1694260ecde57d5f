//! The configurations of both kinds of profiling, and the flags and metrics in them.

use aclguard_hal::table::known;

use super::call::NewConfig;
use super::problems::profiling::Problem;
use super::records::{Request, Selection};
use crate::validator::descriptors::Contents;
use crate::validator::prelude::*;

macro_rules! flags {
    ($($name:ident)*) => {
        $(pub(super) const $name: u64 = known(concat!("ACL_PROF_", stringify!($name))) as u64;)*
        const KNOWN_FLAGS: u64 = $($name)|*;
    };
}

flags! {
    ACL_API TASK_TIME AICORE_METRICS AICPU L2CACHE HCCL_TRACE TRAINING_TRACE MSPROFTX RUNTIME_API
    GE_API_L0 GE_API_L1 TASK_TIME_L0 TASK_MEMORY TASK_TIME_L2 OP_ATTR TASK_TIME_L3 API_STATS AICORE_SHAPE
}

/// The profiler adds this bit of its own to every configuration.
const INTERNAL_FLAG: u64 = 1 << 62;
/// Each of the flags on the left brings the one on the right, which may bring a later one.
const IMPLIED: [(u64, u64); 4] = [
    (TASK_TIME_L3, TASK_TIME_L2),
    (TASK_TIME_L2 | OP_ATTR, TASK_TIME),
    (TASK_TIME, TASK_TIME_L0),
    (TASK_TIME_L0, TRAINING_TRACE),
];
/// What `aclprofStart(NULL)` collects. Nothing is added to it.
pub(super) const DEFAULT_FLAGS: u64 = ACL_API | TASK_TIME | TASK_TIME_L0 | AICORE_METRICS;
pub(super) const NO_METRIC: i32 = known("ACL_AICORE_NONE") as i32;
const MOST_DEVICES: u64 = 64;

fn with_implied(flags: u64) -> u64 {
    if flags & API_STATS != 0 {
        return ACL_API | API_STATS;
    }
    let imply = |flags: u64, (any, brings)| if flags & any == 0 { flags } else { flags | brings };
    IMPLIED.into_iter().fold(flags & !INTERNAL_FLAG, imply)
}

impl Selection {
    pub(super) fn has(self, flag: u64) -> Option<bool> {
        self.flags.map(|flags| flags & flag != 0)
    }

    /// The check that starting and stopping make before they look at the mode.
    pub(super) fn check_flags_exist(self, check: &mut Check) -> Step {
        let bits = self.flags.unwrap_or(0) & !KNOWN_FLAGS;
        check.require(bits == 0, Problem::UnknownFlag { bits })
    }
}

pub(super) fn create_profiler_config(cx: &mut AreaCx, config: &NewConfig) -> Verdict {
    let NewConfig { has_list, devices, count, metric, has_events, flags } = *config;
    let listed = count.unwrap_or(0);
    cx.check.require(has_list || listed == 0, Problem::DeviceListNull { count: listed })?;
    cx.check.require(!has_events, Problem::EventsReserved {})?;
    let present = u64::from(cx.base.settings.devices).min(MOST_DEVICES);
    cx.check.require(listed <= present, Problem::DeviceCount { count: listed, present })?;
    let mut mask = 0_u64;
    for device in devices.into_iter().flatten().map(|&device| device as u32) {
        cx.check
            .require(u64::from(device) < present, Problem::DeviceUnknown { device, present })?;
        cx.check.require(mask & 1 << device == 0, Problem::DeviceTwice { device })?;
        mask |= 1 << device;
    }
    let has_markers = flags.is_none_or(|flags| flags & MSPROFTX != 0);
    cx.check.require(count != Some(0) || has_markers, Problem::NoDevices {})?;
    if flags == Some(0) {
        cx.check.flag(Problem::NoFlags {});
    }
    let selection = Selection {
        flags: flags.map(with_implied),
        metric: metric.map(|metric| metric as i32),
        devices: (devices.is_some() || count == Some(0)).then_some(mask),
    };
    cx.base.create_descriptor(cx.check, ObjectKind::ProfilerConfig, Contents::Collection(selection))
}

pub(super) fn create_subscribe_config(
    cx: &mut AreaCx,
    switch: Option<i64>,
    metric: Option<i64>,
    fd: Option<Pointer>,
) -> Verdict {
    let fd = fd.ok_or_else(|| cx.check.reject(Problem::FdNull {}))?;
    if let Some(switch) = switch {
        cx.check.require(matches!(switch, 0 | 1), Problem::TimeSwitch { switch })?;
    }
    let (times, metric) = (switch.map(|switch| switch == 1), metric.map(|metric| metric as i32));
    let contents = Contents::Subscription { request: Request { times, metric }, fd };
    cx.base.create_descriptor(cx.check, ObjectKind::SubscribeConfig, contents)
}

pub(super) fn destroy_config(cx: &mut AreaCx, config: Handle, kind: ObjectKind) -> Verdict {
    cx.check.require(config != Handle::Null, Problem::DestroyNull {})?;
    cx.base.retire_descriptor(cx.check, config, kind).map(Into::into)
}

/// The checks of a start that depend on the chip.
pub(super) fn check_chip_collects(
    base: &Validator,
    check: &mut Check,
    selection: Selection,
) -> Step {
    let lacks = |counters| base.settings.chip.filter(|chip| !chip.counts(counters));
    for (bit, flag) in [(TASK_TIME_L3, "ACL_PROF_TASK_TIME_L3"), (API_STATS, "ACL_PROF_API_STATS")]
    {
        if let (Some(true), Some(chip)) = (selection.has(bit), lacks(Counters::Recent)) {
            return Err(check.reject(Problem::FlagUnsupported { flag, chip }));
        }
    }
    let (Some(true), Some(metric)) = (selection.has(AICORE_METRICS), selection.metric) else {
        return Ok(());
    };
    const L2_CACHE: i32 = known("ACL_AICORE_L2_CACHE") as i32;
    const PIPE_EXECUTE: i32 = known("ACL_AICORE_PIPE_EXECUTE_UTILIZATION") as i32;
    const MEMORY_ACCESS: i32 = known("ACL_AICORE_MEMORY_ACCESS") as i32;
    let (counters, metric) = match metric {
        0..L2_CACHE | NO_METRIC => return Ok(()),
        L2_CACHE => (Counters::L2Cache, "ACL_AICORE_L2_CACHE"),
        PIPE_EXECUTE => (Counters::PipeExecute, "ACL_AICORE_PIPE_EXECUTE_UTILIZATION"),
        MEMORY_ACCESS => (Counters::MemoryAccess, "ACL_AICORE_MEMORY_ACCESS"),
        _ => return Err(check.reject(Problem::MetricUnknown { metric })),
    };
    lacks(counters)
        .map_or(Ok(()), |chip| Err(check.reject(Problem::MetricUnsupported { metric, chip })))
}
