// Only the pageable copy orders the frees after the fill, and its source is not on 64 bytes.
#include "acl/acl.h"
#include <stdlib.h>
int main() {
    aclrtStream s; void *d, *pin;
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&s);
    aclrtMalloc(&d, 1024, ACL_MEM_MALLOC_HUGE_FIRST); aclrtMallocHost(&pin, 1024);
    char *h = (char *)malloc(1024);
    aclrtMemcpyAsync(h, 1024, d, 1024, ACL_MEMCPY_DEVICE_TO_HOST, s);  //~ warning pageable-copy-as-wait
    printf("%d\n", h[0]);
    aclrtSynchronizeStream(s);
    aclrtMemsetAsync(d, 1024, 0, 1024, s);
    aclrtMemcpyAsync(h, 1000, (char *)d + 4, 1000, ACL_MEMCPY_DEVICE_TO_HOST, s);  //~ warning copy-unaligned //~ warning pageable-copy-as-wait
    free(h); aclrtFree(d);
    aclrtFreeHost(pin); aclrtDestroyStream(s); aclrtResetDevice(0); aclFinalize();
}
