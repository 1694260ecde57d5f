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


def create_notify(flag: int) -> tuple[int, int]:
    notify = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateNotify", notify, flag)
    return notify[0], result


def create_stream() -> tuple[int, int]:
    stream = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateStream", stream)
    return stream[0], result


def create_stream_with_config(priority: int, flag: int) -> tuple[int, int]:
    stream = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtCreateStreamWithConfig", stream, priority, flag)
    return stream[0], result


def ctx_get_sys_param_opt(opt: int) -> tuple[int, int]:
    value = (ctypes.c_int64 * 1)()
    result = _native.code("aclrtCtxGetSysParamOpt", opt, value)
    return value[0], result


def ctx_set_sys_param_opt(opt: int, value: int) -> int:
    return _native.code("aclrtCtxSetSysParamOpt", opt, value)


def destroy_context(context: int) -> int:
    return _native.code("aclrtDestroyContext", context)


def destroy_event(event: int) -> int:
    return _native.code("aclrtDestroyEvent", event)


def destroy_notify(notify: int) -> int:
    return _native.code("aclrtDestroyNotify", notify)


def destroy_stream(stream: int) -> int:
    return _native.code("aclrtDestroyStream", stream)


def destroy_stream_force(stream: int) -> int:
    return _native.code("aclrtDestroyStreamForce", stream)


def device_can_access_peer(device_id: int, peer_device_id: int) -> tuple[int, int]:
    can_access_peer = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtDeviceCanAccessPeer", can_access_peer, device_id, peer_device_id)
    return can_access_peer[0], result


def device_disable_peer_access(peer_device_id: int) -> int:
    return _native.code("aclrtDeviceDisablePeerAccess", peer_device_id)


def device_enable_peer_access(peer_device_id: int, flags: int) -> int:
    return _native.code("aclrtDeviceEnablePeerAccess", peer_device_id, flags)


def device_get_bare_tgid() -> tuple[int, int]:
    pid = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtDeviceGetBareTgid", pid)
    return pid[0], result


def device_task_abort(device_id: int, timeout: int) -> int:
    return _native.code("aclrtDeviceTaskAbort", device_id, timeout)


def event_elapsed_time(start_event: int, end_event: int) -> tuple[float, int]:
    ms = (ctypes.c_float * 1)()
    result = _native.code("aclrtEventElapsedTime", ms, start_event, end_event)
    return ms[0], result


def free(dev_ptr: int) -> int:
    return _native.code("aclrtFree", dev_ptr)


def free_host(host_ptr: int) -> int:
    return _native.code("aclrtFreeHost", host_ptr)


def free_physical(handle: int) -> int:
    return _native.code("aclrtFreePhysical", handle)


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


def get_device_id_from_exception_info(info: int) -> int:
    return _native.word("aclrtGetDeviceIdFromExceptionInfo", info) & 0xFFFFFFFF


def get_device_info(device_id: int, attr: int) -> tuple[int, int]:
    value = (ctypes.c_int64 * 1)()
    result = _native.code("aclrtGetDeviceInfo", device_id, attr, value)
    return value[0], result


def get_device_sat_mode() -> tuple[int, int]:
    mode = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtGetDeviceSatMode", mode)
    return mode[0], result


def get_error_code_from_exception_info(info: int) -> int:
    return _native.word("aclrtGetErrorCodeFromExceptionInfo", info) & 0xFFFFFFFF


def get_mem_info(attr: int) -> tuple[int, int, int]:
    free = (ctypes.c_uint64 * 1)()
    total = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtGetMemInfo", attr, free, total)
    return free[0], total[0], result


def get_overflow_status(output_addr: int, output_size: int, stream: int) -> int:
    return _native.code("aclrtGetOverflowStatus", output_addr, output_size, stream)


def get_run_mode() -> tuple[int, int]:
    run_mode = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtGetRunMode", run_mode)
    return run_mode[0], result


def get_stream_id_from_exception_info(info: int) -> int:
    return _native.word("aclrtGetStreamIdFromExceptionInfo", info) & 0xFFFFFFFF


def get_stream_overflow_switch(stream: int) -> tuple[int, int]:
    flag = (ctypes.c_uint32 * 1)()
    result = _native.code("aclrtGetStreamOverflowSwitch", stream, flag)
    return flag[0], result


def get_sys_param_opt(opt: int) -> tuple[int, int]:
    value = (ctypes.c_int64 * 1)()
    result = _native.code("aclrtGetSysParamOpt", opt, value)
    return value[0], result


def get_task_id_from_exception_info(info: int) -> int:
    return _native.word("aclrtGetTaskIdFromExceptionInfo", info) & 0xFFFFFFFF


def malloc(size: int, policy: int) -> tuple[int, int]:
    dev_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMalloc", dev_ptr, size, policy)
    return dev_ptr[0], result


def malloc_align32(size: int, policy: int) -> tuple[int, int]:
    dev_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMallocAlign32", dev_ptr, size, policy)
    return dev_ptr[0], result


def malloc_cached(size: int, policy: int) -> tuple[int, int]:
    dev_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMallocCached", dev_ptr, size, policy)
    return dev_ptr[0], result


def malloc_host(size: int) -> tuple[int, int]:
    host_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMallocHost", host_ptr, size)
    return host_ptr[0], result


def map_mem(vir_ptr: int, size: int, offset: int, handle: int, flags: int) -> int:
    return _native.code("aclrtMapMem", vir_ptr, size, offset, handle, flags)


def mem_export_to_shareable_handle(handle: int, handle_type: int, flags: int) -> tuple[int, int]:
    shareable_handle = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMemExportToShareableHandle", handle, handle_type, flags, shareable_handle)
    return shareable_handle[0], result


def mem_flush(dev_ptr: int, size: int) -> int:
    return _native.code("aclrtMemFlush", dev_ptr, size)


def mem_import_from_shareable_handle(shareable_handle: int, device_id: int) -> tuple[int, int]:
    handle = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtMemImportFromShareableHandle", shareable_handle, device_id, handle)
    return handle[0], result


def mem_invalidate(dev_ptr: int, size: int) -> int:
    return _native.code("aclrtMemInvalidate", dev_ptr, size)


def memcpy(dst: int, dest_max: int, src: int, count: int, kind: int) -> int:
    return _native.code("aclrtMemcpy", dst, dest_max, src, count, kind)


def memcpy2d(dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, kind: int) -> int:
    return _native.code("aclrtMemcpy2d", dst, dpitch, src, spitch, width, height, kind)


def memcpy2d_async(dst: int, dpitch: int, src: int, spitch: int, width: int, height: int, kind: int, stream: int) -> int:
    return _native.code("aclrtMemcpy2dAsync", dst, dpitch, src, spitch, width, height, kind, stream)


def memcpy_async(dst: int, dest_max: int, src: int, count: int, kind: int, stream: int) -> int:
    return _native.code("aclrtMemcpyAsync", dst, dest_max, src, count, kind, stream)


def memset(dev_ptr: int, max_count: int, value: int, count: int) -> int:
    return _native.code("aclrtMemset", dev_ptr, max_count, value, count)


def memset_async(dev_ptr: int, max_count: int, value: int, count: int, stream: int) -> int:
    return _native.code("aclrtMemsetAsync", dev_ptr, max_count, value, count, stream)


def query_device_status(device_id: int) -> tuple[int, int]:
    device_status = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtQueryDeviceStatus", device_id, device_status)
    return device_status[0], result


def query_event(event: int) -> tuple[int, int]:
    status = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtQueryEvent", event, status)
    return status[0], result


def query_event_status(event: int) -> tuple[int, int]:
    status = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtQueryEventStatus", event, status)
    return status[0], result


def query_event_wait_status(event: int) -> tuple[int, int]:
    status = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtQueryEventWaitStatus", event, status)
    return status[0], result


def record_event(event: int, stream: int) -> int:
    return _native.code("aclrtRecordEvent", event, stream)


def record_notify(notify: int, stream: int) -> int:
    return _native.code("aclrtRecordNotify", notify, stream)


def release_mem_address(vir_ptr: int) -> int:
    return _native.code("aclrtReleaseMemAddress", vir_ptr)


def reserve_mem_address(size: int, alignment: int, expect_ptr: int, flags: int) -> tuple[int, int]:
    vir_ptr = (ctypes.c_uint64 * 1)()
    result = _native.code("aclrtReserveMemAddress", vir_ptr, size, alignment, expect_ptr, flags)
    return vir_ptr[0], result


def reset_device(device_id: int) -> int:
    return _native.code("aclrtResetDevice", device_id)


def reset_device_force(device_id: int) -> int:
    return _native.code("aclrtResetDeviceForce", device_id)


def reset_event(event: int, stream: int) -> int:
    return _native.code("aclrtResetEvent", event, stream)


def reset_overflow_status(stream: int) -> int:
    return _native.code("aclrtResetOverflowStatus", stream)


def set_context(context: int) -> int:
    return _native.code("aclrtSetCurrentContext", context)


def set_device(device_id: int) -> int:
    return _native.code("aclrtSetDevice", device_id)


def set_device_sat_mode(mode: int) -> int:
    return _native.code("aclrtSetDeviceSatMode", mode)


def set_op_execute_time_out(timeout: int) -> int:
    return _native.code("aclrtSetOpExecuteTimeOut", timeout)


def set_op_wait_timeout(timeout: int) -> int:
    return _native.code("aclrtSetOpWaitTimeout", timeout)


def set_stream_failure_mode(stream: int, mode: int) -> int:
    return _native.code("aclrtSetStreamFailureMode", stream, mode)


def set_stream_overflow_switch(stream: int, flag: int) -> int:
    return _native.code("aclrtSetStreamOverflowSwitch", stream, flag)


def set_sys_param_opt(opt: int, value: int) -> int:
    return _native.code("aclrtSetSysParamOpt", opt, value)


def stream_abort(stream: int) -> int:
    return _native.code("aclrtStreamAbort", stream)


def stream_get_id(stream: int) -> tuple[int, int]:
    stream_id = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtStreamGetId", stream, stream_id)
    return stream_id[0], result


def stream_query(stream: int) -> tuple[int, int]:
    status = (ctypes.c_int32 * 1)()
    result = _native.code("aclrtStreamQuery", stream, status)
    return status[0], result


def stream_wait_event(stream: int, event: int) -> int:
    return _native.code("aclrtStreamWaitEvent", stream, event)


def subscribe_report(thread_id: int, stream: int) -> int:
    return _native.code("aclrtSubscribeReport", thread_id, stream)


def synchronize_device() -> int:
    return _native.code("aclrtSynchronizeDevice")


def synchronize_device_with_timeout(timeout: int) -> int:
    return _native.code("aclrtSynchronizeDeviceWithTimeout", timeout)


def synchronize_event(event: int) -> int:
    return _native.code("aclrtSynchronizeEvent", event)


def synchronize_event_with_timeout(event: int, timeout: int) -> int:
    return _native.code("aclrtSynchronizeEventWithTimeout", event, timeout)


def synchronize_stream(stream: int) -> int:
    return _native.code("aclrtSynchronizeStream", stream)


def synchronize_stream_with_timeout(stream: int, timeout: int) -> int:
    return _native.code("aclrtSynchronizeStreamWithTimeout", stream, timeout)


def unsubscribe_report(thread_id: int, stream: int) -> int:
    return _native.code("aclrtUnSubscribeReport", thread_id, stream)


def unmap_mem(vir_ptr: int) -> int:
    return _native.code("aclrtUnmapMem", vir_ptr)


def value_wait(dev_addr: int, value: int, flag: int, stream: int) -> int:
    return _native.code("aclrtValueWait", dev_addr, value, flag, stream)


def value_write(dev_addr: int, value: int, flag: int, stream: int) -> int:
    return _native.code("aclrtValueWrite", dev_addr, value, flag, stream)


def wait_and_reset_notify(notify: int, stream: int, timeout: int) -> int:
    return _native.code("aclrtWaitAndResetNotify", notify, stream, timeout)
