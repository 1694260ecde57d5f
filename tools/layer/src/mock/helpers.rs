//! The `aclnn` functions that work on the host and launch nothing.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_hal::AclCode;
use aclguard_hal_mock::c_interface::Handle;
use aclguard_hal_mock::c_interface::operators::{
    INVALID_PARAMETER, NULL_PARAMETER, Operand, quantization_words,
};

use super::operators::{for_program, give_array};
use super::words::{Out, array, constant};
use super::{Refusal, Result, handlers};

/// It belongs to the process, and outlives `aclFinalize`. Our random operators do not read it.
static RANDOM_MODE: AtomicI32 = AtomicI32::new(0);

fn require(holds: bool, reason: &str) -> Result {
    holds.then_some(()).ok_or_else(|| Refusal::new(INVALID_PARAMETER, reason))
}

/// Some of these functions answer NULL with the status of an inner error.
fn given<T>(argument: Option<T>) -> Result<T> {
    let code = AclCode(constant!(ACLNN_ERR_INNER_NULLPTR) as i32);
    argument.ok_or_else(|| Refusal::new(code, "an argument is NULL"))
}

handlers! {
    |npu|
    aclnnCalculateMatmulWeightSize(shape: Handle<Operand>, size: Out<u64>) =>
        size.set(npu.matmul_weight_size(&npu.integers(shape)?, None)?);
    aclnnCalculateMatmulWeightSizeV2(shape: Handle<Operand>, data_type: i32, size: Out<u64>) =>
        size.set(npu.matmul_weight_size(&npu.integers(shape)?, Some(data_type))?);
    aclnnCalculateConvolutionWeightSize(shape: Handle<Operand>, transposed: u32, groups: i64, data_type: i32, size: Out<u64>) =>
        size.set(npu.convolution_weight_size(&npu.integers(shape)?, transposed as u8 != 0, groups, data_type)?);
    aclnnNpuFormatCastCalculateSizeAndFormat(
        tensor: Option<Handle<Operand>>, format: i32, partner: i32, start: Out<*mut i64>, rank: Out<usize>, actual: Out<i32>
    ) => {
        let (dims, format) = npu.cast_layout(given(tensor)?, format, partner)?;
        actual.set(format);
        give_array(&dims, start, rank)?
    };
    aclnnTransSparse4to2Para(
        weight: *mut i8, shape: Option<Handle<Operand>>,
        values: Option<Out<*mut i8>>, dims: Option<Out<*mut i64>>, rank: Option<Out<usize>>,
        positions: Option<Out<*mut u8>>, position_dims: Option<Out<*mut i64>>, position_rank: Option<Out<usize>>
    ) => {
        let (values, dims, rank) = (given(values)?, given(dims)?, given(rank)?);
        let (positions, position_dims, position_rank) = (given(positions)?, given(position_dims)?, given(position_rank)?);
        let (weight, shape) = (given(NonNull::new(weight))?, npu.integers(given(shape)?)?);
        require(shape.len() == 2 && shape.iter().all(|dim| *dim >= 0), "`shape` needs 2 values that are not negative")?;
        let (rows, length) = (shape[0] as usize, shape[1] as usize);
        let mut sparse = npu.sparse_weight(array(weight.as_ptr(), rows.saturating_mul(length))?, length)?;
        values.set(for_program(&sparse.values)?);
        positions.set(for_program(&sparse.positions)?);
        give_array(&sparse.dims, dims, rank)?;
        sparse.dims[3] /= 4;
        give_array(&sparse.dims, position_dims, position_rank)?
    };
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
    aclnnReselectStaticKernelWithPath(path: Option<&CStr>) => {
        let path = path.ok_or_else(|| Refusal::new(NULL_PARAMETER, "`staticKernelPath` is NULL"))?;
        require(Path::new(OsStr::from_bytes(path.to_bytes())).exists(), "`staticKernelPath` does not exist")?
    };
}
