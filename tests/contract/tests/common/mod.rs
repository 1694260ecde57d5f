//! Supplies for the simulated NPU.

mod in_memory;

use std::fs;
use std::path::Path;

use aclguard_hal_contract::Supplies;
use aclguard_hal_mock::MockNpu;

/// Writes its files to `root`.
pub fn supplies(npu: &MockNpu, root: &Path) -> Supplies {
    let mut supplies = in_memory::supplies(npu, root);
    supplies.folder.iter().for_each(|folder| fs::create_dir(folder).unwrap());
    supplies.images.drain(..).for_each(|(path, image)| fs::write(path, image).unwrap());
    supplies
}

/// The one test that needs a video codec.
pub const NEEDS_H264: &str = "media::a_video_survives_h264";
