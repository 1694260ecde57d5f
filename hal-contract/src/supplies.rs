//! What some tests need and cannot make through the `Hal`: a kernel, compiled models and a folder.

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aclguard_hal::{HalResult, RawStream};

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
    /// An empty folder that the test may write in.
    pub folder: Option<PathBuf>,
}

pub(crate) fn supplied<'a, T>(supply: &'a Option<T>, what: &str) -> Result<&'a T, Unmet> {
    supply.as_ref().ok_or_else(|| Unmet::Skipped(format!("no {what} was supplied")))
}

pub(crate) fn c_path(path: &Path) -> Result<CString, Unmet> {
    CString::new(path.as_os_str().as_encoded_bytes()).map_err(failed)
}
