"""Calls into the layer, and tells it which line of the program each call comes from."""

from __future__ import annotations

import atexit
import ctypes
import operator
import os
import sys
import sysconfig
import traceback
from types import CodeType, FrameType
from typing import Any, Iterable

_WORD_MASK = (1 << 64) - 1
_LIBRARIES = tuple(
    folder + os.sep
    for folder in [
        os.path.dirname(__file__),
        *map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]),
    ]
)

try:
    _layer = ctypes.CDLL("libascendcl.so")
    _describe_caller = _layer.aclguard_describe_caller
except (OSError, AttributeError) as error:
    raise ImportError(
        "this `acl` is aclguard's stand-in; run the program with `aclguard run --mock`, "
        f"or source the set_env.sh that `aclguard sdk` writes ({error})"
    ) from error

_describe_caller.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_char_p]
_describe_caller.restype = ctypes.c_uint64
_swap_caller = _layer.aclguard_swap_caller
_swap_caller.argtypes = [ctypes.c_uint64]
_swap_caller.restype = ctypes.c_uint64
_cpu_reads = _layer.aclguard_cpu_reads
_cpu_reads.argtypes = [ctypes.c_uint64] * 3
_cpu_reads.restype = ctypes.c_bool

_functions: dict[str, Any] = {}
_origins: dict[tuple[CodeType, str, int, str], int] = {}


def _origin() -> int:
    """The layer's name for the innermost line outside this package."""
    own: FrameType = sys._getframe()
    while own.f_back is not None and own.f_back.f_globals.get("__package__") == __package__:
        own = own.f_back
    # A function that `atexit` calls has no frame above it.
    module = own.f_globals["__name__"].replace("._top", "")
    return _describe(own.f_back or own, f"{module}.{own.f_code.co_name}")


def _describe(caller: FrameType, callee: str) -> int:
    code = caller.f_code
    # Equal code objects may be of different files.
    key = (code, code.co_filename, caller.f_lineno or 0, callee)
    if key not in _origins:
        is_file = os.path.isfile(code.co_filename)
        _origins[key] = _describe_caller(
            os.fsencode(os.path.abspath(code.co_filename) if is_file else code.co_filename),
            key[2],
            code.co_name.encode(),
            callee.encode(),
        )
    return _origins[key]


def _locate() -> int:
    """The line whose load or store the layer has trapped, outside installed libraries if it can."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())][1:]
    own = [frame for frame in frames if not frame.f_code.co_filename.startswith(_LIBRARIES)]
    return _describe((own or frames)[0], "") if frames else 0


_locator = ctypes.CFUNCTYPE(ctypes.c_uint64)(_locate)
_layer.aclguard_set_locator(_locator)
# The layer must not call into an interpreter that is shutting down.
atexit.register(_layer.aclguard_set_locator, None)


def _argument(value: Any) -> Any:
    if isinstance(value, (ctypes.Array, ctypes.c_char_p, ctypes.c_float, ctypes.c_double)):
        return value
    if isinstance(value, (ctypes._SimpleCData, ctypes.Structure)):
        return ctypes.byref(value)
    return ctypes.c_uint64(operator.index(value) & _WORD_MASK)


def _call(name: str, result_type: Any, arguments: Iterable[Any]) -> Any:
    if name not in _functions:
        function = _layer[name]
        function.restype = result_type
        _functions[name] = function
    passed = [_argument(argument) for argument in arguments]
    # A finalizer or a signal handler may make this call just before another one's.
    waiting = _swap_caller(_origin())
    try:
        return _functions[name](*passed)
    finally:
        if waiting:
            _swap_caller(waiting)


def word(name: str, *arguments: Any) -> int:
    """Calls a C function, and returns all 64 bits of its result.

    A `ctypes` integer or structure is passed by its address. A value of any other type than
    `ctypes` has must be an integer.
    """
    return int(_call(name, ctypes.c_uint64, arguments))


def double(name: str, *arguments: Any) -> float:
    """Calls a C function that returns a `double`."""
    return float(_call(name, ctypes.c_double, arguments))


def code(name: str, *arguments: Any) -> int:
    """Calls a C function that returns a code or an enumerator."""
    return ctypes.c_int32(word(name, *arguments)).value


def string(name: str, *arguments: Any) -> str | None:
    """Calls a C function that returns a string or NULL."""
    address = word(name, *arguments)
    return ctypes.string_at(address).decode(errors="replace") if address else None


def text(value: str) -> ctypes.c_char_p:
    if not isinstance(value, str):
        raise TypeError(f"expected a str, not {type(value).__name__}")
    if "\0" in value:
        raise ValueError("embedded null character")
    return ctypes.c_char_p(os.fsencode(value))


def counted_text(value: str) -> tuple[ctypes.c_char_p, int]:
    return text(value), len(os.fsencode(value))


def array(element: Any, values: Iterable[int]) -> ctypes.Array[Any]:
    integers = [operator.index(value) for value in values]
    result: ctypes.Array[Any] = (element * len(integers))(*integers)
    return result


def check_cpu_read(address: int, size: int) -> None:
    """Has the layer judge a read by the CPU, and raises where a real one would crash."""
    address, size = operator.index(address), operator.index(size)
    if size < 0:
        raise ValueError(f"the size {size} is negative")
    if size > 0 and (address <= 0 or not _cpu_reads(_origin(), address, size)):
        raise ValueError(f"the CPU cannot read {size} bytes at {address:#x}")
