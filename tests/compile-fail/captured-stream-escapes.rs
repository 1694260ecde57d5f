//! A captured stream ends with its capture.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let (mut stream, mode) = (device.stream()?, aclguard_core::hal::CaptureMode::Global);
    device.capture(mode, [&mut stream], |[captured]| Ok(captured)).map(drop)
}
