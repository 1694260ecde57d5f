// A plain race.
#include <acl/acl.h>
int main(void) {
    aclInit(NULL);
    aclrtStream a, b; void *d;
    aclrtSetDevice(0); aclrtCreateStream(&a); aclrtCreateStream(&b);
    aclrtMalloc(&d, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(d, 64, 0, 64, a);
    aclrtMemsetAsync(d, 64, 1, 64, b); /* race-streams */
    aclrtSynchronizeDevice();
    return 0;
}
