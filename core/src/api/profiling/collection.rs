//! The profiler from its initialization to its end, and the collections in between.

use core::ffi::CStr;
use core::fmt;

use aclguard_hal::{ProfileData, ProfilingOption};

use super::{Closing, Collection};
use crate::api::prelude::*;
use crate::api::{FilePath, Runtime, report};
use crate::validator::call::NewConfig;

const MOST_DEVICES: usize = 64;

/// The profiler, ready to collect. Dropping it finalizes it, after which models can be subscribed.
pub struct Profiler<'s, H: Hal> {
    runtime: Owner<'s, H>,
    created: Site,
}

impl<'s, H: Hal> Runtime<'s, H> {
    /// Initializes the profiler, which will write its results under `folder`. Do it before the first
    /// model is loaded.
    #[track_caller]
    pub fn profiler<'a, Kind>(&self, folder: impl FilePath<'a, Kind>) -> Result<Profiler<'s, H>> {
        let folder = folder.into_c()?;
        #[allow(clippy::useless_asref, reason = "it is a `Cow` with `std`")]
        let folder: &CStr = folder.as_ref();
        let (call, created) = (ProfilerCall::Init(Counted::of(folder.to_bytes())), Site::caller());
        let init = |hal: &H| hal.profiling().init_profiling(folder);
        self.owner.caller().call(&Call::Profiler(call), created, init)?;
        Ok(Profiler { runtime: self.owner.clone(), created })
    }
}

impl<'s, H: Hal> Profiler<'s, H> {
    /// Changes a setting for the collections that follow.
    #[track_caller]
    pub fn set(&mut self, option: ProfilingOption, value: &CStr) -> Result<()> {
        let call = ProfilerCall::SetConfig {
            kind: Some(option.0.into()),
            value: Counted::of(value.to_bytes()),
        };
        let set = |hal: &H| hal.profiling().set_profiling_option(option, value);
        self.runtime.caller().call(&Call::Profiler(call), Site::caller(), set)
    }

    /// Collects `data` on the devices with these ids while `body` runs, and stops however it ends.
    /// Work that `body` does not wait for may be missed.
    ///
    /// `metric` counts only with [`ProfileData::AICORE_METRICS`].
    #[track_caller]
    pub fn collect<R, E: From<Error>>(
        &mut self,
        devices: &[u32],
        data: ProfileData,
        metric: CoreMetric,
        body: impl FnOnce(&Collection<'_, 's, H>) -> Result<R, E>,
    ) -> Result<R, E> {
        let (caller, site) = (self.runtime.caller(), Site::caller());
        let (profiling, config) =
            (caller.hal.profiling(), self.config(devices, data, metric, site)?);
        let call = |call: fn(_) -> _| Call::Profiler(call(handle_of(config.0)));
        // SAFETY: it runs once, after the last use of the config.
        let _config = Closing::new(|| unsafe {
            caller.call(&call(ProfilerCall::DestroyConfig), site, |_| {
                profiling.destroy_profiling_config(config)
            })
        });
        // SAFETY: the config is live until this function returns.
        let stop = || unsafe {
            caller.call(&call(ProfilerCall::Stop), site, |_| profiling.stop_profiling(Some(config)))
        };
        // SAFETY: as for `stop`.
        let start = |_: &H| unsafe { profiling.start_profiling(Some(config)) };
        if let Err(error) = caller.call(&call(ProfilerCall::Start), site, start) {
            // Until a stop, the starts after a failed one would succeed and collect nothing.
            if let Error::Device(_) = error {
                _ = stop();
            }
            return Err(error.into());
        }
        let running = Closing::new(stop);
        let result = body(&Collection { caller })?;
        running.close()?;
        Ok(result)
    }

    fn config(
        &self,
        devices: &[u32],
        data: ProfileData,
        metric: CoreMetric,
        site: Site,
    ) -> Result<RawProfilingConfig> {
        if devices.len() > MOST_DEVICES {
            return Err(Invalid::OutOfRange { len: MOST_DEVICES }.into());
        }
        let ids: heapless::Vec<i64, MOST_DEVICES> = devices.iter().map(|&id| id.into()).collect();
        let call = ProfilerCall::CreateConfig(NewConfig {
            has_list: true,
            devices: Some(&ids),
            count: Some(ids.len() as u64),
            metric: Some(metric.0.into()),
            has_events: false,
            flags: Some(data.0),
        });
        let create = |hal: &H| hal.profiling().create_profiling_config(devices, metric, data);
        self.runtime.caller().call(&Call::Profiler(call), site, create)
    }
}

impl<H: Hal> Drop for Profiler<'_, H> {
    fn drop(&mut self) {
        // SAFETY: a stamp lives only within a call of a collection, which borrows this.
        let finalize = |hal: &H| unsafe { hal.profiling().finalize_profiling() };
        let call = Call::Profiler(ProfilerCall::Finalize);
        let finalized = self.runtime.caller().call(&call, self.created, finalize);
        _ = finalized.inspect_err(report::release_failed);
    }
}

impl<H: Hal> fmt::Debug for Profiler<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").finish_non_exhaustive()
    }
}
