//! Collections and subscriptions.
#![cfg(not(miri))]

mod collection;
#[cfg(unix)]
mod subscription;

use aclguard_hal::*;
use aclguard_model_file::Builder;

use crate::models::doubler;
use crate::rig::*;

/// With its 40 bytes in and out, a run takes 1 µs, then 8.032 µs and 1.004 µs for the operators.
fn network() -> Builder {
    doubler(&[5]).operator("conv1", "Conv2D").operator("relu\"1", "Relu")
}
