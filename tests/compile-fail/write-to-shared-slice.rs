//! A slice for reading is no target.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let buffer = device.buffer::<u8>(1)?;
    device.stream()?.fill(&mut buffer.slice(..)?, 0)
}
