//! A handle cannot outlive fixed storage.

fn main() -> aclguard_core::Result<()> {
    let npu = aclguard_hal_mock::MockNpu::new();
    let device = {
        let mut storage = aclguard_core::storage! {};
        aclguard_core::Runtime::with_storage(&npu, &mut storage)?.device(0)?
    };
    device.synchronize()
}
