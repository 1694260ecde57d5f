//! Queued work takes no borrowed memory, which could end before it does.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let bytes = vec![0_u8];
    device.stream()?.copy(&bytes, &mut device.buffer(1)?)
}
