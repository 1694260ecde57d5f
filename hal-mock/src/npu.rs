//! The handle to a simulated NPU.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::prelude::*;
#[cfg(not(target_family = "wasm"))]
use crate::pump::Pump;

/// A simulated NPU. Clones share one state, and may be used from any thread.
///
/// Kernels and host functions run on whichever thread waits, polls or steps, with no lock held, so
/// they may call the NPU. One that blocks holds up that thread.
///
/// The mock asks less than the `Hal` contract does: it answers a stale handle, or a range that leaves
/// its allocation or was freed lately, with a code. An address that it does not know, passed as host
/// memory, must be valid.
#[derive(Clone)]
pub struct MockNpu {
    pub(crate) shared: Arc<Shared>,
    #[cfg(not(target_family = "wasm"))]
    _pump: Option<Arc<Pump>>,
}

impl MockNpu {
    /// An NPU with the defaults of [`Builder`].
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// The settings for a new NPU.
    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn with_settings(settings: Builder) -> Self {
        let shared = Arc::new(Shared::new(settings));
        Self {
            #[cfg(not(target_family = "wasm"))]
            _pump: shared.settings.pump.and_then(|quiet| Pump::start(&shared, quiet)).map(Arc::new),
            shared,
        }
    }

    /// The host's virtual time since the NPU was built. A wait moves it to the end of the work that
    /// it waited for, and a blocking copy or fill moves it by its cost.
    pub fn now(&self) -> Duration {
        self.shared.with(|state| state.now)
    }

    /// Runs one task, of a stream drawn from the seed, and moves [`now`](Self::now) to its end.
    /// Returns `false` if no task can run. A fault is kept for the next wait.
    pub fn step(&self) -> bool {
        let Some(stream) = self.shared.run_one_task() else { return false };
        self.shared.with(|state| state.catch_up_with(stream));
        true
    }

    /// [Steps](Self::step) until no task can run, and returns how many ran. It never blocks: work that
    /// needs a later record or another thread stays queued.
    pub fn run_until_idle(&self) -> usize {
        std::iter::from_fn(|| self.step().then_some(())).count()
    }

    /// Wraps every call: counts it, injects its failure, and keeps the reason for any failure.
    pub(crate) fn call<T>(
        &self,
        function: impl Into<Option<Function>>,
        body: impl FnOnce(&Shared) -> Outcome<T>,
    ) -> HalResult<T> {
        let (function, _simulating) = (function.into(), Simulating::set(true));
        let (admitted, start) = self.shared.with(|state| {
            (state.injector.admit_call(function), state.is_collecting().then_some(state.now))
        });
        let outcome = admitted.and_then(|()| body(&self.shared));
        if let Some((function, start)) = function.zip(start) {
            self.shared.with(|state| state.trace_call(function.name(), start));
        }
        outcome.map_err(|failure| {
            let message = failure.message(function.map_or("the call", Function::name));
            self.shared.with(|state| state.messages.leave(message));
            failure.code.into()
        })
    }

    /// A [`call`](Self::call) that neither waits nor runs the caller's code.
    pub(crate) fn locked_call<T>(
        &self,
        function: Function,
        body: impl FnOnce(&mut State) -> Outcome<T>,
    ) -> HalResult<T> {
        self.call(function, |shared| shared.with(body))
    }
}

impl Default for MockNpu {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for MockNpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MockNpu")
            .field("settings", &self.shared.settings)
            .field("stats", &self.stats())
            .finish()
    }
}
