//! A task cannot read memory that the host may write.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let mut pinned = device.pinned::<u8>(1)?;
    let bytes = pinned.as_mut_slice()?;
    device.stream()?.copy(&pinned, &mut device.buffer(1)?)?;
    bytes[0] = 1;
    Ok(())
}
