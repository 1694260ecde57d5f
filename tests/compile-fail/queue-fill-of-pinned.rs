//! The runtime would fill host memory at once, outside the stream's order.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    device.stream()?.fill(&mut device.pinned::<u8>(1)?, 0)
}
