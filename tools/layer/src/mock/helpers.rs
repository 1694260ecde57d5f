//! The `aclnn` functions that work on the host and launch nothing.

use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::operators::{
    INVALID_PARAMETER, NULL_PARAMETER, Operand, quantization_words,
};

use super::operators::give_array;
use super::words::{Out, array};
use super::{Refusal, Result, handlers};

/// It belongs to the process, and outlives `aclFinalize`. No random operator is computed, so none reads it.
static RANDOM_MODE: AtomicI32 = AtomicI32::new(0);

fn require(holds: bool, reason: &str) -> Result {
    holds.then_some(()).ok_or_else(|| Refusal::new(INVALID_PARAMETER, reason))
}

handlers! {
    |npu|
    aclnnCalculateMatmulWeightSize(shape: Handle<Operand>, size: Out<u64>) =>
        size.set(npu.matmul_weight_size(shape, None)?);
    aclnnCalculateMatmulWeightSizeV2(shape: Handle<Operand>, data_type: i32, size: Out<u64>) =>
        size.set(npu.matmul_weight_size(shape, Some(data_type))?);
    aclnnTransQuantParam(
        scales: *mut f32, scale_count: usize, offsets: *mut f32, offset_count: usize,
        start: Option<Out<*mut u64>>, count: Option<Out<usize>>
    ) => {
        require(offsets.is_null() == (offset_count == 0), "`offsetSize` must be 0 exactly if `offsetArray` is NULL")?;
        require(!scales.is_null() && scale_count > 0, "there is no scale")?;
        let (start, count) = start.zip(count).ok_or_else(|| Refusal::new(NULL_PARAMETER, "an output is NULL"))?;
        give_array(&quantization_words(array(scales, scale_count)?, array(offsets, offset_count)?), start, count)?
    };
    aclnnSetPytorchRandom(mode: i32) => {
        require(matches!(mode, 0 | 1), "`pytorchRandom` must be 0 or 1")?;
        RANDOM_MODE.store(mode, Relaxed)
    };
    aclnnGetPytorchRandom() => RANDOM_MODE.load(Relaxed) as u64;
    aclnnReselectStaticKernel() => ();
}
