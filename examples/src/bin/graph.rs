//! A two-stream pipeline that is captured once, replayed, and updated.
//!
//! It runs on the simulated NPU only, because its kernel is a closure. On hardware, `scale` would
//! launch an operator such as `aclnnMuls`.

use aclguard_core::hal::CaptureMode;
use aclguard_core::{DeviceBuffer, Kernels, Result, Runtime};
use aclguard_hal_mock::MockNpu;

const PIXELS: usize = 4;

fn main() -> Result<()> {
    let device = Runtime::new(MockNpu::new())?.device(0)?;
    let (mut transfer, mut compute) = (device.stream()?, device.stream()?);
    let (mut frame, mut result) = (device.pinned::<u32>(PIXELS)?, device.pinned(PIXELS)?);
    let mut pixels = device.buffer(PIXELS)?;

    let streams = [&mut transfer, &mut compute];
    let (mut graph, mut scaling) =
        device.capture(CaptureMode::Global, streams, |[transfer, compute]| {
            transfer.copy(&frame, &mut pixels)?;
            compute.wait_for(&transfer)?;
            let scaling = compute.group(|kernels| scale(kernels, &mut pixels, 2))?;
            transfer.wait_for(&compute)?;
            transfer.copy(&pixels, &mut result)?;
            Ok(scaling)
        })?;

    for input in [[1, 2, 3, 4], [5, 6, 7, 8]] {
        frame.copy_from_slice(&input)?;
        graph.run(&transfer)?;
        println!("{input:?} gives {:?}", result.to_vec()?);
    }

    scaling.update(&mut compute, |kernels| scale(kernels, &mut pixels, 10))?;
    if let Err(race) = graph.run(&transfer) {
        println!("\nwithout waiting for the update:\n{race}\n");
    }
    compute.synchronize()?;
    graph.run(&transfer)?;
    println!("after it, {:?} gives {:?}", frame.to_vec()?, result.to_vec()?);
    Ok(())
}

fn scale(
    kernels: &Kernels<'_, '_, MockNpu>,
    pixels: &mut DeviceBuffer<'_, u32, MockNpu>,
    factor: u32,
) -> Result<()> {
    let address = pixels.as_ptr().addr();
    // SAFETY: the kernel touches only `pixels`, and owns all else that it uses.
    unsafe {
        kernels.launch(&[pixels.writes()], |npu, stream| {
            npu.launch(Some(stream), move |kernel| {
                let mut values = kernel.read_vec::<u32>(address, PIXELS)?;
                values.iter_mut().for_each(|value| *value *= factor);
                kernel.write_slice(address, &values)
            })
        })
    }
}
