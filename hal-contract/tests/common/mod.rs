//! Supplies for the simulated NPU.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use aclguard_hal_contract::Supplies;
use aclguard_hal_mock::MockNpu;

/// Writes its files to `root`.
pub fn supplies(npu: &MockNpu, root: &Path) -> Supplies {
    let (npu, folder) = (npu.clone(), root.join("results"));
    fs::create_dir(&folder).unwrap();
    let kernel = move |address: *mut u8, value: u8, count, stream| {
        let start = address.addr();
        // SAFETY: the tests read the memory only after a wait.
        unsafe {
            npu.launch(Some(stream), move |kernel| {
                (start..start + count).try_for_each(|address| kernel.write(address, value))
            })
        }
    };
    Supplies { kernel: Some(Arc::new(kernel)), folder: Some(folder), ..Supplies::default() }
}
