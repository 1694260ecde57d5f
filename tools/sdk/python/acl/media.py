"""Image and video processing."""

from __future__ import annotations

import ctypes
from typing import Any, Callable, Sequence

from . import _callbacks, _native

FrameCallback = Callable[[int, int, Any], object]


def _frame_entry(callback: FrameCallback) -> int:
    _callbacks.check_callable(callback)
    return _callbacks.entry(lambda given, out, data: callback(given, out, _callbacks.take(data)), 3)


def vdec_set_channel_desc_callback(channel_desc: int, callback: FrameCallback) -> int:
    return _native.code("aclvdecSetChannelDescCallback", channel_desc, _frame_entry(callback))


def venc_set_channel_desc_callback(channel_desc: int, callback: FrameCallback) -> int:
    return _native.code("aclvencSetChannelDescCallback", channel_desc, _frame_entry(callback))


def _set_by_number(function: str, desc: int, which: int, value: Any, wide: Sequence[int]) -> int:
    number = _frame_entry(value) if callable(value) else value
    cell = _native.array(ctypes.c_uint64 if which in wide else ctypes.c_uint32, [number])
    return _native.code(function, desc, which, ctypes.sizeof(cell), cell)


def vdec_set_channel_desc_param(channel_desc: int, param_type: int, param: Any) -> int:
    thread_and_callback = (2, 3)
    function = "aclvdecSetChannelDescParam"
    return _set_by_number(function, channel_desc, param_type, param, thread_and_callback)


def venc_set_channel_desc_param(channel_desc: int, param_type: int, param: Any) -> int:
    thread_callback_and_buffer = (0, 1, 7)
    function = "aclvencSetChannelDescParam"
    return _set_by_number(function, channel_desc, param_type, param, thread_callback_and_buffer)


def vdec_send_frame(channel_desc: int, input: int, output: int, config: int, user_data: Any) -> int:
    before = (channel_desc, input, output, config)
    return _callbacks.call_lending("aclvdecSendFrame", before, user_data)


def venc_send_frame(channel_desc: int, input: int, output: int, config: int, user_data: Any) -> int:
    before = (channel_desc, input, output, config)
    return _callbacks.call_lending("aclvencSendFrame", before, user_data)


def dvpp_jpeg_encode_async(
    channel_desc: int, input_desc: int, data: int, size_ptr: int, config: int, stream: int
) -> int:
    """The size is read and later written at `size_ptr`, as 32 bits."""
    arguments = (channel_desc, input_desc, data, size_ptr, config, stream)
    return _native.code("acldvppJpegEncodeAsync", *arguments)


def _batch(
    function: str,
    channel_desc: int,
    inputs: int,
    counts: Sequence[int],
    outputs: int,
    areas: Sequence[Sequence[int]],
    stream: int,
) -> tuple[int, int]:
    numbers = _native.array(ctypes.c_uint32, counts)
    lists = [_native.array(ctypes.c_uint64, handles) for handles in areas]
    if any(len(handles) < sum(numbers) for handles in lists):
        raise ValueError(f"the counts ask for {sum(numbers)} areas")
    arguments = (channel_desc, inputs, numbers, len(numbers), outputs, *lists, stream)
    return outputs, _native.code(function, *arguments)


def dvpp_vpc_batch_crop_async(
    channel_desc: int,
    inputs: int,
    roi_nums: Sequence[int],
    outputs: int,
    crop_areas: Sequence[int],
    stream: int,
) -> tuple[int, int]:
    function = "acldvppVpcBatchCropAsync"
    return _batch(function, channel_desc, inputs, roi_nums, outputs, [crop_areas], stream)


def dvpp_vpc_batch_crop_and_paste_async(
    channel_desc: int,
    inputs: int,
    roi_nums: Sequence[int],
    outputs: int,
    crop_areas: Sequence[int],
    paste_areas: Sequence[int],
    stream: int,
) -> tuple[int, int]:
    function, areas = "acldvppVpcBatchCropAndPasteAsync", [crop_areas, paste_areas]
    return _batch(function, channel_desc, inputs, roi_nums, outputs, areas, stream)


def dvpp_set_border_config_value(border_config: int, index: int, value: float) -> int:
    return _native.code("acldvppSetBorderConfigValue", border_config, index, ctypes.c_double(value))


def dvpp_get_border_config_value(border_config: int, index: int) -> float:
    return _native.double("acldvppGetBorderConfigValue", border_config, index)


# The rest is written by `cargo xtask codegen`, from hal/src/table.
# fmt: off


def dvpp_clear_hist(hist: int) -> int:
    return _native.code("acldvppClearHist", hist)


def dvpp_create_batch_pic_desc(batch_size: int) -> int:
    return _native.word("acldvppCreateBatchPicDesc", batch_size)


def dvpp_create_border_config() -> int:
    return _native.word("acldvppCreateBorderConfig")


def dvpp_create_channel(channel_desc: int) -> int:
    return _native.code("acldvppCreateChannel", channel_desc)


def dvpp_create_channel_desc() -> int:
    return _native.word("acldvppCreateChannelDesc")


def dvpp_create_hist() -> int:
    return _native.word("acldvppCreateHist")


def dvpp_create_jpege_config() -> int:
    return _native.word("acldvppCreateJpegeConfig")


def dvpp_create_lut_map() -> int:
    return _native.word("acldvppCreateLutMap")


def dvpp_create_pic_desc() -> int:
    return _native.word("acldvppCreatePicDesc")


def dvpp_create_resize_config() -> int:
    return _native.word("acldvppCreateResizeConfig")


def dvpp_create_roi_config(left: int, right: int, top: int, bottom: int) -> int:
    return _native.word("acldvppCreateRoiConfig", left, right, top, bottom)


def dvpp_create_stream_desc() -> int:
    return _native.word("acldvppCreateStreamDesc")


def dvpp_destroy_batch_pic_desc(batch_pic_desc: int) -> int:
    return _native.code("acldvppDestroyBatchPicDesc", batch_pic_desc)


def dvpp_destroy_border_config(border_config: int) -> int:
    return _native.code("acldvppDestroyBorderConfig", border_config)


def dvpp_destroy_channel(channel_desc: int) -> int:
    return _native.code("acldvppDestroyChannel", channel_desc)


def dvpp_destroy_channel_desc(channel_desc: int) -> int:
    return _native.code("acldvppDestroyChannelDesc", channel_desc)


def dvpp_destroy_hist(hist: int) -> int:
    return _native.code("acldvppDestroyHist", hist)


def dvpp_destroy_jpege_config(jpege_config: int) -> int:
    return _native.code("acldvppDestroyJpegeConfig", jpege_config)


def dvpp_destroy_lut_map(lut_map: int) -> int:
    return _native.code("acldvppDestroyLutMap", lut_map)


def dvpp_destroy_pic_desc(pic_desc: int) -> int:
    return _native.code("acldvppDestroyPicDesc", pic_desc)


def dvpp_destroy_resize_config(resize_config: int) -> int:
    return _native.code("acldvppDestroyResizeConfig", resize_config)


def dvpp_destroy_roi_config(roi_config: int) -> int:
    return _native.code("acldvppDestroyRoiConfig", roi_config)


def dvpp_destroy_stream_desc(stream_desc: int) -> int:
    return _native.code("acldvppDestroyStreamDesc", stream_desc)


def dvpp_free(dev_ptr: int) -> int:
    return _native.code("acldvppFree", dev_ptr)


def dvpp_get_border_config_border_type(border_config: int) -> int:
    return _native.code("acldvppGetBorderConfigBorderType", border_config)


def dvpp_get_border_config_bottom(border_config: int) -> int:
    return _native.word("acldvppGetBorderConfigBottom", border_config) & 0xFFFFFFFF


def dvpp_get_border_config_left(border_config: int) -> int:
    return _native.word("acldvppGetBorderConfigLeft", border_config) & 0xFFFFFFFF


def dvpp_get_border_config_right(border_config: int) -> int:
    return _native.word("acldvppGetBorderConfigRight", border_config) & 0xFFFFFFFF


def dvpp_get_border_config_top(border_config: int) -> int:
    return _native.word("acldvppGetBorderConfigTop", border_config) & 0xFFFFFFFF


def dvpp_get_hist_data(hist: int, dim: int) -> tuple[int, int, int]:
    data = (ctypes.c_uint64 * 1)()
    len = (ctypes.c_uint16 * 1)()
    result = _native.code("acldvppGetHistData", hist, dim, data, len)
    return data[0], len[0], result


def dvpp_get_hist_dims(hist: int) -> int:
    return _native.word("acldvppGetHistDims", hist) & 0xFFFFFFFF


def dvpp_get_hist_ret_code(hist: int) -> int:
    return _native.word("acldvppGetHistRetCode", hist) & 0xFFFFFFFF


def dvpp_get_lut_map_data(lut_map: int, dim: int) -> tuple[int, int, int]:
    data = (ctypes.c_uint64 * 1)()
    len = (ctypes.c_uint32 * 1)()
    result = _native.code("acldvppGetLutMapData", lut_map, dim, data, len)
    return data[0], len[0], result


def dvpp_get_lut_map_dims(lut_map: int) -> int:
    return _native.word("acldvppGetLutMapDims", lut_map) & 0xFFFFFFFF


def dvpp_get_pic_desc(batch_pic_desc: int, index: int) -> int:
    return _native.word("acldvppGetPicDesc", batch_pic_desc, index)


def dvpp_get_pic_desc_data(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescData", pic_desc)


def dvpp_get_pic_desc_format(pic_desc: int) -> int:
    return _native.code("acldvppGetPicDescFormat", pic_desc)


def dvpp_get_pic_desc_height(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescHeight", pic_desc) & 0xFFFFFFFF


def dvpp_get_pic_desc_height_stride(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescHeightStride", pic_desc) & 0xFFFFFFFF


def dvpp_get_pic_desc_ret_code(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescRetCode", pic_desc) & 0xFFFFFFFF


def dvpp_get_pic_desc_size(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescSize", pic_desc) & 0xFFFFFFFF


def dvpp_get_pic_desc_width(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescWidth", pic_desc) & 0xFFFFFFFF


def dvpp_get_pic_desc_width_stride(pic_desc: int) -> int:
    return _native.word("acldvppGetPicDescWidthStride", pic_desc) & 0xFFFFFFFF


def dvpp_get_stream_desc_data(stream_desc: int) -> int:
    return _native.word("acldvppGetStreamDescData", stream_desc)


def dvpp_get_stream_desc_ret_code(stream_desc: int) -> int:
    return _native.word("acldvppGetStreamDescRetCode", stream_desc) & 0xFFFFFFFF


def dvpp_get_stream_desc_size(stream_desc: int) -> int:
    return _native.word("acldvppGetStreamDescSize", stream_desc) & 0xFFFFFFFF


def dvpp_jpeg_decode_async(channel_desc: int, data: int, size: int, output_desc: int, stream: int) -> int:
    return _native.code("acldvppJpegDecodeAsync", channel_desc, data, size, output_desc, stream)


def dvpp_jpeg_get_image_info(data: int, size: int) -> tuple[int, int, int, int]:
    width = (ctypes.c_uint32 * 1)()
    height = (ctypes.c_uint32 * 1)()
    components = (ctypes.c_int32 * 1)()
    result = _native.code("acldvppJpegGetImageInfo", data, size, width, height, components)
    return width[0], height[0], components[0], result


def dvpp_jpeg_predict_dec_size(data: int, data_size: int, output_pixel_format: int) -> tuple[int, int]:
    dec_size = (ctypes.c_uint32 * 1)()
    result = _native.code("acldvppJpegPredictDecSize", data, data_size, output_pixel_format, dec_size)
    return dec_size[0], result


def dvpp_jpeg_predict_enc_size(input_desc: int, config: int) -> tuple[int, int]:
    size = (ctypes.c_uint32 * 1)()
    result = _native.code("acldvppJpegPredictEncSize", input_desc, config, size)
    return size[0], result


def dvpp_malloc(size: int) -> tuple[int, int]:
    dev_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("acldvppMalloc", dev_ptr, size)
    return dev_ptr[0], result


def dvpp_png_decode_async(channel_desc: int, data: int, size: int, output_desc: int, stream: int) -> int:
    return _native.code("acldvppPngDecodeAsync", channel_desc, data, size, output_desc, stream)


def dvpp_png_get_image_info(data: int, data_size: int) -> tuple[int, int, int, int]:
    width = (ctypes.c_uint32 * 1)()
    height = (ctypes.c_uint32 * 1)()
    components = (ctypes.c_int32 * 1)()
    result = _native.code("acldvppPngGetImageInfo", data, data_size, width, height, components)
    return width[0], height[0], components[0], result


def dvpp_png_predict_dec_size(data: int, data_size: int, output_pixel_format: int) -> tuple[int, int]:
    dec_size = (ctypes.c_uint32 * 1)()
    result = _native.code("acldvppPngPredictDecSize", data, data_size, output_pixel_format, dec_size)
    return dec_size[0], result


def dvpp_set_border_config_border_type(border_config: int, border_type: int) -> int:
    return _native.code("acldvppSetBorderConfigBorderType", border_config, border_type)


def dvpp_set_border_config_bottom(border_config: int, bottom: int) -> int:
    return _native.code("acldvppSetBorderConfigBottom", border_config, bottom)


def dvpp_set_border_config_left(border_config: int, left: int) -> int:
    return _native.code("acldvppSetBorderConfigLeft", border_config, left)


def dvpp_set_border_config_right(border_config: int, right: int) -> int:
    return _native.code("acldvppSetBorderConfigRight", border_config, right)


def dvpp_set_border_config_top(border_config: int, top: int) -> int:
    return _native.code("acldvppSetBorderConfigTop", border_config, top)


def dvpp_set_jpege_config_level(jpege_config: int, level: int) -> int:
    return _native.code("acldvppSetJpegeConfigLevel", jpege_config, level)


def dvpp_set_pic_desc_data(pic_desc: int, data_dev: int) -> int:
    return _native.code("acldvppSetPicDescData", pic_desc, data_dev)


def dvpp_set_pic_desc_format(pic_desc: int, format: int) -> int:
    return _native.code("acldvppSetPicDescFormat", pic_desc, format)


def dvpp_set_pic_desc_height(pic_desc: int, height: int) -> int:
    return _native.code("acldvppSetPicDescHeight", pic_desc, height)


def dvpp_set_pic_desc_height_stride(pic_desc: int, height_stride: int) -> int:
    return _native.code("acldvppSetPicDescHeightStride", pic_desc, height_stride)


def dvpp_set_pic_desc_size(pic_desc: int, size: int) -> int:
    return _native.code("acldvppSetPicDescSize", pic_desc, size)


def dvpp_set_pic_desc_width(pic_desc: int, width: int) -> int:
    return _native.code("acldvppSetPicDescWidth", pic_desc, width)


def dvpp_set_pic_desc_width_stride(pic_desc: int, width_stride: int) -> int:
    return _native.code("acldvppSetPicDescWidthStride", pic_desc, width_stride)


def dvpp_set_resize_config_interpolation(resize_config: int, interpolation: int) -> int:
    return _native.code("acldvppSetResizeConfigInterpolation", resize_config, interpolation)


def dvpp_set_roi_config(config: int, left: int, right: int, top: int, bottom: int) -> int:
    return _native.code("acldvppSetRoiConfig", config, left, right, top, bottom)


def dvpp_set_stream_desc_data(stream_desc: int, data_dev: int) -> int:
    return _native.code("acldvppSetStreamDescData", stream_desc, data_dev)


def dvpp_set_stream_desc_eos(stream_desc: int, eos: int) -> int:
    return _native.code("acldvppSetStreamDescEos", stream_desc, eos)


def dvpp_set_stream_desc_format(stream_desc: int, format: int) -> int:
    return _native.code("acldvppSetStreamDescFormat", stream_desc, format)


def dvpp_set_stream_desc_ret_code(stream_desc: int, ret_code: int) -> int:
    return _native.code("acldvppSetStreamDescRetCode", stream_desc, ret_code)


def dvpp_set_stream_desc_size(stream_desc: int, size: int) -> int:
    return _native.code("acldvppSetStreamDescSize", stream_desc, size)


def dvpp_set_stream_desc_timestamp(stream_desc: int, timestamp: int) -> int:
    return _native.code("acldvppSetStreamDescTimestamp", stream_desc, timestamp)


def dvpp_vpc_calc_hist_async(channel_desc: int, src_pic_desc: int, hist: int, reserve: int, stream: int) -> int:
    return _native.code("acldvppVpcCalcHistAsync", channel_desc, src_pic_desc, hist, reserve, stream)


def dvpp_vpc_convert_color_async(channel_desc: int, input_desc: int, output_desc: int, stream: int) -> int:
    return _native.code("acldvppVpcConvertColorAsync", channel_desc, input_desc, output_desc, stream)


def dvpp_vpc_crop_and_paste_async(channel_desc: int, input_desc: int, output_desc: int, crop_area: int, paste_area: int, stream: int) -> int:
    return _native.code("acldvppVpcCropAndPasteAsync", channel_desc, input_desc, output_desc, crop_area, paste_area, stream)


def dvpp_vpc_crop_async(channel_desc: int, input_desc: int, output_desc: int, crop_area: int, stream: int) -> int:
    return _native.code("acldvppVpcCropAsync", channel_desc, input_desc, output_desc, crop_area, stream)


def dvpp_vpc_crop_resize_async(channel_desc: int, input_desc: int, output_desc: int, crop_area: int, resize_config: int, stream: int) -> int:
    return _native.code("acldvppVpcCropResizeAsync", channel_desc, input_desc, output_desc, crop_area, resize_config, stream)


def dvpp_vpc_crop_resize_paste_async(channel_desc: int, input_desc: int, output_desc: int, crop_area: int, paste_area: int, resize_config: int, stream: int) -> int:
    return _native.code("acldvppVpcCropResizePasteAsync", channel_desc, input_desc, output_desc, crop_area, paste_area, resize_config, stream)


def dvpp_vpc_equalize_hist_async(channel_desc: int, input_desc: int, output_desc: int, lut_map: int, stream: int) -> int:
    return _native.code("acldvppVpcEqualizeHistAsync", channel_desc, input_desc, output_desc, lut_map, stream)


def dvpp_vpc_make_border_async(channel_desc: int, input_desc: int, output_desc: int, border_config: int, stream: int) -> int:
    return _native.code("acldvppVpcMakeBorderAsync", channel_desc, input_desc, output_desc, border_config, stream)


def dvpp_vpc_pyr_down_async(channel_desc: int, input_desc: int, output_desc: int, reserve: int, stream: int) -> int:
    return _native.code("acldvppVpcPyrDownAsync", channel_desc, input_desc, output_desc, reserve, stream)


def dvpp_vpc_resize_async(channel_desc: int, input_desc: int, output_desc: int, resize_config: int, stream: int) -> int:
    return _native.code("acldvppVpcResizeAsync", channel_desc, input_desc, output_desc, resize_config, stream)


def vdec_create_channel(channel_desc: int) -> int:
    return _native.code("aclvdecCreateChannel", channel_desc)


def vdec_create_channel_desc() -> int:
    return _native.word("aclvdecCreateChannelDesc")


def vdec_create_frame_config() -> int:
    return _native.word("aclvdecCreateFrameConfig")


def vdec_destroy_channel(channel_desc: int) -> int:
    return _native.code("aclvdecDestroyChannel", channel_desc)


def vdec_destroy_channel_desc(channel_desc: int) -> int:
    return _native.code("aclvdecDestroyChannelDesc", channel_desc)


def vdec_destroy_frame_config(vdec_frame_config: int) -> int:
    return _native.code("aclvdecDestroyFrameConfig", vdec_frame_config)


def vdec_get_channel_desc_out_mode(channel_desc: int) -> int:
    return _native.word("aclvdecGetChannelDescOutMode", channel_desc) & 0xFFFFFFFF


def vdec_set_channel_desc_bit_depth(channel_desc: int, bit_depth: int) -> int:
    return _native.code("aclvdecSetChannelDescBitDepth", channel_desc, bit_depth)


def vdec_set_channel_desc_channel_id(channel_desc: int, channel_id: int) -> int:
    return _native.code("aclvdecSetChannelDescChannelId", channel_desc, channel_id)


def vdec_set_channel_desc_entype(channel_desc: int, en_type: int) -> int:
    return _native.code("aclvdecSetChannelDescEnType", channel_desc, en_type)


def vdec_set_channel_desc_out_mode(channel_desc: int, out_mode: int) -> int:
    return _native.code("aclvdecSetChannelDescOutMode", channel_desc, out_mode)


def vdec_set_channel_desc_out_pic_format(channel_desc: int, out_pic_format: int) -> int:
    return _native.code("aclvdecSetChannelDescOutPicFormat", channel_desc, out_pic_format)


def vdec_set_channel_desc_out_pic_height(channel_desc: int, out_pic_height: int) -> int:
    return _native.code("aclvdecSetChannelDescOutPicHeight", channel_desc, out_pic_height)


def vdec_set_channel_desc_out_pic_width(channel_desc: int, out_pic_width: int) -> int:
    return _native.code("aclvdecSetChannelDescOutPicWidth", channel_desc, out_pic_width)


def vdec_set_channel_desc_ref_frame_num(channel_desc: int, ref_frame_num: int) -> int:
    return _native.code("aclvdecSetChannelDescRefFrameNum", channel_desc, ref_frame_num)


def vdec_set_channel_desc_thread_id(channel_desc: int, thread_id: int) -> int:
    return _native.code("aclvdecSetChannelDescThreadId", channel_desc, thread_id)


def venc_create_channel(channel_desc: int) -> int:
    return _native.code("aclvencCreateChannel", channel_desc)


def venc_create_channel_desc() -> int:
    return _native.word("aclvencCreateChannelDesc")


def venc_create_frame_config() -> int:
    return _native.word("aclvencCreateFrameConfig")


def venc_destroy_channel(channel_desc: int) -> int:
    return _native.code("aclvencDestroyChannel", channel_desc)


def venc_destroy_channel_desc(channel_desc: int) -> int:
    return _native.code("aclvencDestroyChannelDesc", channel_desc)


def venc_destroy_frame_config(config: int) -> int:
    return _native.code("aclvencDestroyFrameConfig", config)


def venc_get_frame_config_eos(config: int) -> int:
    return _native.word("aclvencGetFrameConfigEos", config) & 0xFF


def venc_get_frame_config_force_i_frame(config: int) -> int:
    return _native.word("aclvencGetFrameConfigForceIFrame", config) & 0xFF


def venc_set_channel_desc_entype(channel_desc: int, en_type: int) -> int:
    return _native.code("aclvencSetChannelDescEnType", channel_desc, en_type)


def venc_set_channel_desc_key_frame_interval(channel_desc: int, key_frame_interval: int) -> int:
    return _native.code("aclvencSetChannelDescKeyFrameInterval", channel_desc, key_frame_interval)


def venc_set_channel_desc_max_bit_rate(channel_desc: int, max_bit_rate: int) -> int:
    return _native.code("aclvencSetChannelDescMaxBitRate", channel_desc, max_bit_rate)


def venc_set_channel_desc_pic_format(channel_desc: int, pic_format: int) -> int:
    return _native.code("aclvencSetChannelDescPicFormat", channel_desc, pic_format)


def venc_set_channel_desc_pic_height(channel_desc: int, pic_height: int) -> int:
    return _native.code("aclvencSetChannelDescPicHeight", channel_desc, pic_height)


def venc_set_channel_desc_pic_width(channel_desc: int, pic_width: int) -> int:
    return _native.code("aclvencSetChannelDescPicWidth", channel_desc, pic_width)


def venc_set_channel_desc_rc_mode(channel_desc: int, rc_mode: int) -> int:
    return _native.code("aclvencSetChannelDescRcMode", channel_desc, rc_mode)


def venc_set_channel_desc_src_rate(channel_desc: int, src_rate: int) -> int:
    return _native.code("aclvencSetChannelDescSrcRate", channel_desc, src_rate)


def venc_set_channel_desc_thread_id(channel_desc: int, thread_id: int) -> int:
    return _native.code("aclvencSetChannelDescThreadId", channel_desc, thread_id)


def venc_set_frame_config_eos(config: int, eos: int) -> int:
    return _native.code("aclvencSetFrameConfigEos", config, eos)


def venc_set_frame_config_force_i_frame(config: int, force_iframe: int) -> int:
    return _native.code("aclvencSetFrameConfigForceIFrame", config, force_iframe)
