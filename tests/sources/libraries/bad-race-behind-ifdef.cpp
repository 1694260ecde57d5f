// The race is only in a build that defines the macro.
#include "acl/acl.h"
int main() {
    aclrtStream a, b; void *d;
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&a); aclrtCreateStream(&b);
    aclrtMalloc(&d, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(d, 64, 0, 64, a);
#ifdef USE_OVERLAP  // from the build files
    aclrtMemsetAsync(d, 64, 1, 64, b); //~ error race-streams
#endif
    aclrtSynchronizeDevice(); aclrtFree(d); aclrtDestroyStream(a); aclrtDestroyStream(b);
    aclrtResetDevice(0); aclFinalize();
}
