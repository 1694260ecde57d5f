//! Subscribing to the times of a model's operators.

use std::vec::Vec;

use super::pipe::{Pipe, USUAL_BYTES};
use super::records::{Decoder, OperatorRecord};
use crate::api::prelude::*;
use crate::api::{Model, report};

/// Records the operators of a model's runs, from [`Model::subscribe`]. It keeps the model loaded.
///
/// A thread of its own empties the pipe into memory, so neither a run nor the end can hang on a full
/// one. Dropping it unsubscribes.
pub struct Subscription<'s, H: Hal> {
    model: Owner<'s, H>,
    id: RawModel,
    /// `None` once it has ended.
    pipe: Option<Pipe>,
    record_size: usize,
    /// The bytes of those that were taken last.
    records: Vec<u8>,
    decoder: Decoder,
    created: Site,
}

impl<'s, H: Hal> Model<'s, H> {
    /// Starts to record when each operator of this model runs. It is refused while there is a
    /// [`Profiler`](crate::Profiler), or another subscription to this model.
    #[track_caller]
    pub fn subscribe(&mut self) -> Result<Subscription<'s, H>> {
        let (caller, id, created) = (self.owner.caller(), self.as_raw(), Site::caller());
        let record_size = caller.query(created, |hal| hal.profiling().record_size())?;
        let pipe = Pipe::open(record_size).map_err(|_| Invalid::NoPipe)?;
        let mut was_tried = false;
        if let Err(error) = subscribe(caller, id, &pipe, &mut was_tried, created) {
            if was_tried {
                pipe.close();
            } else {
                // SAFETY: the descriptor was not handed over, and the config is gone.
                unsafe { pipe.close_unused() };
            }
            return Err(error);
        }
        let (model, records, decoder) =
            (self.owner.clone(), Vec::with_capacity(USUAL_BYTES), Decoder::new());
        Ok(Subscription { model, id, pipe: Some(pipe), record_size, records, decoder, created })
    }
}

/// Sets `was_tried` as the descriptor goes to the profiler, which may keep it even if it then fails.
fn subscribe<H: Hal>(
    caller: Caller<'_, '_, H>,
    model: RawModel,
    pipe: &Pipe,
    was_tried: &mut bool,
    site: Site,
) -> Result<()> {
    let (profiling, metric) = (caller.hal.profiling(), CoreMetric::NONE);
    let create = ProfilerCall::CreateSubscribeConfig {
        switch: Some(1),
        metric: Some(metric.0.into()),
        fd: Some(Pointer::Local),
    };
    // SAFETY: once a subscription is tried, the pipe keeps its variable until that holds -1. The
    // config is destroyed after its last use.
    unsafe {
        let config = caller.call(&Call::Profiler(create), site, |_| {
            profiling.create_subscription_config(true, metric, pipe.variable())
        })?;
        let (handle, descriptor) = (handle_of(config.0), Some(pipe.descriptor().into()));
        let _config = super::Closing::new(|| {
            let call = Call::Profiler(ProfilerCall::DestroySubscribeConfig(handle));
            caller.call_unbound(&call, site, |_| profiling.destroy_subscription_config(config))
        });
        let call = ProfilerCall::Subscribe { model: Some(model.0), config: handle, descriptor };
        caller.call_unbound(&Call::Profiler(call), site, |_| {
            *was_tried = true;
            profiling.subscribe_model(model, config)
        })
    }
}

impl<H: Hal> Subscription<'_, H> {
    /// The records that have arrived since the last call. It does not wait, and the profiler may be
    /// late with those of a run that has ended.
    #[track_caller]
    pub fn take(&mut self) -> Result<Vec<OperatorRecord>> {
        let mut records = Vec::new();
        self.for_each(|record| records.push(record.clone())).map(|()| records)
    }

    /// As [`take`](Self::take), but shows `visit` each record in turn, and allocates nothing.
    #[track_caller]
    pub fn for_each(&mut self, visit: impl FnMut(&OperatorRecord)) -> Result<()> {
        if let Some(pipe) = &mut self.pipe {
            self.records.clear();
            pipe.take(&mut self.records);
        }
        self.decode(visit, Site::caller())
    }

    /// Unsubscribes, and gives the remaining records of the runs that have ended.
    #[track_caller]
    pub fn finish(mut self) -> Result<Vec<OperatorRecord>> {
        self.end(Site::caller())
    }

    fn end(&mut self, site: Site) -> Result<Vec<OperatorRecord>> {
        let Some(pipe) = self.pipe.take() else { return Ok(Vec::new()) };
        let call = Call::Profiler(ProfilerCall::Unsubscribe(Some(self.id.0)));
        // SAFETY: `self` keeps the model loaded.
        let unsubscribe = |hal: &H| unsafe { hal.profiling().unsubscribe_model(self.id) };
        let ended = self.model.caller().call(&call, site, unsubscribe);
        let mut records = Vec::new();
        self.records = pipe.close();
        let decoded = self.decode(|record| records.push(record.clone()), site);
        ended.and(decoded).map(|()| records)
    }

    fn decode(&mut self, mut visit: impl FnMut(&OperatorRecord), site: Site) -> Result<()> {
        let caller = self.model.caller();
        self.records.chunks(self.record_size.max(1)).try_for_each(|bytes| {
            let record = self.decoder.decode(caller.hal.profiling(), bytes);
            record.map(&mut visit).map_err(|cause| caller.failure(cause, site))
        })
    }
}

impl<H: Hal> Drop for Subscription<'_, H> {
    fn drop(&mut self) {
        _ = self.end(self.created).inspect_err(report::release_failed);
    }
}

debug_as_handle!(Subscription<'_, H>, |it| it.id.0);
