// All sizes and offsets come from one unknown value.
#include "acl/acl.h"
int main(int argc, char **argv) {
    aclrtStream a, b; char *d; size_t n = atoi(argv[1]);
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&a); aclrtCreateStream(&b);
    aclrtMalloc((void **)&d, 2 * n, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(d + n, n, 0, n, a);
    aclrtMemsetAsync(d + n, n, 1, n, b); //~ error race-streams
    aclrtSynchronizeDevice();
    aclrtMemset(d, 4 * n, 0, 4 * n); //~ error copy-out-of-bounds
}
