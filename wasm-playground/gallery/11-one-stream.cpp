// Streams | One stream: a buffer is freed too soon | free-in-flight
// An asynchronous copy is only queued. Its buffers must live until the stream has been waited for.
#include "acl/acl.h"

int main()
{
    const size_t bytes = 4096;
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtStream stream;
    aclrtCreateStream(&stream);
    void *staging, *weights;
    aclrtMallocHost(&staging, bytes);
    aclrtMalloc(&weights, bytes, ACL_MEM_MALLOC_HUGE_FIRST);

    aclrtMemcpyAsync(weights, bytes, staging, bytes, ACL_MEMCPY_HOST_TO_DEVICE, stream);
    aclrtFreeHost(staging);  //-
    aclrtSynchronizeStream(stream);
    aclrtFreeHost(staging);  //+

    aclrtFree(weights);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    return aclFinalize();
}
