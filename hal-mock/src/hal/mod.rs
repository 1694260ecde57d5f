//! The `Hal` traits, one file for each. They name the vendor function and drive the waits, and leave
//! the rest to the device.

mod callbacks;
mod devices;
mod events;
mod graphs;
mod lifecycle;
mod memory;
mod streams;

use aclguard_hal::table::Function;
use aclguard_hal::{Graphs, Hal, Timeout};

use crate::MockNpu;

// SAFETY: every area works on the same state.
unsafe impl Hal for MockNpu {
    fn graphs(&self) -> &dyn Graphs {
        self
    }
}

/// The vendor function that a wait with this timeout stands for.
fn wait_function(timeout: Timeout, untimed: Function, timed: Function) -> Function {
    if timeout == Timeout::Never { untimed } else { timed }
}
