//! aclguard on a Cortex-M4 with no allocator. `cargo emulate` runs it under QEMU.
#![no_std]
#![no_main]
#![expect(clippy::result_large_err, reason = "there is no allocator to box a finding")]

mod accelerator;
mod faults;
mod pipeline;
mod recovery;
mod stack;

use aclguard_core::{Runtime, storage};
// These two are linked for their critical section and their logger.
use cortex_m as _;
use defmt_semihosting as _;

use crate::accelerator::Accelerator;

const TASKS_CAN_FAIL: bool = cfg!(feature = "failing-tasks");
/// With no task that can fail, the core has no use for a log of them.
const TASKS: usize = if TASKS_CAN_FAIL { 32 } else { 0 };

#[cortex_m_rt::entry]
fn main() -> ! {
    let accelerator = defmt::unwrap!(Accelerator::take());
    let mut storage = storage! { streams: 8, events: 16, buffers: 64, tasks: TASKS };
    defmt::println!("storage: {=usize}", size_of_val(&storage));

    let outcome = Runtime::with_storage(&accelerator, &mut storage).and_then(|runtime| {
        pipeline::run(&runtime)?;
        if TASKS_CAN_FAIL { recovery::run(&runtime) } else { Ok(()) }
    });
    if let Err(error) = outcome {
        defmt::panic!("{}", error);
    }
    defmt::assert!(accelerator.is_shut_down(), "dropping the handles left something behind");

    defmt::println!("peak stack: {=usize}", stack::peak());
    semihosting::process::exit(0)
}
