"""Collections, markers and subscriptions."""

from __future__ import annotations

import ctypes
from typing import Sequence

from . import _native

_LONGEST_TEXT = 4096
# A subscription keeps the address of its descriptor.
_descriptors: dict[int, ctypes.c_int] = {}


def init(path: str) -> int:
    return _native.code("aclprofInit", *_native.counted_text(path))


def set_config(config_type: int, config: str) -> int:
    return _native.code("aclprofSetConfig", config_type, *_native.counted_text(config))


def create_config(devices: Sequence[int], metrics: int, events: int, data_types: int) -> int:
    ids = _native.array(ctypes.c_uint32, devices)
    return _native.word("aclprofCreateConfig", ids, len(ids), metrics, events, data_types)


def mark_ex(message: str, stream: int) -> int:
    return _native.code("aclprofMarkEx", *_native.counted_text(message), stream)


def create_subscribe_config(switch: int, metrics: int, fd: int) -> int:
    descriptor = _descriptors.setdefault(fd, ctypes.c_int(fd))
    return _native.word("aclprofCreateSubscribeConfig", switch, metrics, descriptor)


def model_un_subscribe(model_id: int) -> int:
    return model_unsubscribe(model_id)


def _text(function: str, op_info: int, length: int, index: int, size: int) -> tuple[str, int]:
    if not 0 <= size <= _LONGEST_TEXT:
        raise ValueError(f"the size must be from 0 to {_LONGEST_TEXT}")
    out = ctypes.create_string_buffer(size + 1)
    result = _native.code(function, op_info, length, index, out, size)
    return out.value.decode(errors="replace"), result


def get_op_name(op_info: int, op_info_len: int, index: int, size: int) -> tuple[str, int]:
    return _text("aclprofGetOpName", op_info, op_info_len, index, size)


def get_op_type(op_info: int, op_info_len: int, index: int, size: int) -> tuple[str, int]:
    return _text("aclprofGetOpType", op_info, op_info_len, index, size)


def get_op_name_v2(op_info: int, op_info_len: int, index: int) -> tuple[str, int]:
    size, result = get_op_name_len(op_info, op_info_len, index)
    return ("", result) if result else get_op_name(op_info, op_info_len, index, size)


def get_op_type_v2(op_info: int, op_info_len: int, index: int) -> tuple[str, int]:
    size, result = get_op_type_len(op_info, op_info_len, index)
    return ("", result) if result else get_op_type(op_info, op_info_len, index, size)


# The rest is written by `cargo xtask codegen`, from hal/src/table.
# fmt: off


def create_stamp() -> int:
    return _native.word("aclprofCreateStamp")


def create_step_info() -> int:
    return _native.word("aclprofCreateStepInfo")


def destroy_config(profiler_config: int) -> int:
    return _native.code("aclprofDestroyConfig", profiler_config)


def destroy_stamp(stamp: int) -> None:
    _native.word("aclprofDestroyStamp", stamp)


def destroy_step_info(stepinfo: int) -> None:
    _native.word("aclprofDestroyStepInfo", stepinfo)


def destroy_subscribe_config(prof_subscribe_config: int) -> int:
    return _native.code("aclprofDestroySubscribeConfig", prof_subscribe_config)


def finalize() -> int:
    return _native.code("aclprofFinalize")


def get_model_id(op_info: int, op_info_len: int, index: int) -> int:
    return _native.word("aclprofGetModelId", op_info, op_info_len, index)


def get_op_desc_size() -> tuple[int, int]:
    op_desc_size = (ctypes.c_uint64 * 1)()
    result = _native.code("aclprofGetOpDescSize", op_desc_size)
    return op_desc_size[0], result


def get_op_duration(op_info: int, op_info_len: int, index: int) -> int:
    return _native.word("aclprofGetOpDuration", op_info, op_info_len, index)


def get_op_end(op_info: int, op_info_len: int, index: int) -> int:
    return _native.word("aclprofGetOpEnd", op_info, op_info_len, index)


def get_op_name_len(op_info: int, op_info_len: int, index: int) -> tuple[int, int]:
    op_name_len = (ctypes.c_uint64 * 1)()
    result = _native.code("aclprofGetOpNameLen", op_info, op_info_len, index, op_name_len)
    return op_name_len[0], result


def get_op_num(op_info: int, op_info_len: int) -> tuple[int, int]:
    op_number = (ctypes.c_uint32 * 1)()
    result = _native.code("aclprofGetOpNum", op_info, op_info_len, op_number)
    return op_number[0], result


def get_op_start(op_info: int, op_info_len: int, index: int) -> int:
    return _native.word("aclprofGetOpStart", op_info, op_info_len, index)


def get_op_type_len(op_info: int, op_info_len: int, index: int) -> tuple[int, int]:
    op_type_len = (ctypes.c_uint64 * 1)()
    result = _native.code("aclprofGetOpTypeLen", op_info, op_info_len, index, op_type_len)
    return op_type_len[0], result


def get_step_timestamp(step_info: int, tag: int, stream: int) -> int:
    return _native.code("aclprofGetStepTimestamp", step_info, tag, stream)


def mark(stamp: int) -> int:
    return _native.code("aclprofMark", stamp)


def model_subscribe(model_id: int, prof_subscribe_config: int) -> int:
    return _native.code("aclprofModelSubscribe", model_id, prof_subscribe_config)


def model_unsubscribe(model_id: int) -> int:
    return _native.code("aclprofModelUnSubscribe", model_id)


def pop() -> int:
    return _native.code("aclprofPop")


def push(stamp: int) -> int:
    return _native.code("aclprofPush", stamp)


def range_start(stamp: int) -> tuple[int, int]:
    range_id = (ctypes.c_uint32 * 1)()
    result = _native.code("aclprofRangeStart", stamp, range_id)
    return range_id[0], result


def range_stop(range_id: int) -> int:
    return _native.code("aclprofRangeStop", range_id)


def set_stamp_trace_message(stamp: int, msg: str, msg_len: int) -> int:
    return _native.code("aclprofSetStampTraceMessage", stamp, _native.text(msg), msg_len)


def start(profiler_config: int) -> int:
    return _native.code("aclprofStart", profiler_config)


def stop(profiler_config: int) -> int:
    return _native.code("aclprofStop", profiler_config)
