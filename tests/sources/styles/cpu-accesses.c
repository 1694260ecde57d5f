// The CPU uses device memory on a card, and reads a download before it has waited for it.
#include <acl/acl.h>
#include <stdio.h>
int main(void) {
    char *d, *h; aclrtStream s;
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&s);
    aclrtMalloc((void **)&d, 64, ACL_MEM_MALLOC_HUGE_FIRST); aclrtMallocHost((void **)&h, 64);
    h[0] = 0;
    d[0] = 5;  //~ error cpu-device-memory
    aclrtMemcpyAsync(h, 64, d, 64, ACL_MEMCPY_DEVICE_TO_HOST, s);
    printf("%d %d\n", d[0], h[0]);  //~ error cpu-device-memory //~ error race-host
    return aclrtSynchronizeStream(s);
}
