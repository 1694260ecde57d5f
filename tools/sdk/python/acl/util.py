"""Addresses of Python's own memory, and threads. Only the functions named for numpy need it."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import operator
import threading
from typing import Any, Callable, Sequence

from . import _native

_INVALID_PARAM = 100000
# numpy's character for each of its type numbers that is plain data.
_NUMPY_TYPES = {**dict(enumerate("?bBhHiIlLqQfdgFDG")), 23: "e"}
# Python cannot cancel a thread, so one that blocks for this long is left behind.
_STOP_SECONDS = 5

# AclLite takes the address of a temporary, and works because the freed bytes are seldom reused at
# once. Here they would be, since the simulated NPU's memory comes from the same heap.
_lately_lent: collections.deque[bytes] = collections.deque(maxlen=8)
_threads: dict[int, threading.Thread] = {}
_stopping: set[threading.Thread] = set()


class _Stopped(BaseException):
    """Unwinds a thread that was told to stop."""


def bytes_to_ptr(data: bytes) -> int:
    """The address of the bytes themselves, which the caller must keep alive."""
    if not isinstance(data, bytes):
        raise TypeError(f"expected bytes, not {type(data).__name__}")
    _lately_lent.append(data)
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def ptr_to_bytes(ptr: int, size: int) -> bytes:
    """A copy of the memory."""
    _native.check_cpu_read(ptr, size)
    return bytes((ctypes.c_char * size).from_address(operator.index(ptr))) if size else b""


def numpy_to_ptr(data: Any) -> int:
    """The address of the array's first element. The caller must keep the array alive."""
    import numpy

    if not isinstance(data, numpy.ndarray):
        raise TypeError(f"expected a numpy array, not {type(data).__name__}")
    return int(data.ctypes.data)


def numpy_contiguous_to_ptr(data: Any) -> tuple[int, Any]:
    """The address of a dense array with the same values, and that array."""
    numpy_to_ptr(data)
    dense = data if data.flags.c_contiguous else data.copy(order="C")
    return numpy_to_ptr(dense), dense


def ptr_to_numpy(ptr: int, shape: Sequence[int], type_num: int) -> Any:
    """An array that lies in the memory itself. `type_num` is one of numpy's, such as 11 for float32."""
    import numpy

    if operator.index(type_num) not in _NUMPY_TYPES:
        raise ValueError(f"{type_num} is not numpy's number for a numeric type")
    dtype = numpy.dtype(_NUMPY_TYPES[type_num])
    size = dtype.itemsize
    for length in shape:
        size *= operator.index(length)
    _native.check_cpu_read(ptr, size)
    memory = (ctypes.c_char * size).from_address(operator.index(ptr)) if size else bytearray()
    return numpy.ndarray(tuple(shape), dtype, memoryview(memory))


def start_thread(fn: Callable[[Any], object], args: Any) -> tuple[int, int]:
    """Runs `fn(args)` on a new thread, and returns the id that subscriptions and channels take."""
    if not callable(fn):
        raise TypeError(f"expected a function, not {type(fn).__name__}")

    def run() -> None:
        with contextlib.suppress(_Stopped):
            fn(args)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    _threads[thread.ident or 0] = thread
    return thread.ident or 0, 0


def stop_thread(thread_id: int) -> int:
    """Waits for the thread, which ends at its next `process_report` if not sooner."""
    thread = _threads.pop(operator.index(thread_id), None)
    if thread is None:
        return _INVALID_PARAM
    _stopping.add(thread)
    if thread is not threading.current_thread():
        thread.join(_STOP_SECONDS)
    if not thread.is_alive():
        _stopping.discard(thread)
    return 0


def _end_if_stopped() -> None:
    if _stopping and threading.current_thread() in _stopping:
        raise _Stopped
