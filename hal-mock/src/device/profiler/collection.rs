//! Collections: their configs, and the calls that begin and end them.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::mem;
use std::path::PathBuf;

use super::{Entry, Mode};
use crate::device::unknown_handle;
use crate::files;
use crate::prelude::*;

const PATH_BYTES: usize = 4095;
const BARRED_IN_PATHS: &[u8] = b"\n\x0C\r\x08\t\x0B\x7F\"'\\%<>|&$;`";
const OPTION_BYTES: usize = 256;
const MOST_DEVICES: usize = 64;

/// Each flag and the one that it brings with it, in an order that makes one pass enough.
const IMPLIED: [(ProfileData, ProfileData); 5] = [
    (ProfileData::TASK_TIME_L3, ProfileData::TASK_TIME_L2),
    (ProfileData::TASK_TIME_L2, ProfileData::TASK_TIME),
    (ProfileData::OP_ATTR, ProfileData::TASK_TIME),
    (ProfileData::TASK_TIME, ProfileData::TASK_TIME_L0),
    (ProfileData::TASK_TIME_L0, ProfileData::TRAINING_TRACE),
];

#[rustfmt::skip]
const KNOWN_DATA: [ProfileData; 18] = [
    ProfileData::ACL_API, ProfileData::TASK_TIME, ProfileData::AICORE_METRICS, ProfileData::AICPU,
    ProfileData::L2CACHE, ProfileData::HCCL_TRACE, ProfileData::TRAINING_TRACE,
    ProfileData::MSPROFTX, ProfileData::RUNTIME_API, ProfileData::GE_API_L0,
    ProfileData::TASK_TIME_L0, ProfileData::TASK_MEMORY, ProfileData::TASK_TIME_L2,
    ProfileData::OP_ATTR, ProfileData::TASK_TIME_L3, ProfileData::GE_API_L1,
    ProfileData::API_STATS, ProfileData::AICORE_SHAPE,
];

#[derive(Clone)]
pub(crate) struct Config {
    /// `None` for all.
    pub devices: Option<BTreeSet<u32>>,
    metric: CoreMetric,
    pub data: ProfileData,
}

impl Config {
    fn new(devices: Option<BTreeSet<u32>>, metric: CoreMetric, asked: ProfileData) -> Self {
        let data = if asked.intersects(ProfileData::API_STATS) {
            ProfileData::API_STATS | ProfileData::ACL_API
        } else {
            let add = |data: ProfileData, (flag, implied)| {
                if data.intersects(flag) { data | implied } else { data }
            };
            IMPLIED.into_iter().fold(asked, add)
        };
        Self { devices, metric, data }
    }

    fn usual(extra: ProfileData) -> Self {
        Self::new(None, CoreMetric::NONE, ProfileData::ACL_API | ProfileData::TASK_TIME | extra)
    }

    fn check_metric(&self) -> Outcome {
        let known = CoreMetric::ARITHMETIC_UTILIZATION.0..=CoreMetric::MEMORY_ACCESS.0;
        let is_known = known.contains(&self.metric.0) || self.metric == CoreMetric::NONE;
        if self.data.intersects(ProfileData::AICORE_METRICS) && !is_known {
            return fail(AclCode::INVALID_PARAM, format!("{:?} is no metric", self.metric));
        }
        Ok(())
    }

    fn check_agrees(&self, running: &Self) -> Outcome {
        if self.data != running.data {
            let (given, running) = (self.data.0, running.data.0);
            let reason = format!("the flags {given:#x} are not the collection's, {running:#x}");
            return fail(AclCode::INVALID_PROFILING_CONFIG, reason);
        }
        Ok(())
    }
}

/// What has been collected since a start.
pub(crate) struct Collection {
    pub folder: PathBuf,
    pub(super) config: Config,
    pub entries: Vec<Entry>,
    /// The entries that came after it was full.
    pub omitted: u64,
}

stored!(RawProfilingConfig, Config, "profiling config", profiler.configs);

impl State {
    pub fn init_profiling(&mut self, folder: &CStr) -> Outcome {
        let reason = format_args!("a path has 1 to {PATH_BYTES} bytes");
        require((1..=PATH_BYTES).contains(&folder.count_bytes()), AclCode::INVALID_PARAM, reason)?;
        self.profiler.check_mode(true)?;
        let reason = "the profiler is initialized already";
        require(matches!(self.profiler.mode, Mode::Off), AclCode::REPEAT_INITIALIZE, reason)?;
        if let Some(byte) = folder.to_bytes().iter().find(|byte| BARRED_IN_PATHS.contains(byte)) {
            let reason = format!("the profiler takes no {:?} in a path", char::from(*byte));
            return fail(AclCode::INVALID_FILE, reason);
        }
        self.profiler.mode = Mode::Ready(files::absolute(files::path(folder)));
        Ok(())
    }

    /// Returns the collection that this ends, if it ends one.
    pub fn finalize_profiling(&mut self) -> Outcome<Option<Collection>> {
        self.profiler.check_mode(true)?;
        Ok(self.switch_profiler_off())
    }

    /// Subscriptions outlast `aclFinalize`, and all else ends.
    pub fn finalize_with_runtime(&mut self) -> Option<Collection> {
        if matches!(self.profiler.mode, Mode::Subscribed) {
            return None;
        }
        self.switch_profiler_off().inspect(|_| self.profiler.start_latch = false)
    }

    /// Starts the collection that the file of `aclInit` asks for.
    pub fn collect_until_finalize(&mut self, folder: PathBuf, with_markers: bool) -> Outcome {
        if matches!(self.profiler.mode, Mode::Off) {
            let extra = if with_markers { ProfileData::MSPROFTX } else { ProfileData::default() };
            self.profiler.mode = Mode::Configured(self.open(folder, Config::usual(extra))?);
        }
        Ok(())
    }

    pub fn set_profiling_option(&mut self, option: ProfilingOption, value: &CStr) -> Outcome {
        if !(ProfilingOption::STORAGE_LIMIT.0..=ProfilingOption::PATH.0).contains(&option.0) {
            return fail(AclCode::INVALID_PARAM, format!("{option:?} is no option"));
        }
        if value.count_bytes() > OPTION_BYTES {
            let reason = format!("a value has at most {OPTION_BYTES} bytes");
            return fail(AclCode::INVALID_PARAM, reason);
        }
        if option == ProfilingOption::PATH {
            self.profiler.default_folder = Some(files::path(value));
        }
        Ok(())
    }

    pub fn create_profiling_config(
        &mut self,
        devices: &[u32],
        metric: CoreMetric,
        data: ProfileData,
    ) -> Outcome<RawProfilingConfig> {
        let distinct = BTreeSet::from_iter(devices.iter().copied());
        if distinct.len() != devices.len()
            || devices.len() > MOST_DEVICES
            || distinct.last().is_some_and(|last| *last >= self.device_count)
        {
            let reason = format!("{devices:?} are not distinct devices of {}", self.device_count);
            return fail(AclCode::FAILURE, reason);
        }
        if devices.is_empty() && !data.intersects(ProfileData::MSPROFTX) {
            return fail(AclCode::FAILURE, "a config needs a device, or ACL_PROF_MSPROFTX");
        }
        self.create(Config::new(Some(distinct), metric, data))
    }

    pub fn start_profiling(&mut self, config: Option<RawProfilingConfig>) -> Outcome {
        let config = config.map(|handle| self.usable_config(handle)).transpose()?;
        let config = config.unwrap_or_else(|| Config::usual(ProfileData::default()));
        self.profiler.check_mode(true)?;
        let folder = match &self.profiler.mode {
            Mode::Collecting(running) => return config.check_agrees(&running.config),
            Mode::Ready(folder) => folder.clone(),
            Mode::Off | Mode::Configured(_) | Mode::Subscribed => {
                files::absolute(self.profiler.default_folder.clone().unwrap_or_else(|| ".".into()))
            }
        };
        self.profiler.mode = Mode::Ready(folder.clone());
        if !mem::replace(&mut self.profiler.start_latch, true) {
            config.check_metric()?;
            self.profiler.mode = Mode::Collecting(self.open(folder, config)?);
        }
        Ok(())
    }

    /// Returns the collection that this ends, if it ends one.
    pub fn stop_profiling(
        &mut self,
        config: Option<RawProfilingConfig>,
    ) -> Outcome<Option<Collection>> {
        if matches!(self.profiler.mode, Mode::Off) {
            return Ok(None);
        }
        let config = config.map(|handle| self.usable_config(handle)).transpose()?;
        self.profiler.check_mode(true)?;
        let mut stopped = None;
        if let Mode::Collecting(running) = &self.profiler.mode {
            config.map_or(Ok(()), |config| config.check_agrees(&running.config))?;
            let ready = Mode::Ready(running.folder.clone());
            stopped = mem::replace(&mut self.profiler.mode, ready).into_collection();
        }
        self.profiler.start_latch = false;
        Ok(stopped)
    }

    fn usable_config(&self, handle: RawProfilingConfig) -> Outcome<Config> {
        let config = self.profiler.configs.get(&handle);
        let config = config.ok_or_else(|| unknown_handle("profiling config", handle.0))?;
        let unknown = KNOWN_DATA.iter().fold(config.data.0, |rest, known| rest & !known.0);
        let reason = format_args!("{unknown:#x} is no flag");
        require(unknown == 0, AclCode::PROF_MODULES_UNSUPPORTED, reason)?;
        Ok(config.clone())
    }

    fn open(&mut self, folder: PathBuf, config: Config) -> Outcome<Collection> {
        files::create_folder(&folder).map_err(|why| Failure::new(AclCode::INVALID_FILE, why))?;
        self.profiler.markers.enabled |= config.data.intersects(ProfileData::MSPROFTX);
        Ok(Collection { folder, config, entries: Vec::new(), omitted: 0 })
    }

    fn switch_profiler_off(&mut self) -> Option<Collection> {
        self.profiler.markers.enabled = false;
        mem::take(&mut self.profiler.mode).into_collection()
    }
}

impl Mode {
    pub(super) fn collection(&self) -> Option<&Collection> {
        match self {
            Self::Collecting(it) | Self::Configured(it) => Some(it),
            Self::Off | Self::Ready(_) | Self::Subscribed => None,
        }
    }
    fn into_collection(self) -> Option<Collection> {
        match self {
            Self::Collecting(collection) | Self::Configured(collection) => Some(collection),
            Self::Off | Self::Ready(_) | Self::Subscribed => None,
        }
    }
}
