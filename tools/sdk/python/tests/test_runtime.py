from __future__ import annotations

import threading
from typing import Any, Callable

import numpy as np
import pytest

import acl

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2


def test_outputs_come_before_the_code() -> None:
    assert acl.rt.get_run_mode() == (1, 0)
    assert acl.rt.get_device_count() == (2, 0)
    free, total, result = acl.rt.get_mem_info(1)
    assert (0 < free <= total, total, result) == (True, 64 << 30, 0)
    assert acl.get_soc_name() == "Ascend910B1"
    assert acl.app_log(1, "100%s") is None


def test_a_refused_call_gives_its_code_and_a_message() -> None:
    assert acl.rt.malloc(0, 0) == (0, 100000)
    assert "aclrtMalloc returned 100000" in acl.get_recent_err_msg()
    assert acl.get_recent_err_msg() is None


@pytest.mark.parametrize(
    "call",
    [
        lambda: acl.rt.malloc(1.5, 0),
        lambda: acl.rt.free(None),
        lambda: acl.rt.set_device("0"),
        lambda: acl.mdl.load_from_file(b"model.om"),
        lambda: acl.rt.launch_callback(None, [], 1, 0),
        lambda: acl.util.bytes_to_ptr("text"),
        lambda: acl.util.numpy_to_ptr([1]),
    ],
)
def test_a_wrong_type_raises(call: Callable[[], object]) -> None:
    with pytest.raises(TypeError):
        call()


def test_bytes_and_arrays_make_the_round_trip(memory: int) -> None:
    columns = np.arange(6, dtype=np.int16).reshape(2, 3).T
    source, dense = acl.util.numpy_contiguous_to_ptr(columns)
    assert acl.rt.memcpy(memory, 64, source, np.int64(dense.nbytes), HOST_TO_DEVICE) == 0

    back = bytes(12)
    assert acl.rt.memcpy(acl.util.bytes_to_ptr(back), 12, memory, 12, DEVICE_TO_HOST) == 0
    assert back == columns.tobytes() == acl.util.ptr_to_bytes(source, 12)

    view = acl.util.ptr_to_numpy(source, (3, 2), np.dtype(np.int16).num)
    view[0, 1] = 9
    assert dense.tolist() == [[0, 9], [1, 4], [2, 5]]


def test_the_address_of_a_temporary_outlasts_the_next_allocations() -> None:
    address = acl.util.bytes_to_ptr(np.full(5000, 7, np.uint8).tobytes())
    others = [bytes([index]) * 5000 for index in range(100, 120)]
    assert acl.util.ptr_to_bytes(address, 5000) == bytes([7]) * len(others[0])


def test_memory_that_the_cpu_cannot_read_raises(memory: int) -> None:
    freed, _ = acl.rt.malloc_host(8)
    assert acl.rt.free_host(freed) == 0
    for address in (0, memory, freed):
        with pytest.raises(ValueError, match="cannot read 8 bytes"):
            acl.util.ptr_to_bytes(address, 8)


def test_events_time_a_stream(stream: int, memory: int) -> None:
    (start, _), (end, _) = acl.rt.create_event(), acl.rt.create_event()
    assert acl.rt.record_event(start, stream) == 0
    assert acl.rt.memset_async(memory, 64, 0, 64, stream) == 0
    assert (acl.rt.record_event(end, stream), acl.rt.synchronize_event(end)) == (0, 0)
    assert acl.rt.query_event_status(end) == (1, 0)
    millis, result = acl.rt.event_elapsed_time(start, end)
    assert (0 < millis < 1000, result) == (True, 0)
    assert (acl.rt.destroy_event(start), acl.rt.destroy_event(end)) == (0, 0)


def test_callbacks_get_their_objects_on_the_subscribed_thread(stream: int) -> None:
    def serve(arguments: list[int]) -> None:
        acl.rt.set_context(arguments[0])
        subscribed.wait()
        while True:
            acl.rt.process_report(20)

    def note(data: Any) -> None:
        calls.append((data, threading.get_ident()))

    calls: list[tuple[Any, int]] = []
    subscribed = threading.Event()
    thread, _ = acl.util.start_thread(serve, [acl.rt.get_context()[0]])
    assert acl.rt.subscribe_report(thread, stream) == 0
    subscribed.set()
    assert [acl.rt.launch_callback(note, [index], 1, stream) for index in range(3)] == [0] * 3
    assert acl.rt.synchronize_stream(stream) == 0
    assert calls == [([index], thread) for index in range(3)]
    assert (acl.util.stop_thread(thread), acl.util.stop_thread(thread)) == (0, 100000)
    assert thread not in [alive.ident for alive in threading.enumerate()]
    assert acl.rt.unsubscribe_report(thread, stream) == 0


def test_a_single_operator_runs_as_a_stub(stream: int, memory: int) -> None:
    desc, attr = acl.create_tensor_desc(0, [2, 4], 2), acl.op.create_attr()
    assert acl.get_tensor_desc_size(desc) == 32
    buffers = [acl.create_data_buffer(memory + offset, 32) for offset in (0, 32)]
    assert (acl.op.set_model_dir("."), acl.op.set_model_dir("absent")) == (0, 100000)
    assert acl.op.set_attr_float(attr, "slope", 0.1) == 0
    assert acl.op.execute_v2("Relu", [desc], buffers[:1], [desc], buffers[1:], attr, stream) == 0
    acl.op.destroy_attr(attr)
    assert acl.op.set_attr_bool(attr, "flag", True) == 100000
    acl.destroy_tensor_desc(desc)
    assert [acl.destroy_data_buffer(buffer) for buffer in buffers] == [0, 0]


def test_physical_memory_shows_the_same_bytes_wherever_it_is_mapped(memory: int) -> None:
    location = {"id": 0, "type": 1}
    prop = {"handleType": 0, "allocationType": 0, "memAttr": 4, "location": location, "reserve": 0}
    size, _ = acl.rt.mem_get_allocation_granularity(prop, 0)
    handle, _ = acl.rt.malloc_physical(size, prop, 0)
    start, _ = acl.rt.reserve_mem_address(2 * size, 0, 0, 0)
    assert [acl.rt.map_mem(at, size, 0, handle, 0) for at in (start, start + size)] == [0, 0]

    assert acl.rt.memset(start, 4, 7, 4) == 0
    back = bytes(4)
    assert acl.rt.memcpy(acl.util.bytes_to_ptr(back), 4, start + size, 4, DEVICE_TO_HOST) == 0
    assert back == bytes([7]) * 4

    assert [acl.rt.unmap_mem(at) for at in (start, start + size)] == [0, 0]
    assert (acl.rt.release_mem_address(start), acl.rt.free_physical(handle)) == (0, 0)
