#include "common.h"

int main()
{
    aclInit("acl.json");
    aclrtSetDevice(0);
    aclrtStream stream;
    aclrtCreateStream(&stream);
    void *buffer;
    aclrtMalloc(&buffer, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(buffer, 64, 0, 64, stream);
    Release(buffer);
    aclrtSynchronizeStream(stream);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    return aclFinalize();
}
