//! A slice cannot outlive its buffer.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let buffer = device.buffer::<u8>(2)?;
    let half = buffer.slice(..1)?;
    drop(buffer);
    half.to_vec().map(drop)
}
