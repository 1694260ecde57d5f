"""Inference under a profiling subscription. With the argument `hasty` it reads its result too soon."""

from __future__ import annotations

import os
import sys

import numpy as np

import acl

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
NO_METRICS = 0xFF
NPY_FLOAT32 = 11


def check(result: int) -> None:
    assert result == 0, acl.get_recent_err_msg()


def value(pair: tuple[int, int]) -> int:
    check(pair[1])
    return pair[0]


def read_records(arguments: list) -> None:
    descriptor, operators = arguments
    size = value(acl.prof.get_op_desc_size())
    with os.fdopen(descriptor, "rb") as pipe:
        for record in iter(lambda: pipe.read(size), b""):
            address = acl.util.bytes_to_ptr(record)
            assert value(acl.prof.get_op_num(address, size)) == 1
            assert acl.prof.get_op_duration(address, size, 0) > 0
            operators.append(acl.prof.get_op_type_v2(address, size, 0)[0])


def dataset_of(size: int) -> tuple[int, int]:
    memory, dataset = value(acl.rt.malloc(size, 0)), acl.mdl.create_dataset()
    return memory, value(acl.mdl.add_dataset_buffer(dataset, acl.create_data_buffer(memory, size)))


def infer(model: int, stream: int) -> list[int]:
    desc = acl.mdl.create_desc()
    check(acl.mdl.get_desc(desc, model))
    image = np.ones(acl.mdl.get_input_dims(desc, 0)[0]["dims"], np.float32)
    shape, size = (
        acl.mdl.get_output_dims(desc, 0)[0]["dims"],
        acl.mdl.get_output_size_by_index(desc, 0),
    )
    (source, inputs), (result, outputs) = dataset_of(image.nbytes), dataset_of(size)
    host, pixels = value(acl.rt.malloc_host(size)), acl.util.numpy_to_ptr(image)
    check(acl.rt.memcpy(source, image.nbytes, pixels, image.nbytes, HOST_TO_DEVICE))
    check(acl.mdl.execute_async(model, inputs, outputs, stream))
    check(acl.rt.memcpy_async(host, size, result, size, DEVICE_TO_HOST, stream))
    if "hasty" not in sys.argv:
        check(acl.rt.synchronize_stream(stream))
    scores = acl.util.ptr_to_numpy(host, shape, NPY_FLOAT32).copy()  # the read
    check(acl.rt.synchronize_stream(stream))

    for memory, dataset in (source, inputs), (result, outputs):
        check(acl.destroy_data_buffer(acl.mdl.get_dataset_buffer(dataset, 0)))
        check(acl.mdl.destroy_dataset(dataset))
        check(acl.rt.free(memory))
    check(acl.rt.free_host(host))
    check(acl.mdl.destroy_desc(desc))
    return list(scores.shape)


def main() -> None:
    check(acl.init())
    check(acl.rt.set_device(0))
    stream, model = value(acl.rt.create_stream()), value(acl.mdl.load_from_file("model.om"))
    (reader, writer), operators = os.pipe(), []
    config = acl.prof.create_subscribe_config(1, NO_METRICS, writer)
    check(acl.prof.model_subscribe(model, config))
    thread = value(acl.util.start_thread(read_records, [reader, operators]))
    shape = infer(model, stream)
    if "twice" in sys.argv:
        acl.prof.model_subscribe(model, config)  # again
    check(acl.prof.model_unsubscribe(model))
    check(acl.util.stop_thread(thread))
    check(acl.prof.destroy_subscribe_config(config))
    check(acl.mdl.unload(model))
    check(acl.rt.destroy_stream(stream))
    check(acl.rt.reset_device(0))
    check(acl.finalize())
    print(shape, operators)


main()
