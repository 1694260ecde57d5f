//! What the calls of other machines mean for loaded models: frees, races with runs, and teardown.

use super::Models;
use super::problems::models;
use super::problems::runs::Problem;
use super::records::Model;
use crate::Rule;
use crate::validator::Problems;
use crate::validator::prelude::*;
use crate::validator::profiling::problems::profiling;
use crate::validator::runtime::problems::memory;

/// How to say that what has ended was needed by something loaded there.
pub(super) fn ending(
    ended: Ended,
    context: Option<Id<Context>>,
    device: Option<Id<Device>>,
) -> Option<&'static str> {
    match ended {
        Ended::Context(it) => (context == Some(it)).then_some("its context ends"),
        Ended::Device(it) => (device == Some(it)).then_some("its device is released"),
        Ended::Runtime => Some("the runtime is finalized"),
        Ended::LeakReport | Ended::Program => None,
    }
}

impl Models<'_> {
    pub(super) fn report_leaks(&mut self, ended: Ended, site: Site, sink: &mut Sink) {
        #[cfg(feature = "alloc")]
        self.report_bundle_leaks(ended, site, sink);
        for model in self.table.values_mut() {
            let Some(what) = ending(ended, model.context, model.device) else { continue };
            if let Ended::Context(_) = ended {
                model.orphaned.get_or_insert(site);
            }
            if !core::mem::replace(&mut model.leak_reported, true) {
                let problem = models::Problem::Leak { model: model.object, what, ended: site };
                sink(Finding::new(problem, model.object.created));
            }
        }
    }

    fn model_run_at(&self, site: Site) -> Option<&Model> {
        self.table.values().find(|model| model.run_sites.contains(&Some(site)))
    }

    /// Whether the task that this call queued is a run.
    pub(super) fn is_run(&self, site: Site) -> bool {
        self.model_run_at(site).is_some()
    }

    /// The rule for models that says the same as a general one, if the task involved is a run.
    pub(super) fn race_with_run(&self, problem: AnyProblem, refuses: bool) -> Option<AnyProblem> {
        match problem.data {
            Problems::Memory(memory::Problem::RaceHost { verb, task }) => {
                let model = self.model_run_at(task.site)?.object;
                Some(Problem::TouchedEarly { model, verb, task }.into())
            }
            // A caller that is refused a free tries it again later, and knows it by its rule.
            Problems::Memory(memory::Problem::FreeInFlight { task }) if !refuses => {
                let run = self.model_run_at(task.site)?;
                let mut own = run.own_memory().into_iter().flatten();
                let model = run.object;
                Some(match own.find(|(memory, ..)| memory.object == task.buffer()) {
                    Some((_, what, _)) => Problem::MemoryFreedInFlight { model, what, task }.into(),
                    None => Problem::FreedEarly { model, task }.into(),
                })
            }
            _ => None,
        }
    }

    /// Looks for models and subscriptions that need the buffer whose release has just begun.
    pub(super) fn notice_free(&mut self, base: &Validator, check: &mut Check) {
        let is_leaving = |buffer| base.buffers.get(buffer).is_some_and(|buffer| buffer.leaving);
        for model in self.table.values_mut() {
            let object = model.object;
            let lent = [(&mut model.work, "work memory"), (&mut model.weights, "weight memory")];
            for (memory, what) in lent {
                let Some(memory) = memory.as_mut().filter(|it| is_leaving(it.buffer)) else {
                    continue;
                };
                memory.freed = Some(check.site);
                if !check.has(Rule::ModelMemoryFreed) {
                    let buffer = memory.object;
                    check.flag(Problem::MemoryFreedEarly { model: object, what, buffer });
                }
            }
            if let Some(subscription) = model.subscription
                && subscription.holder.is_some_and(is_leaving)
            {
                let subscribed = subscription.since;
                check.flag(profiling::Problem::FdFreed { model: object, subscribed });
            }
        }
    }
}
