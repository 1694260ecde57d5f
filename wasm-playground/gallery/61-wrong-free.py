# Memory | Host memory goes to the wrong free | free-wrong-family
# Each allocator has its own release.
import acl


def stage(size):
    staging, ret = acl.rt.malloc_host(size)
    acl.rt.memset(staging, size, 0, size)
    acl.rt.free(staging)  #-
    acl.rt.free_host(staging)  #+
