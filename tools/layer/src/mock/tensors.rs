//! Tensor descriptions.

use std::ffi::CStr;
use std::ptr::NonNull;

use aclguard_hal::{DataType, Models, RawTensorDesc, TensorFormat};

use super::words::{Out, array, constant};
use super::{Refusal, handlers};

/// The first dimension of a shape whose rank is open. As a `size_t` it is also `ACL_UNKNOWN_RANK`.
const ANY_RANK: i64 = -2;

handlers! {
    |npu|
    aclCreateTensorDesc(data_type: i32, rank: usize, dims: *mut i64, format: i32) =>
        npu.create_tensor_desc(DataType(data_type), array(dims, rank)?, TensorFormat(format))?;
    aclDestroyTensorDesc(tensor: Option<RawTensorDesc>) => tensor.map_or(Ok(()), |it| npu.destroy_tensor_desc(it))?;
    aclTransTensorDescFormat(tensor: RawTensorDesc, format: i32, converted: Out<u64>) =>
        converted.give(npu.convert_tensor_desc(tensor, format)?);

    aclSetTensorOriginShape(tensor: RawTensorDesc, rank: i32, dims: *mut i64) => {
        let dims = array(dims, rank.max(0) as usize)?.to_vec();
        npu.tensor_desc(tensor, |it| it.dims = dims)?
    };
    aclSetTensorShape | aclSetTensorStorageShape(tensor: RawTensorDesc, rank: i32, dims: *mut i64) => {
        let dims = array(dims, rank.max(0) as usize)?.to_vec();
        npu.tensor_desc(tensor, |it| it.storage_dims = Some(dims))?
    };
    aclSetTensorOriginFormat(tensor: Option<RawTensorDesc>, format: i32) =>
        tensor.map_or(Ok(()), |it| npu.tensor_desc(it, |it| it.format = TensorFormat(format)))?;
    aclSetTensorFormat | aclSetTensorStorageFormat(tensor: Option<RawTensorDesc>, format: i32) =>
        tensor.map_or(Ok(()), |it| npu.tensor_desc(it, |it| it.storage_format = Some(TensorFormat(format))))?;
    aclSetTensorShapeRange(tensor: RawTensorDesc, count: usize, ranges: *mut [i64; 2]) => {
        let ranges = array(ranges, count)?.to_vec();
        npu.tensor_desc(tensor, |it| it.ranges = ranges)?
    };
    aclSetTensorDescName(tensor: RawTensorDesc, name: Option<&CStr>) => {
        let name = name.unwrap_or_default().to_owned();
        npu.tensor_desc(tensor, |it| it.name = name)?
    };
    aclSetTensorConst(tensor: RawTensorDesc, value: NonNull<u8>, length: usize) => {
        let value = array(value.as_ptr(), length)?.to_vec();
        npu.tensor_desc(tensor, |it| it.value = Some(value))?
    };
    aclSetTensorPlaceMent(tensor: RawTensorDesc, place: i64) =>
        npu.tensor_desc(tensor, |it| it.is_on_host = place != constant!(ACL_MEMTYPE_DEVICE))?;
    // These serve only the compiler of single operators, and no getter gives them back.
    aclSetTensorValueRange | aclSetTensorDynamicInput(tensor: RawTensorDesc) => npu.tensor_desc(tensor, |_| ())?;

    aclGetTensorDescType(tensor: RawTensorDesc) => npu.tensor_data_type(tensor)?;
    aclGetTensorDescFormat(tensor: RawTensorDesc) => npu.tensor_format(tensor)?;
    aclGetTensorDescSize(tensor: RawTensorDesc) => npu.tensor_size(tensor)?;
    aclGetTensorDescNumDims(tensor: RawTensorDesc) => match npu.tensor_rank(tensor)? {
        1.. if npu.tensor_dim(tensor, 0)? == ANY_RANK => ANY_RANK as usize,
        rank => rank,
    };
    aclGetTensorDescDim(tensor: RawTensorDesc, index: usize) => npu.tensor_dim(tensor, index)?;
    aclGetTensorDescDimV2(tensor: RawTensorDesc, index: usize, dim: Out<i64>) => dim.set(npu.tensor_dim(tensor, index)?);
    aclGetTensorDescDimRange(tensor: RawTensorDesc, index: usize, room: usize, range: Out<[i64; 2]>) => {
        let found = npu.tensor_desc(tensor, |it| it.ranges.get(index).copied())?.filter(|_| room >= 2);
        range.set(found.ok_or_else(|| Refusal::invalid("there is no such range, or no room for it"))?)
    };
    aclGetTensorDescElementCount(tensor: RawTensorDesc) => npu.tensor_desc(tensor, |it| it.element_count())?;
    aclGetTensorDescName(tensor: RawTensorDesc) => npu.tensor_desc(tensor, |it| it.name.as_ptr())?;
    // Only `aclmdlCreateAndGetOpDesc` makes arrays of descriptions, or gives one an address.
    aclGetTensorDescByIndex(tensor: RawTensorDesc, index: usize) =>
        npu.tensor_desc(tensor, |_| (index == 0).then_some(tensor))?;
    aclGetTensorDescAddress(tensor: RawTensorDesc) => npu.tensor_desc(tensor, |_| ())?;
}
