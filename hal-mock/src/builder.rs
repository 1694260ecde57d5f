//! The settings of a simulated NPU.

use std::time::Duration;

use crate::prelude::*;

const GIBIBYTE: usize = 1 << 30;

/// The settings of a [`MockNpu`], from [`MockNpu::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    pub(crate) seed: u64,
    pub(crate) soc_name: String,
    pub(crate) device_count: u32,
    pub(crate) run_mode: RunMode,
    pub(crate) device_memory: usize,
    pub(crate) pinned_memory: usize,
    pub(crate) patience: Duration,
    #[cfg(not(target_family = "wasm"))]
    pub(crate) pump: Option<Duration>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            seed: 0,
            soc_name: "Ascend910B1".to_owned(),
            device_count: 2,
            run_mode: RunMode::Host,
            device_memory: GIBIBYTE,
            pinned_memory: GIBIBYTE,
            patience: Duration::from_secs(5),
            #[cfg(not(target_family = "wasm"))]
            pump: None,
        }
    }
}

impl Builder {
    /// Decides the order in which streams run; 0 by default. Another release of this crate may draw
    /// another order from the same seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The chip that the NPU claims to be; `Ascend910B1` by default.
    pub fn soc_name(self, name: impl Into<String>) -> Self {
        Self { soc_name: name.into(), ..self }
    }

    /// The number of devices; 2 by default.
    pub fn device_count(self, device_count: u32) -> Self {
        Self { device_count, ..self }
    }

    /// [`RunMode::Host`] by default. In [`RunMode::Device`] the CPU may use device memory directly,
    /// and kernels may use pinned memory.
    pub fn run_mode(self, run_mode: RunMode) -> Self {
        Self { run_mode, ..self }
    }

    /// The bytes that each device can hand out; 1 GiB by default. Only the bytes that are used take RAM.
    pub fn device_memory(self, bytes: usize) -> Self {
        Self { device_memory: bytes, ..self }
    }

    /// The bytes of pinned host memory that can be handed out; 1 GiB by default.
    pub fn pinned_memory(self, bytes: usize) -> Self {
        Self { pinned_memory: bytes, ..self }
    }

    /// How long, in real time, a wait may block while the NPU makes no progress at all; 5 seconds by
    /// default. It then returns its timeout code, and leaves an error message that says what it was
    /// waiting for.
    ///
    /// [`Duration::ZERO`] suits a test with one thread, and [`Duration::MAX`] waits for ever. On
    /// WebAssembly no other thread can help, so a stuck wait always gives up at once.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Starts a thread that runs the queued work once no task has run for `quiet` (at least 1 ms),
    /// for programs that wait by means that the NPU cannot see. The seed then no longer fixes the
    /// order. Dropping the last clone of the NPU ends the thread, and waits for its current task.
    ///
    /// Off by default, and absent on WebAssembly.
    #[cfg(not(target_family = "wasm"))]
    pub fn pump(self, quiet: Duration) -> Self {
        Self { pump: Some(quiet), ..self }
    }

    /// Creates the NPU. If the system refuses the pump its thread, the NPU works without one, and
    /// says so in the calling thread's error message.
    pub fn build(self) -> MockNpu {
        MockNpu::with_settings(self)
    }
}
