"""Single operators. The simulated NPU runs them only as stubs, under `--stub-kernels`."""

from __future__ import annotations

import ctypes
from typing import Sequence

from . import _native


def set_model_dir(model_dir: str) -> int:
    return _native.code("aclopSetModelDir", _native.text(model_dir))


def create_attr() -> int:
    return _native.word("aclopCreateAttr")


def destroy_attr(attr: int) -> None:
    _native.word("aclopDestroyAttr", attr)


def set_attr_bool(attr: int, name: str, value: int) -> int:
    return _native.code("aclopSetAttrBool", attr, _native.text(name), value)


def set_attr_int(attr: int, name: str, value: int) -> int:
    return _native.code("aclopSetAttrInt", attr, _native.text(name), value)


def set_attr_float(attr: int, name: str, value: float) -> int:
    return _native.code("aclopSetAttrFloat", attr, _native.text(name), ctypes.c_float(value))


def set_attr_string(attr: int, name: str, value: str) -> int:
    return _native.code("aclopSetAttrString", attr, _native.text(name), _native.text(value))


def execute_v2(
    op_type: str,
    input_descs: Sequence[int],
    inputs: Sequence[int],
    output_descs: Sequence[int],
    outputs: Sequence[int],
    attr: int,
    stream: int,
) -> int:
    arguments: list[object] = [_native.text(op_type)]
    for descs, buffers in ((input_descs, inputs), (output_descs, outputs)):
        if len(descs) != len(buffers):
            raise ValueError(f"there are {len(descs)} descriptions for {len(buffers)} buffers")
        arguments += [len(descs), *(_native.array(ctypes.c_uint64, it) for it in (descs, buffers))]
    return _native.code("aclopExecuteV2", *arguments, attr, stream)
