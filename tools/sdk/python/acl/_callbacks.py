"""Python objects as the user data of C callbacks."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any, Callable

from ._native import code

_numbers = itertools.count(1)
_pending: dict[int, Any] = {}
# Never dropped, since a channel may call one for as long as the program runs.
_entries: list[Any] = []


def call_lending(name: str, before: tuple[Any, ...], data: Any, *after: Any) -> int:
    """Calls a C function with a number in place of `data`, which `take` exchanges for it."""
    number, result = next(_numbers), -1
    _pending[number] = data
    try:
        result = code(name, *before, number, *after)
    finally:
        if result != 0:
            _pending.pop(number, None)
    return result


def take(number: int) -> Any:
    return _pending.pop(number, None)


def entry(function: Callable[..., object], words: int) -> int:
    """The address of a C function that takes this many words."""
    _entries.append(ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * words)(function))
    return ctypes.cast(_entries[-1], ctypes.c_void_p).value or 0


def check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")
