//! A task may leave any bits in a buffer.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    device.buffer::<bool>(1).map(drop)
}
