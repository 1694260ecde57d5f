// Memory | A copy states the wrong direction | copy-kind-mismatch
// The kind of a copy must agree with where its two buffers are.
#include "acl/acl.h"

void Download()
{
    void *scores, *result;
    aclrtMalloc(&scores, 4000, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMallocHost(&result, 4000);
    aclrtMemcpy(result, 4000, scores, 4000, ACL_MEMCPY_HOST_TO_DEVICE);  //-
    aclrtMemcpy(result, 4000, scores, 4000, ACL_MEMCPY_DEVICE_TO_HOST);  //+
    aclrtFreeHost(result);
    aclrtFree(scores);
}
