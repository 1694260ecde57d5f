"""Devices, contexts, streams, events, memory and callbacks."""

from __future__ import annotations

import ctypes
from typing import Any, Callable

from . import _callbacks, _native, util


def _run_callback(number: int) -> None:
    function, data = _callbacks.take(number)
    function(data)


_RUN_CALLBACK = _callbacks.entry(_run_callback, 1)


def launch_callback(fn: Callable[[Any], object], user_data: Any, block: int, stream: int) -> int:
    _callbacks.check_callable(fn)
    lent = (fn, user_data)
    return _callbacks.call_lending("aclrtLaunchCallback", (_RUN_CALLBACK,), lent, block, stream)


def process_report(timeout: int) -> int:
    util._end_if_stopped()
    return _native.code("aclrtProcessReport", timeout)


def set_exception_info_callback(fn: Callable[[int], object] | None) -> int:
    if fn is not None:
        _callbacks.check_callable(fn)
    return _native.code("aclrtSetExceptionInfoCallback", _callbacks.entry(fn, 1) if fn else 0)


def _physical_properties(prop: dict[str, Any]) -> ctypes.Array[Any]:
    kinds = [prop[key] for key in ("handleType", "allocationType", "memAttr")]
    location = [prop["location"][key] for key in ("id", "type")]
    return _native.array(ctypes.c_int32, [*kinds, *location, 0, prop["reserve"], 0])


def malloc_physical(size: int, prop: dict[str, Any], flags: int) -> tuple[int, int]:
    handle = ctypes.c_uint64()
    result = _native.code("aclrtMallocPhysical", handle, size, _physical_properties(prop), flags)
    return handle.value, result


def mem_get_allocation_granularity(prop: dict[str, Any], option: int) -> tuple[int, int]:
    size, properties = ctypes.c_uint64(), _physical_properties(prop)
    result = _native.code("aclrtMemGetAllocationGranularity", properties, option, size)
    return size.value, result


def mem_set_pid_to_shareable_handle(shareable_handle: int, pid: list[int]) -> int:
    pids = _native.array(ctypes.c_int32, pid)
    return _native.code("aclrtMemSetPidToShareableHandle", shareable_handle, pids, len(pids))


# The rest is written by `cargo xtask codegen`, from hal/src/table.
# fmt: off


def create_context(device_id: int) -> tuple[int, int]:
    context = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateContext", context, device_id)
    return context[0], result


def create_event() -> tuple[int, int]:
    event = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateEvent", event)
    return event[0], result


def create_event_ex_with_flag(flag: int) -> tuple[int, int]:
    event = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateEventExWithFlag", event, flag)
    return event[0], result


def create_event_with_flag(flag: int) -> tuple[int, int]:
    event = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateEventWithFlag", event, flag)
    return event[0], result


def create_stream() -> tuple[int, int]:
    stream = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateStream", stream)
    return stream[0], result


def create_stream_with_config(priority: int, flag: int) -> tuple[int, int]:
    stream = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateStreamWithConfig", stream, priority, flag)
    return stream[0], result


def destroy_context(context: int) -> int:
    return _native.code("aclrtDestroyContext", context)


def destroy_event(event: int) -> int:
    return _native.code("aclrtDestroyEvent", event)


def destroy_stream(stream: int) -> int:
    return _native.code("aclrtDestroyStream", stream)


def destroy_stream_force(stream: int) -> int:
    return _native.code("aclrtDestroyStreamForce", stream)


def event_elapsed_time(start_event: int, end_event: int) -> tuple[float, int]:
    ms = (ctypes.c_float * 1)()
    result = _native.code("aclrtEventElapsedTime", ms, start_event, end_event)
    return ms[0], result


def free(dev_ptr: int) -> int:
    return _native.code("aclrtFree", dev_ptr)


def free_host(host_ptr: int) -> int:
    return _native.code("aclrtFreeHost", host_ptr)


def get_context() -> tuple[int, int]:
    context = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtGetCurrentContext", context)
    return context[0], result


def get_device() -> tuple[int, int]:
    device_id = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtGetDevice", device_id)
    return device_id[0], result


def get_device_count() -> tuple[int, int]:
    count = (ctypes.c_uint32 * 1)()
    result = _native.code("aclrtGetDeviceCount", count)
    return count[0], result


def get_mem_info(attr: int) -> tuple[int, int, int]:
    free = (ctypes.c_uint64 * 1)()
    total = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtGetMemInfo", attr, free, total)
    return free[0], total[0], result


def get_run_mode() -> tuple[int, int]:
    run_mode = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtGetRunMode", run_mode)
    return run_mode[0], result


def malloc(size: int, policy: int) -> tuple[int, int]:
    dev_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMalloc", dev_ptr, size, policy)
    return dev_ptr[0], result


def malloc_host(size: int) -> tuple[int, int]:
    host_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMallocHost", host_ptr, size)
    return host_ptr[0], result


def memcpy(dst: int, dest_max: int, src: int, count: int, kind: int) -> int:
    return _native.code("aclrtMemcpy", dst, dest_max, src, count, kind)


def memcpy_async(dst: int, dest_max: int, src: int, count: int, kind: int, stream: int) -> int:
    return _native.code("aclrtMemcpyAsync", dst, dest_max, src, count, kind, stream)


def memset(dev_ptr: int, max_count: int, value: int, count: int) -> int:
    return _native.code("aclrtMemset", dev_ptr, max_count, value, count)


def memset_async(dev_ptr: int, max_count: int, value: int, count: int, stream: int) -> int:
    return _native.code("aclrtMemsetAsync", dev_ptr, max_count, value, count, stream)


def query_event_status(event: int) -> tuple[int, int]:
    status = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtQueryEventStatus", event, status)
    return status[0], result


def record_event(event: int, stream: int) -> int:
    return _native.code("aclrtRecordEvent", event, stream)


def reset_device(device_id: int) -> int:
    return _native.code("aclrtResetDevice", device_id)


def reset_event(event: int, stream: int) -> int:
    return _native.code("aclrtResetEvent", event, stream)


def set_context(context: int) -> int:
    return _native.code("aclrtSetCurrentContext", context)


def set_device(device_id: int) -> int:
    return _native.code("aclrtSetDevice", device_id)


def stream_wait_event(stream: int, event: int) -> int:
    return _native.code("aclrtStreamWaitEvent", stream, event)


def subscribe_report(thread_id: int, stream: int) -> int:
    return _native.code("aclrtSubscribeReport", thread_id, stream)


def synchronize_device() -> int:
    return _native.code("aclrtSynchronizeDevice")


def synchronize_event(event: int) -> int:
    return _native.code("aclrtSynchronizeEvent", event)


def synchronize_stream(stream: int) -> int:
    return _native.code("aclrtSynchronizeStream", stream)


def synchronize_stream_with_timeout(stream: int, timeout: int) -> int:
    return _native.code("aclrtSynchronizeStreamWithTimeout", stream, timeout)


def unsubscribe_report(thread_id: int, stream: int) -> int:
    return _native.code("aclrtUnSubscribeReport", thread_id, stream)
