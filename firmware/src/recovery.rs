//! A frame whose first task fails, and a good one after it in the same buffers.

use aclguard_core::{Error, Result, Runtime};

use crate::accelerator::{Accelerator, FAULT};

pub fn run(runtime: &Runtime<'_, Accelerator>) -> Result<()> {
    let device = runtime.device(0)?;
    let stream = device.stream()?;
    let (mut frame, mut result) = (device.buffer::<u8>(64)?, device.pinned::<u8>(64)?);

    runtime.hal().fail_next_fill();
    for is_good in [false, true] {
        stream.fill(&mut frame, 7)?;
        stream.copy(&frame, &mut result)?;
        defmt::assert!(stream.synchronize().is_ok() == is_good, "the wait is wrong");
        let is_right = match result.as_slice() {
            Ok(bytes) => is_good && bytes == [7; 64],
            Err(error) => !is_good && matches!(error, Error::Device(it) if it.code() == FAULT),
        };
        defmt::assert!(is_right, "the read is wrong");
    }
    defmt::println!("recovered from a failed task");
    Ok(())
}
