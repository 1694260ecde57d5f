//! What some tests need and cannot make through the `Hal`: a kernel, compiled models and a folder.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aclguard_hal::{HalResult, ModelSource, RawStream};

use crate::outcome::{Unmet, failed};

/// Queues one AI Core kernel that sets `count` bytes of device memory at `address` to `value`.
pub type FillKernel = Arc<dyn Fn(*mut u8, u8, usize, RawStream) -> HalResult<()> + Send + Sync>;

/// A test that needs what is not here is skipped, and says what it lacks.
///
/// Each model must be compiled for the chip, accept inputs of zeros, and give the same outputs for
/// them every time.
#[derive(Clone, Default)]
pub struct Supplies {
    /// The kernel for task groups.
    pub kernel: Option<FillKernel>,
    /// A model with fixed shapes, weights and at least one operator.
    pub model: Option<PathBuf>,
    /// A model with two or more batch sizes, whose first output has the batch as its first dimension.
    pub batch_model: Option<PathBuf>,
    /// A model with two or more resolutions.
    pub resolution_model: Option<PathBuf>,
    /// A model with two or more gears of dynamic dimensions.
    pub dims_model: Option<PathBuf>,
    /// A model with dynamic shapes, whose first input has a range with a top for each dimension.
    pub ranged_model: Option<PathBuf>,
    /// A model with static AIPP on its first input, and no gears.
    pub static_aipp_model: Option<PathBuf>,
    /// A model with dynamic AIPP on its first input, no gears, and a batch of one picture of 224x224.
    pub dynamic_aipp_model: Option<PathBuf>,
    /// An empty folder that the test may write in.
    pub folder: Option<PathBuf>,
    /// For a system with no files: the bytes of those models, which are then loaded from memory.
    pub images: Vec<(PathBuf, Vec<u8>)>,
}

/// A supplied model.
pub(crate) struct ModelFile<'a> {
    path: CString,
    image: Option<&'a [u8]>,
}

impl Supplies {
    pub(crate) fn file(&self, model: &Option<PathBuf>, what: &str) -> Result<ModelFile<'_>, Unmet> {
        let path = supplied(model, what)?;
        let image = self.images.iter().find(|(other, _)| other == path);
        Ok(ModelFile { path: c_path(path)?, image: image.map(|(_, image)| image.as_slice()) })
    }
}

impl ModelFile<'_> {
    pub fn source(&self) -> ModelSource<'_> {
        self.image.map_or(ModelSource::File(&self.path), ModelSource::Memory)
    }

    pub fn image(&self) -> Option<Vec<u8>> {
        self.image.map(<[u8]>::to_vec)
    }
}

/// Skips a test that is about files where there are none.
pub(crate) fn require_files() -> Result<(), Unmet> {
    if cfg!(all(target_family = "wasm", target_os = "unknown")) {
        return Err(Unmet::Skipped("this system has no files".to_owned()));
    }
    Ok(())
}

pub(crate) fn supplied<'a, T>(supply: &'a Option<T>, what: &str) -> Result<&'a T, Unmet> {
    supply.as_ref().ok_or_else(|| Unmet::Skipped(format!("no {what} was supplied")))
}

pub(crate) fn c_path(path: &Path) -> Result<CString, Unmet> {
    CString::new(path.as_os_str().as_encoded_bytes()).map_err(failed)
}
