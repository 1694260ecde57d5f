"""Runs the ONNX twin at the given path, less its extension, and compares with the stored output."""

import sys
from pathlib import Path

import acl

stem = sys.argv[1]
given, wanted = (Path(f"{stem}.{extension}").read_bytes() for extension in ("in", "out"))
acl.init()
acl.rt.set_device(0)
model, result = acl.mdl.load_from_file(f"{stem}.om")
assert result == 0, acl.get_recent_err_msg()


def dataset(data):
    memory, _ = acl.rt.malloc(len(data), 0)
    acl.rt.memcpy(memory, len(data), acl.util.bytes_to_ptr(data), len(data), 1)
    made = acl.mdl.create_dataset()
    acl.mdl.add_dataset_buffer(made, acl.create_data_buffer(memory, len(data)))
    return made, memory


(inputs, _), (outputs, output) = dataset(given), dataset(bytes(len(wanted)))
assert acl.mdl.execute(model, inputs, outputs) == 0
host, _ = acl.rt.malloc_host(len(wanted))
acl.rt.memcpy(host, len(wanted), output, len(wanted), 2)
assert acl.util.ptr_to_bytes(host, len(wanted)) == wanted
