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


class _Ranges(ctypes.Structure):
    _fields_ = (("count", ctypes.c_size_t), ("ranges", ctypes.c_int64 * 2 * _MOST))


class _AippDims(ctypes.Structure):
    _fields_ = (
        ("srcDims", _Dims),
        ("srcSize", ctypes.c_size_t),
        ("aippOutdims", _Dims),
        ("aippOutSize", ctypes.c_size_t),
    )


def _fields(kind: Any, names: str, count: int = 0) -> list[tuple[str, Any]]:
    """A field for each name, or `count` numbered ones."""
    numbers = [str(number) for number in range(count)] or [""]
    return [(name + number, kind) for name in names.split() for number in numbers]


_AIPP_SETTINGS = [
    *_fields(ctypes.c_int32, "inputFormat srcImageSizeW srcImageSizeH"),
    *_fields(ctypes.c_int8, "cropSwitch"),
    *_fields(ctypes.c_int32, "loadStartPosW loadStartPosH cropSizeW cropSizeH"),
    *_fields(ctypes.c_int8, "resizeSwitch"),
    *_fields(ctypes.c_int32, "resizeOutputW resizeOutputH"),
    *_fields(ctypes.c_int8, "paddingSwitch"),
    *_fields(ctypes.c_int32, "leftPaddingSize rightPaddingSize topPaddingSize bottomPaddingSize"),
    *_fields(ctypes.c_int8, "cscSwitch rbuvSwapSwitch axSwapSwitch singleLineMode"),
    *_fields(ctypes.c_int32, "matrixR0C matrixR1C matrixR2C outputBias inputBias", 3),
    *_fields(ctypes.c_int32, "meanChn", 4),
    *_fields(ctypes.c_float, "minChn varReciChn", 4),
    *_fields(ctypes.c_int32, "srcFormat srcDatatype"),
    *_fields(ctypes.c_size_t, "srcDimNum shapeCount"),
]


class _AippInfo(ctypes.Structure):
    _fields_ = (*_AIPP_SETTINGS, ("outDims", _AippDims * _MOST), ("extension", ctypes.c_void_p))


def _as_dict(dims: _Dims) -> dict[str, Any]:
    name = dims.name.decode(errors="replace")
    return {"name": name, "dimCount": dims.count, "dims": dims.dims[: dims.count]}


def _dims(function: str, model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    out = _Dims()
    result = _native.code(function, model_desc, index, out)
    return _as_dict(out), result


def get_input_dims_range(model_desc: int, index: int) -> tuple[dict[str, Any], int]:
    out = _Ranges()
    result = _native.code("aclmdlGetInputDimsRange", model_desc, index, out)
    return {"rangeCount": out.count, "range": [list(it) for it in out.ranges[: out.count]]}, result


def get_first_aipp_info(model_id: int, index: int) -> tuple[dict[str, Any], int]:
    out = _AippInfo()
    result = _native.code("aclmdlGetFirstAippInfo", model_id, index, out)
    shapes = [
        {
            "srcDims": _as_dict(it.srcDims),
            "srcSize": it.srcSize,
            "aippOutdims": _as_dict(it.aippOutdims),
            "aippOutSize": it.aippOutSize,
        }
        for it in out.outDims[: out.shapeCount]
    ]
    return {**{name: getattr(out, name) for name, _ in _AIPP_SETTINGS}, "outDims": shapes}, result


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


def bundle_get_model_id(bundle_id: int, index: int) -> tuple[int, int]:
    model_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlBundleGetModelId", bundle_id, index, model_id)
    return model_id[0], result


def bundle_get_model_num(bundle_id: int) -> tuple[int, int]:
    model_num = (ctypes.c_uint64 * 1)()
    result = _native.code("aclmdlBundleGetModelNum", bundle_id, model_num)
    return model_num[0], result


def bundle_load_from_file(model_path: str) -> tuple[int, int]:
    bundle_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlBundleLoadFromFile", _native.text(model_path), bundle_id)
    return bundle_id[0], result


def bundle_load_from_mem(model: int, model_size: int) -> tuple[int, int]:
    bundle_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclmdlBundleLoadFromMem", model, model_size, bundle_id)
    return bundle_id[0], result


def bundle_unload(bundle_id: int) -> int:
    return _native.code("aclmdlBundleUnload", bundle_id)


def create_aipp(batch_size: int) -> int:
    return _native.word("aclmdlCreateAIPP", batch_size)


def create_dataset() -> int:
    return _native.word("aclmdlCreateDataset")


def create_desc() -> int:
    return _native.word("aclmdlCreateDesc")


def destroy_aipp(aipp_parms_set: int) -> int:
    return _native.code("aclmdlDestroyAIPP", aipp_parms_set)


def destroy_dataset(dataset: int) -> int:
    return _native.code("aclmdlDestroyDataset", dataset)


def destroy_desc(model_desc: int) -> int:
    return _native.code("aclmdlDestroyDesc", model_desc)


def execute(model_id: int, input: int, output: int) -> int:
    return _native.code("aclmdlExecute", model_id, input, output)


def execute_async(model_id: int, input: int, output: int, stream: int) -> int:
    return _native.code("aclmdlExecuteAsync", model_id, input, output, stream)


def get_aipp_type(model_id: int, index: int) -> tuple[int, int, int]:
    type = (ctypes.c_int32 * 1)()
    dynamic_attached_data_index = (ctypes.c_uint64 * 1)()
    result = _native.code("aclmdlGetAippType", model_id, index, type, dynamic_attached_data_index)
    return type[0], dynamic_attached_data_index[0], result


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


def set_aipp_ax_swap_switch(aipp_parms_set: int, ax_swap_switch: int) -> int:
    return _native.code("aclmdlSetAIPPAxSwapSwitch", aipp_parms_set, ax_swap_switch)


def set_aipp_by_input_index(model_id: int, dataset: int, index: int, aipp_parms_set: int) -> int:
    return _native.code("aclmdlSetAIPPByInputIndex", model_id, dataset, index, aipp_parms_set)


def set_aipp_crop_params(aipp_parms_set: int, crop_switch: int, crop_start_pos_w: int, crop_start_pos_h: int, crop_size_w: int, crop_size_h: int, batch_index: int) -> int:
    return _native.code("aclmdlSetAIPPCropParams", aipp_parms_set, crop_switch, crop_start_pos_w, crop_start_pos_h, crop_size_w, crop_size_h, batch_index)


def set_aipp_csc_params(aipp_parms_set: int, csc_switch: int, csc_matrix_r0c0: int, csc_matrix_r0c1: int, csc_matrix_r0c2: int, csc_matrix_r1c0: int, csc_matrix_r1c1: int, csc_matrix_r1c2: int, csc_matrix_r2c0: int, csc_matrix_r2c1: int, csc_matrix_r2c2: int, csc_output_bias_r0: int, csc_output_bias_r1: int, csc_output_bias_r2: int, csc_input_bias_r0: int, csc_input_bias_r1: int, csc_input_bias_r2: int) -> int:
    return _native.code("aclmdlSetAIPPCscParams", aipp_parms_set, csc_switch, csc_matrix_r0c0, csc_matrix_r0c1, csc_matrix_r0c2, csc_matrix_r1c0, csc_matrix_r1c1, csc_matrix_r1c2, csc_matrix_r2c0, csc_matrix_r2c1, csc_matrix_r2c2, csc_output_bias_r0, csc_output_bias_r1, csc_output_bias_r2, csc_input_bias_r0, csc_input_bias_r1, csc_input_bias_r2)


def set_aipp_dtc_pixel_mean(aipp_parms_set: int, dtc_pixel_mean_chn0: int, dtc_pixel_mean_chn1: int, dtc_pixel_mean_chn2: int, dtc_pixel_mean_chn3: int, batch_index: int) -> int:
    return _native.code("aclmdlSetAIPPDtcPixelMean", aipp_parms_set, dtc_pixel_mean_chn0, dtc_pixel_mean_chn1, dtc_pixel_mean_chn2, dtc_pixel_mean_chn3, batch_index)


def set_aipp_dtc_pixel_min(aipp_parms_set: int, dtc_pixel_min_chn0: float, dtc_pixel_min_chn1: float, dtc_pixel_min_chn2: float, dtc_pixel_min_chn3: float, batch_index: int) -> int:
    return _native.code("aclmdlSetAIPPDtcPixelMin", aipp_parms_set, ctypes.c_float(dtc_pixel_min_chn0), ctypes.c_float(dtc_pixel_min_chn1), ctypes.c_float(dtc_pixel_min_chn2), ctypes.c_float(dtc_pixel_min_chn3), batch_index)


def set_aipp_input_format(aipp_parms_set: int, input_format: int) -> int:
    return _native.code("aclmdlSetAIPPInputFormat", aipp_parms_set, input_format)


def set_aipp_padding_params(aipp_parms_set: int, padding_switch: int, padding_size_top: int, padding_size_bottom: int, padding_size_left: int, padding_size_right: int, batch_index: int) -> int:
    return _native.code("aclmdlSetAIPPPaddingParams", aipp_parms_set, padding_switch, padding_size_top, padding_size_bottom, padding_size_left, padding_size_right, batch_index)


def set_aipp_pixel_var_reci(aipp_parms_set: int, dtc_pixel_var_reci_chn0: float, dtc_pixel_var_reci_chn1: float, dtc_pixel_var_reci_chn2: float, dtc_pixel_var_reci_chn3: float, batch_index: int) -> int:
    return _native.code("aclmdlSetAIPPPixelVarReci", aipp_parms_set, ctypes.c_float(dtc_pixel_var_reci_chn0), ctypes.c_float(dtc_pixel_var_reci_chn1), ctypes.c_float(dtc_pixel_var_reci_chn2), ctypes.c_float(dtc_pixel_var_reci_chn3), batch_index)


def set_aipp_rbuv_swap_switch(aipp_parms_set: int, rbuv_swap_switch: int) -> int:
    return _native.code("aclmdlSetAIPPRbuvSwapSwitch", aipp_parms_set, rbuv_swap_switch)


def set_aipp_scf_params(aipp_parms_set: int, scf_switch: int, scf_input_size_w: int, scf_input_size_h: int, scf_output_size_w: int, scf_output_size_h: int, batch_index: int) -> int:
    return _native.code("aclmdlSetAIPPScfParams", aipp_parms_set, scf_switch, scf_input_size_w, scf_input_size_h, scf_output_size_w, scf_output_size_h, batch_index)


def set_aipp_src_image_size(aipp_parms_set: int, src_image_size_w: int, src_image_size_h: int) -> int:
    return _native.code("aclmdlSetAIPPSrcImageSize", aipp_parms_set, src_image_size_w, src_image_size_h)


def set_dynamic_batch_size(model_id: int, dataset: int, index: int, batch_size: int) -> int:
    return _native.code("aclmdlSetDynamicBatchSize", model_id, dataset, index, batch_size)


def set_dynamic_hw_size(model_id: int, dataset: int, index: int, height: int, width: int) -> int:
    return _native.code("aclmdlSetDynamicHWSize", model_id, dataset, index, height, width)


def set_input_aipp(model_id: int, dataset: int, index: int, aipp_parms_set: int) -> int:
    return _native.code("aclmdlSetInputAIPP", model_id, dataset, index, aipp_parms_set)


def unload(model_id: int) -> int:
    return _native.code("aclmdlUnload", model_id)
