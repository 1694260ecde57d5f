"""Two threads upload through ctypes and check the bytes in callbacks. With `racy` they share a buffer."""

import ctypes
import sys
import threading

TO_DEVICE, TO_HOST = 1, 2
SIZE = ctypes.c_size_t(8)

acl = ctypes.CDLL("libascendcl.so")
seen = []


def call(function, *arguments):
    code = function(*arguments)
    assert code == 0, f"{function.__name__} returned {code}"


def create(function, *arguments):
    handle = ctypes.c_void_p()
    call(function, ctypes.byref(handle), *arguments)
    return handle


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def note(output):
    seen.append(ctypes.string_at(output, 1)[0])


def work(value, device):
    call(acl.aclrtSetCurrentContext, context)
    stream, output = create(acl.aclrtCreateStream), create(acl.aclrtMallocHost, SIZE)
    call(acl.aclrtMemsetAsync, device, SIZE, value, SIZE, stream)
    both_have_queued.wait()
    call(acl.aclrtMemcpyAsync, output, SIZE, device, SIZE, TO_HOST, stream)
    call(acl.aclrtLaunchHostFunc, stream, note, output)
    call(acl.aclrtSynchronizeStream, stream)
    call(acl.aclrtFreeHost, output)
    call(acl.aclrtDestroyStream, stream)


call(acl.aclInit, None)
call(acl.aclrtSetDevice, 0)
context = create(acl.aclrtGetCurrentContext)
buffers = [create(acl.aclrtMalloc, SIZE, 0) for _ in range(2)]
both_have_queued = threading.Barrier(2)
used = [buffers[0], buffers[0]] if sys.argv[1:] == ["racy"] else buffers
threads = [threading.Thread(target=work, args=pair) for pair in enumerate(used, 1)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
for buffer in buffers:
    call(acl.aclrtFree, buffer)
call(acl.aclrtResetDevice, 0)
call(acl.aclFinalize)
print(sorted(seen))
