//! The `Hal` traits, one file for each. They name the vendor function and drive the waits, and leave
//! the rest to the device.

mod callbacks;
#[cfg(unix)]
mod collectives;
mod devices;
mod events;
mod graphs;
mod lifecycle;
mod media;
mod memory;
mod models;
#[cfg(feature = "operators")]
mod operators;
mod profiling;
mod streams;

use aclguard_hal::{Graphs, Media, Models};

use crate::prelude::*;

// SAFETY: every area works on the same state.
unsafe impl Hal for MockNpu {
    fn graphs(&self) -> &dyn Graphs {
        self
    }

    fn models(&self) -> &dyn Models {
        self
    }

    fn profiling(&self) -> &dyn Profiling {
        self
    }

    fn media(&self) -> &dyn Media {
        self
    }

    #[cfg(feature = "operators")]
    fn operators(&self) -> &dyn Operators {
        self
    }

    #[cfg(unix)]
    fn collectives(&self) -> &dyn Collectives {
        self
    }
}

/// The vendor function that a wait with this timeout stands for.
fn wait_function(timeout: Timeout, untimed: Function, timed: Function) -> Function {
    if timeout == Timeout::Never { untimed } else { timed }
}
