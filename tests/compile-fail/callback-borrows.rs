//! A callback may run after its caller has returned.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let mut done = false;
    device.stream()?.callback(|| done = true)
}
