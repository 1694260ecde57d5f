//! A callback runs on another thread.

fn main() -> aclguard_core::Result<()> {
    let device = aclguard_core::Runtime::new(aclguard_hal_mock::MockNpu::new())?.device(0)?;
    let counter = std::rc::Rc::new(0);
    device.stream()?.callback(move || drop(counter))
}
