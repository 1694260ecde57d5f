"""The functions that stand directly in `acl`."""

from __future__ import annotations

import ctypes
from typing import Sequence

from . import _native


def init(config_path: str = "") -> int:
    return _native.code("aclInit", _native.text(config_path))


def app_log(log_level: int, message: str) -> None:
    nowhere, plain = _native.text(""), _native.text("%s")
    _native.word("aclAppLog", log_level, nowhere, nowhere, 0, plain, _native.text(message))


def create_tensor_desc(data_type: int, dims: Sequence[int], format: int) -> int:
    shape = _native.array(ctypes.c_int64, dims)
    return _native.word("aclCreateTensorDesc", data_type, len(shape), shape, format)


def _set_dims(function: str, desc: int, dims: Sequence[int]) -> int:
    shape = _native.array(ctypes.c_int64, dims)
    return _native.code(function, desc, len(shape), shape)


def set_tensor_shape(desc: int, dims: Sequence[int]) -> int:
    return _set_dims("aclSetTensorShape", desc, dims)


def set_tensor_origin_shape(desc: int, dims: Sequence[int]) -> int:
    return _set_dims("aclSetTensorOriginShape", desc, dims)


def set_tensor_storage_shape(desc: int, dims: Sequence[int]) -> int:
    return _set_dims("aclSetTensorStorageShape", desc, dims)


def get_tensor_desc_dim(desc: int, index: int) -> int:
    return ctypes.c_int64(_native.word("aclGetTensorDescDim", desc, index)).value


# The rest is written by `cargo xtask codegen`, from hal/src/table.
# fmt: off


def create_data_buffer(data: int, size: int) -> int:
    return _native.word("aclCreateDataBuffer", data, size)


def data_type_size(data_type: int) -> int:
    return _native.word("aclDataTypeSize", data_type)


def destroy_data_buffer(data_buffer: int) -> int:
    return _native.code("aclDestroyDataBuffer", data_buffer)


def destroy_tensor_desc(desc: int) -> None:
    _native.word("aclDestroyTensorDesc", desc)


def finalize() -> int:
    return _native.code("aclFinalize")


def get_data_buffer_addr(data_buffer: int) -> int:
    return _native.word("aclGetDataBufferAddr", data_buffer)


def get_data_buffer_size(data_buffer: int) -> int:
    return _native.word("aclGetDataBufferSize", data_buffer) & 0xFFFFFFFF


def get_data_buffer_size_v2(data_buffer: int) -> int:
    return _native.word("aclGetDataBufferSizeV2", data_buffer)


def get_recent_err_msg() -> str | None:
    return _native.string("aclGetRecentErrMsg")


def get_tensor_desc_dim_v2(desc: int, index: int) -> tuple[int, int]:
    dim_size = (ctypes.c_int64 * 1)()
    result = _native.code("aclGetTensorDescDimV2", desc, index, dim_size)
    return dim_size[0], result


def get_tensor_desc_element_count(desc: int) -> int:
    return _native.word("aclGetTensorDescElementCount", desc)


def get_tensor_desc_format(desc: int) -> int:
    return _native.code("aclGetTensorDescFormat", desc)


def get_tensor_desc_name(desc: int) -> str | None:
    return _native.string("aclGetTensorDescName", desc)


def get_tensor_desc_num_dims(desc: int) -> int:
    return _native.word("aclGetTensorDescNumDims", desc)


def get_tensor_desc_size(desc: int) -> int:
    return _native.word("aclGetTensorDescSize", desc)


def get_tensor_desc_type(desc: int) -> int:
    return _native.code("aclGetTensorDescType", desc)


def set_tensor_const(desc: int, data_buffer: int, length: int) -> int:
    return _native.code("aclSetTensorConst", desc, data_buffer, length)


def set_tensor_desc_name(desc: int, name: str) -> None:
    _native.word("aclSetTensorDescName", desc, _native.text(name))


def set_tensor_dynamic_input(desc: int, dynamic_input_name: str) -> int:
    return _native.code("aclSetTensorDynamicInput", desc, _native.text(dynamic_input_name))


def set_tensor_format(desc: int, format: int) -> int:
    return _native.code("aclSetTensorFormat", desc, format)


def set_tensor_origin_format(desc: int, format: int) -> int:
    return _native.code("aclSetTensorOriginFormat", desc, format)


def set_tensor_place_ment(desc: int, mem_type: int) -> int:
    return _native.code("aclSetTensorPlaceMent", desc, mem_type)


def set_tensor_storage_format(desc: int, format: int) -> int:
    return _native.code("aclSetTensorStorageFormat", desc, format)


def update_data_buffer(data_buffer: int, data: int, size: int) -> int:
    return _native.code("aclUpdateDataBuffer", data_buffer, data, size)


def get_soc_name() -> str | None:
    return _native.string("aclrtGetSocName")
