// The CPU writes device memory, and reads a download too early.
#include <acl/acl.h>
#include <stdio.h>
int main(void) {
    char *d, *h; aclrtStream s;
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&s);
    aclrtMalloc((void **)&d, 64, ACL_MEM_MALLOC_HUGE_FIRST); aclrtMallocHost((void **)&h, 64);
    h[0] = 0;
    d[0] = 5;
    aclrtMemcpyAsync(h, 64, d, 64, ACL_MEMCPY_DEVICE_TO_HOST, s);
    printf("%d %d\n", d[0], h[0]); /* no wait */
    return aclrtSynchronizeStream(s);
}
