//! A task cannot write memory that the host has a reference to.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let mut pinned = device.pinned::<u8>(1)?;
    let bytes = pinned.as_slice()?;
    device.stream()?.copy(&device.buffer(1)?, &mut pinned)?;
    println!("{bytes:?}");
    Ok(())
}
