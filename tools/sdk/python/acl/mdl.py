"""Models, their descriptions and datasets."""

from __future__ import annotations

import ctypes
from typing import Any

from . import _native

_MOST = 128


class _Dims(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * _MOST),
        ("count", ctypes.c_size_t),
        ("dims", ctypes.c_int64 * _MOST),
    )


class _Batches(ctypes.Structure):
    _fields_ = (("count", ctypes.c_size_t), ("sizes", ctypes.c_uint64 * _MOST))


class _Resolutions(ctypes.Structure):
    _fields_ = (("count", ctypes.c_size_t), ("sizes", ctypes.c_uint64 * 2 * _MOST))


def _dims(function: str, model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    out = _Dims()
    result = _native.code(function, model_desc, index, out)
    name = out.name.decode(errors="replace")
    return {"name": name, "dimCount": out.count, "dims": out.dims[: out.count]}, result


def get_input_dims(model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    return _dims("aclmdlGetInputDims", model_desc, index)


def get_output_dims(model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    return _dims("aclmdlGetOutputDims", model_desc, index)


def get_cur_output_dims(model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    return _dims("aclmdlGetCurOutputDims", model_desc, index)


def set_input_dynamic_dims(model_id: int, dataset: int, index: int, dims: dict[str, Any]) -> int:
    values = (ctypes.c_int64 * _MOST)(*dims["dims"])
    given = _Dims(dims.get("name", "").encode(), dims["dimCount"], values)
    return _native.code("aclmdlSetInputDynamicDims", model_id, dataset, index, given)


def get_dynamic_batch(model_desc: int) -> tuple[dict[str, Any], int]:
    out = _Batches()
    result = _native.code("aclmdlGetDynamicBatch", model_desc, out)
    return {"batchCount": out.count, "batch": out.sizes[: out.count]}, result


def get_dynamic_hw(model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    out = _Resolutions()
    result = _native.code("aclmdlGetDynamicHW", model_desc, index, out)
    return {"hwCount": out.count, "hw": [list(pair) for pair in out.sizes[: out.count]]}, result


def add_dataset_buffer(dataset: int, data_buffer: int) -> tuple[int, int]:
    return dataset, _native.code("aclmdlAddDatasetBuffer", dataset, data_buffer)


def set_dataset_tensor_desc(dataset: int, tensor_desc: int, index: int) -> tuple[int, int]:
    return dataset, _native.code("aclmdlSetDatasetTensorDesc", dataset, tensor_desc, index)


# The rest is written by `cargo xtask codegen`, from hal/src/table.
# fmt: off


def create_dataset() -> int:
    return _native.word("aclmdlCreateDataset")


def create_desc() -> int:
    return _native.word("aclmdlCreateDesc")


def destroy_dataset(dataset: int) -> int:
    return _native.code("aclmdlDestroyDataset", dataset)


def destroy_desc(model_desc: int) -> int:
    return _native.code("aclmdlDestroyDesc", model_desc)


def execute(model_id: int, input: int, output: int) -> int:
    return _native.code("aclmdlExecute", model_id, input, output)


def execute_async(model_id: int, input: int, output: int, stream: int) -> int:
    return _native.code("aclmdlExecuteAsync", model_id, input, output, stream)


def get_dataset_buffer(dataset: int, index: int) -> int:
    return _native.word("aclmdlGetDatasetBuffer", dataset, index)


def get_dataset_num_buffers(dataset: int) -> int:
    return _native.word("aclmdlGetDatasetNumBuffers", dataset)


def get_dataset_tensor_desc(dataset: int, index: int) -> int:
    return _native.word("aclmdlGetDatasetTensorDesc", dataset, index)


def get_desc(model_desc: int, model_id: int) -> int:
    return _native.code("aclmdlGetDesc", model_desc, model_id)


def get_input_data_type(model_desc: int, index: int) -> int:
    return _native.code("aclmdlGetInputDataType", model_desc, index)


def get_input_format(model_desc: int, index: int) -> int:
    return _native.code("aclmdlGetInputFormat", model_desc, index)


def get_input_index_by_name(model_desc: int, name: str) -> tuple[int, int]:
    index = (ctypes.c_uint64 * 1)()
    result = _native.code("aclmdlGetInputIndexByName", model_desc, _native.text(name), index)
    return index[0], result


def get_input_name_by_index(model_desc: int, index: int) -> str | None:
    return _native.string("aclmdlGetInputNameByIndex", model_desc, index)


def get_input_size_by_index(model_desc: int, index: int) -> int:
    return _native.word("aclmdlGetInputSizeByIndex", model_desc, index)


def get_num_inputs(model_desc: int) -> int:
    return _native.word("aclmdlGetNumInputs", model_desc)


def get_num_outputs(model_desc: int) -> int:
    return _native.word("aclmdlGetNumOutputs", model_desc)


def get_output_data_type(model_desc: int, index: int) -> int:
    return _native.code("aclmdlGetOutputDataType", model_desc, index)


def get_output_format(model_desc: int, index: int) -> int:
    return _native.code("aclmdlGetOutputFormat", model_desc, index)


def get_output_index_by_name(model_desc: int, name: str) -> tuple[int, int]:
    index = (ctypes.c_uint64 * 1)()
    result = _native.code("aclmdlGetOutputIndexByName", model_desc, _native.text(name), index)
    return index[0], result


def get_output_name_by_index(model_desc: int, index: int) -> str | None:
    return _native.string("aclmdlGetOutputNameByIndex", model_desc, index)


def get_output_size_by_index(model_desc: int, index: int) -> int:
    return _native.word("aclmdlGetOutputSizeByIndex", model_desc, index)


def load_from_file(model_path: str) -> tuple[int, int]:
    model_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlLoadFromFile", _native.text(model_path), model_id)
    return model_id[0], result


def load_from_file_with_mem(model_path: str, work_ptr: int, work_size: int, weight_ptr: int, weight_size: int) -> tuple[int, int]:
    model_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlLoadFromFileWithMem", _native.text(model_path), model_id, work_ptr, work_size, weight_ptr, weight_size)
    return model_id[0], result


def load_from_mem(model: int, model_size: int) -> tuple[int, int]:
    model_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlLoadFromMem", model, model_size, model_id)
    return model_id[0], result


def load_from_mem_with_mem(model: int, model_size: int, work_ptr: int, work_size: int, weight_ptr: int, weight_size: int) -> tuple[int, int]:
    model_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlLoadFromMemWithMem", model, model_size, model_id, work_ptr, work_size, weight_ptr, weight_size)
    return model_id[0], result


def query_size(file_name: str) -> tuple[int, int, int]:
    work_size = (ctypes.c_uint64 * 1)()
    weight_size = (ctypes.c_uint64 * 1)()
    result = _native.code("aclmdlQuerySize", _native.text(file_name), work_size, weight_size)
    return work_size[0], weight_size[0], result


def set_dynamic_batch_size(model_id: int, dataset: int, index: int, batch_size: int) -> int:
    return _native.code("aclmdlSetDynamicBatchSize", model_id, dataset, index, batch_size)


def set_dynamic_hw_size(model_id: int, dataset: int, index: int, height: int, width: int) -> int:
    return _native.code("aclmdlSetDynamicHWSize", model_id, dataset, index, height, width)


def unload(model_id: int) -> int:
    return _native.code("aclmdlUnload", model_id)
