//! Where a run's outputs come from: a closure, the ONNX twin, or stand-ins.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::source::NoTwin;
use super::{ModelRun, Program, stand_in};
use crate::kernel::panic_text;
use crate::prelude::*;
use crate::shared::drop_quietly;

const RUN_FAULT: AclCode = AclCode::RT_MODEL_EXECUTE;

pub(crate) type ModelClosure = Arc<dyn Fn(&mut ModelRun) -> HalResult<()> + Send + Sync>;

impl MockNpu {
    /// Makes `compute` give the outputs of every model called `name`, loaded or not, in the runs that
    /// are issued from now on. The name is the one in the model's file, which `aclguard inspect` shows.
    ///
    /// A run faults if the closure returns an error, with that code, and if it panics, with 507011.
    /// The NPU keeps the closure until the name is registered again, so one that holds a clone of the
    /// NPU keeps the NPU alive.
    ///
    /// ```
    /// let npu = aclguard_hal_mock::MockNpu::new();
    /// npu.register_model("doubler", |run| {
    ///     let doubled: Vec<f32> = run.input::<f32>(0)?.iter().map(|x| 2.0 * x).collect();
    ///     run.set_output(0, &doubled)
    /// });
    /// ```
    pub fn register_model(
        &self,
        name: &str,
        compute: impl Fn(&mut ModelRun) -> HalResult<()> + Send + Sync + 'static,
    ) {
        let closure: ModelClosure = Arc::new(compute);
        let former = self.shared.with(|state| state.models.closures.insert(name.into(), closure));
        drop(former);
    }
}

impl Run {
    /// Call this with the lock released. Returns the virtual time that the run took.
    pub fn execute(self, shared: &Shared) -> Outcome<Duration> {
        let outcome = shared.with(|state| state.read_inputs(&self)).and_then(|mut tensors| {
            self.compute(shared, &mut tensors)?;
            shared.with(|state| state.write_outputs(&self, tensors))
        });
        let outcome = outcome.map_err(|Failure { code, reason }| {
            Failure::new(code, format!("model `{}`: {reason}", self.program.description.name))
        });
        drop_quietly(self);
        outcome
    }

    fn compute(&self, shared: &Shared, tensors: &mut ModelRun) -> Outcome {
        let Program { description, twin, .. } = &*self.program;
        match (&self.closure, twin) {
            (Some(closure), _) => call(closure, tensors),
            (None, Ok(twin)) => twin.compute(tensors).or_else(|reason| fail(RUN_FAULT, reason)),
            (None, Err(NoTwin::Unusable(reason))) => fail(RUN_FAULT, reason.clone()),
            (None, Err(NoTwin::Absent(no_twin))) => {
                let is_first = shared.with(|state| {
                    state.models.stand_in_runs += 1;
                    state.models.stood_in.insert(description.name.clone())
                });
                if is_first {
                    announce_stand_ins(&description.name, no_twin);
                }
                stand_in::compute(tensors, description.gear_selector());
                Ok(())
            }
        }
    }
}

fn call(closure: &ModelClosure, tensors: &mut ModelRun) -> Outcome {
    let outcome = match catch_unwind(AssertUnwindSafe(|| closure(tensors))) {
        Ok(Ok(())) => Ok(()),
        Ok(Err(error)) => {
            let code = Some(error.code()).filter(|code| *code != AclCode::SUCCESS);
            fail(code.unwrap_or(RUN_FAULT), "its closure returned an error")
        }
        Err(payload) => fail(RUN_FAULT, format!("its closure panicked: {}", panic_text(payload))),
    };
    tensors.fault.take().map_or(outcome, |reason| fail(RUN_FAULT, reason))
}

/// Nobody should take stand-ins for results, so a program with no logger is told too.
fn announce_stand_ins(model: &str, no_twin: &str) {
    let notice = format!(
        "the outputs of model {model:?} are stand-ins, not its results: the simulated NPU cannot \
         run NPU code, no closure is registered for it, and {no_twin}"
    );
    // Either can panic, which must not leave the run's stream held.
    _ = catch_unwind(|| {
        if log::log_enabled!(target: "aclguard", log::Level::Warn) {
            log::warn!(target: "aclguard", "{notice}");
        } else {
            eprintln!("aclguard: {notice}");
        }
    });
}
