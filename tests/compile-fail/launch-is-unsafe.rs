//! Nothing checks that a foreign kernel keeps to its operands.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    device.stream()?.launch(&[], |_, _| Ok(()))
}
