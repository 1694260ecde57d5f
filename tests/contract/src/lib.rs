//! The tests that every [`Hal`] must pass: what the `# Safety` sections of its traits promise, and the
//! codes with which the vendor's runtime refuses a call.
//!
//! They make only calls that are legal or cleanly refused. Each needs a backend that nothing has used
//! yet, and only one that passes cleans up, so a real runtime needs a process for each: see `runner`.
//!
//! ```
//! use aclguard_hal_contract::{Supplies, Unmet, tests};
//! use aclguard_hal_mock::MockNpu;
//!
//! for test in tests().filter(|test| !test.needs_threads) {
//!     let outcome = test.run(&MockNpu::builder().build(), &Supplies::default());
//!     assert!(!matches!(outcome, Err(Unmet::Failed(_))), "{}: {outcome:?}", test.name);
//! }
//! ```

mod loaded;
mod outcome;
mod rig;
#[cfg(not(target_family = "wasm"))]
pub mod runner;
mod suite;
mod supplies;

use aclguard_hal::Hal;
pub use outcome::{Outcome, Unmet};
use rig::{Rig, Start};
pub use supplies::{FillKernel, Supplies};

/// One test of the contract.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    /// Such as `streams::a_wait_covers_earlier_work`.
    pub name: &'static str,
    /// Whether it starts a thread. Where it cannot, it is skipped.
    pub needs_threads: bool,
    start: Start,
    body: fn(&Rig) -> Outcome,
}

impl Test {
    /// Runs the test on an unused backend, with device 0. It has no time limit of its own.
    pub fn run<H: Hal + Sync>(&self, hal: &H, supplies: &Supplies) -> Outcome {
        let rig = Rig::open(hal, supplies, self.start)?;
        // A test that ends early may leave a stream blocked, and releasing that would hang.
        (self.body)(&rig)?;
        rig.close()
    }
}

/// Every test.
pub fn tests() -> impl Iterator<Item = &'static Test> {
    suite::AREAS.iter().copied().flatten()
}
