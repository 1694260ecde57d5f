//! The runtime refuses a queued copy within the host.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    device.stream()?.copy(&device.pinned::<u8>(1)?, &mut device.pinned(1)?)
}
