# The CPU uses device memory on a card, and reads a download before it has waited for it.
import ctypes
import acl

acl.init()
acl.rt.set_device(0)
stream, ret = acl.rt.create_stream()
device, ret = acl.rt.malloc(64, 0)
host, ret = acl.rt.malloc_host(64)
ctypes.memset(host, 0, 64)
ctypes.memmove(device, host, 64)  #~ error cpu-device-memory
acl.rt.memcpy_async(host, 64, device, 64, 2, stream)
print(acl.util.ptr_to_bytes(device, 64))  #~ error cpu-device-memory
print(acl.util.ptr_to_bytes(host, 64))  #~ error race-host
print(ctypes.string_at(host + 8, 8))  #~ error race-host
acl.rt.synchronize_stream(stream)
print(acl.util.ptr_to_numpy(host, (64,), 2))
print(acl.util.ptr_to_numpy(device, (64,), 2))  #~ error cpu-device-memory
view = acl.util.ptr_to_numpy(device, (64,), 2)
view[:] = 0  #~ error cpu-device-memory
