"""Classes, context managers, generators, threads and a queue."""
import contextlib
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import acl
from acl import rt

H2D, D2H = 1, 2


def check(message, ret):
    if ret != 0:
        raise RuntimeError(f"{message} failed: {ret}")


def unwrap(result):
    check("call", result[-1])
    return result[0]


@contextlib.contextmanager
def device(index=0):
    check("init", acl.init())
    check("set_device", rt.set_device(index))
    try:
        yield unwrap(rt.get_context())
    finally:
        rt.reset_device(index)
        acl.finalize()


@dataclass
class Slot:
    host: int
    device: int
    size: int = 4096


class Base:
    def __init__(self):
        self._stream, ret = rt.create_stream()

    @property
    def stream(self):
        return self._stream

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        rt.destroy_stream(self._stream)


class Uploader(Base):
    def __init__(self, count):
        super().__init__()
        self.slots = [Slot(unwrap(rt.malloc_host(4096)), device=unwrap(rt.malloc(4096, 0))) for _ in range(count)]

    def uploads(self):
        for index, slot in enumerate(self.slots):
            rt.memcpy_async(slot.device, slot.size, slot.host, slot.size, H2D, self.stream)
            yield index, slot
            rt.synchronize_stream(self.stream)


class Late:
    def __init__(self):
        self.memory, _ = rt.malloc(64, 0)  #~ warning device-reset-live-objects

    def __del__(self):
        rt.free(self.memory)  #~ error init-after-finalize #~ error free-invalid


def release(jobs, context):
    rt.set_context(context)
    while True:
        slot = jobs.get()
        if slot is None:
            break
        rt.free(slot.device)
        rt.free_host(slot.host)


def unbound():
    return rt.create_stream()  #~ error 107002 context-missing


def main():
    with device() as context:
        late = Late()
        with Uploader(2) as uploader:
            for index, slot in uploader.uploads():
                if index == 1:
                    rt.memset(slot.host, slot.size, 0, slot.size)  #~ error race-host
            jobs = queue.Queue()
            worker = threading.Thread(target=release, args=(jobs, context))
            worker.start()
            for slot in uploader.slots + [None]:
                jobs.put(slot)
            worker.join()
        with ThreadPoolExecutor(2) as pool:
            pool.submit(unbound).result()


if __name__ == "__main__":
    main()
