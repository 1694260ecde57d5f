//! A captured stream runs nothing to wait for.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let (mut stream, mode) = (device.stream()?, aclguard_core::hal::CaptureMode::Global);
    device.capture(mode, [&mut stream], |_| stream.synchronize()).map(drop)
}
