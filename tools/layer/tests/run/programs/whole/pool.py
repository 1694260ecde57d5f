"""The parent finalizes before it forks, so its workers inherit no handle."""

import multiprocessing

import acl


def worker(rank):
    acl.init()
    acl.rt.set_device(rank)
    (a, _), (b, _) = acl.rt.create_stream(), acl.rt.create_stream()
    d, _ = acl.rt.malloc(64, 0)
    acl.rt.memset_async(d, 64, 0, 64, a)
    acl.rt.memset_async(d, 64, 1, 64, b)  # the race
    acl.rt.synchronize_device()


acl.init()
count, _ = acl.rt.get_device_count()
acl.finalize()
with multiprocessing.get_context("fork").Pool(count) as pool:
    pool.map(worker, range(count))
