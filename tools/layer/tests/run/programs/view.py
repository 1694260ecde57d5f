"""Reads pinned memory through a numpy array that was made before the download."""

import sys

import acl

acl.init()
acl.rt.set_device(0)
device, _ = acl.rt.malloc(256, 0)
host, _ = acl.rt.malloc_host(256)
view = acl.util.ptr_to_numpy(host, (256,), 2)
acl.rt.memset(device, 256, 3, 256)
acl.rt.memcpy_async(host, 256, device, 256, 2, 0)
if "hasty" not in sys.argv:
    acl.rt.synchronize_stream(0)
print(view.sum())  # the read
