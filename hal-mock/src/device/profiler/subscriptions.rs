//! Subscriptions: which model's records go to which pipe, and the strings that they refer to.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_int;
use std::ptr::NonNull;

use super::{Executed, Mode, Record};
use crate::pipe::{Flush, Pipe};
use crate::prelude::*;

#[derive(Default)]
pub(super) struct Subscriptions {
    configs: BTreeMap<RawSubscriptionConfig, Config>,
    /// Each with the descriptor that its variable held.
    models: BTreeMap<RawModel, (Config, c_int)>,
    pipes: BTreeMap<c_int, Pipe>,
    records_made: u64,
    /// The strings that have not been fetched, by the key in their record.
    names: BTreeMap<u64, String>,
    types: BTreeMap<u64, String>,
}

#[derive(Clone, Copy)]
pub(crate) struct Config {
    with_times: bool,
    metric: CoreMetric,
    variable: NonNull<c_int>,
}

// SAFETY: the config's creator keeps the variable valid for whichever thread subscribes or
// unsubscribes, and nothing else uses it.
unsafe impl Send for Config {}

impl Subscriptions {
    pub fn host_objects(&self) -> usize {
        self.configs.len()
    }

    pub fn publish(&mut self, run: &Executed<'_>) {
        let Some(pipe) = self.models.get(&run.model).and_then(|(_, fd)| self.pipes.get(fd)) else {
            return;
        };
        let records = run.operators.iter().map(|(operator, time)| {
            self.records_made += 1;
            self.names.insert(self.records_made, operator.name.clone());
            self.types.insert(self.records_made, operator.op_type.clone());
            Record::new(run.model, run.device, self.records_made, time).0
        });
        pipe.send(records.collect());
    }

    fn texts(&mut self, text: OperatorText) -> &mut BTreeMap<u64, String> {
        match text {
            OperatorText::Name => &mut self.names,
            OperatorText::Type => &mut self.types,
        }
    }
}

stored!(RawSubscriptionConfig, Config, "subscription config", profiler.subscriptions.configs);

impl State {
    pub fn create_subscription_config(
        &mut self,
        with_times: bool,
        metric: CoreMetric,
        variable: NonNull<c_int>,
    ) -> Outcome<RawSubscriptionConfig> {
        self.create(Config { with_times, metric, variable })
    }

    /// # Safety
    ///
    /// As for `Profiling::subscribe_model`.
    pub unsafe fn subscribe_model(
        &mut self,
        model: RawModel,
        handle: RawSubscriptionConfig,
    ) -> Outcome {
        self.check_subscribable(model)?;
        let config = *self.get_mut(handle)?;
        let all = &mut self.profiler.subscriptions;
        if !config.with_times && config.metric == CoreMetric::NONE {
            return fail(AclCode::INVALID_PARAM, "the config asks for neither times nor a metric");
        }
        let reason = format_args!("model {} is subscribed already", model.0);
        require(!all.models.contains_key(&model), AclCode::PROF_REPEAT_SUBSCRIBE, reason)?;
        if let Some((other, (theirs, _))) = all.models.first_key_value()
            && (theirs.with_times, theirs.metric) != (config.with_times, config.metric)
        {
            let reason = format!("model {} is subscribed with another config", other.0);
            return fail(AclCode::INVALID_PROFILING_CONFIG, reason);
        }
        // SAFETY: the variable is valid while its config is live.
        let descriptor = unsafe { config.variable.read() };
        if let Entry::Vacant(entry) = all.pipes.entry(descriptor) {
            // SAFETY: the caller gives the descriptor up, and no other pipe has it.
            entry.insert(unsafe { Pipe::open(descriptor) }?);
        }
        all.models.insert(model, (config, descriptor));
        self.profiler.mode = Mode::Subscribed;
        Ok(())
    }

    /// Returns what the call has to wait for and, if that closes the descriptor, its variable.
    pub fn unsubscribe_model(
        &mut self,
        model: RawModel,
    ) -> Outcome<(Option<Flush>, Option<NonNull<c_int>>)> {
        self.check_subscribable(model)?;
        let all = &mut self.profiler.subscriptions;
        let Some((config, descriptor)) = all.models.remove(&model) else {
            return fail(AclCode::INVALID_MODEL_ID, format!("model {} is not subscribed", model.0));
        };
        if all.models.values().any(|(_, other)| *other == descriptor) {
            return Ok((all.pipes.get(&descriptor).map(Pipe::flush), None));
        }
        if all.models.is_empty() {
            self.profiler.mode = Mode::Off;
        }
        Ok((all.pipes.remove(&descriptor).map(Pipe::close), Some(config.variable)))
    }

    /// The bytes of a record's string and its terminator.
    pub fn record_text_len(&mut self, record: Record, text: OperatorText) -> Outcome<usize> {
        let string = self.profiler.subscriptions.texts(text).get(&record.key());
        string.map(|string| string.len() + 1).ok_or_else(fetched)
    }

    pub fn take_record_text(
        &mut self,
        record: Record,
        text: OperatorText,
        into: &mut [u8],
    ) -> Outcome {
        let texts = self.profiler.subscriptions.texts(text);
        let string = texts.get(&record.key()).ok_or_else(fetched)?.as_bytes();
        let reason = format_args!("{} bytes cannot hold a string of {}", into.len(), string.len());
        require(into.len() >= string.len().max(1), AclCode::INVALID_PARAM, reason)?;
        into[..string.len()].copy_from_slice(string);
        into[into.len() - 1] = 0;
        texts.remove(&record.key());
        Ok(())
    }

    fn check_subscribable(&self, model: RawModel) -> Outcome {
        let reason = format_args!("no model has the id {}", model.0);
        require(self.is_loaded(model), AclCode::INVALID_MODEL_ID, reason)?;
        self.profiler.check_mode(false)
    }
}

fn fetched() -> Failure {
    Failure::new(AclCode::INVALID_PARAM, "the string has been fetched already")
}
