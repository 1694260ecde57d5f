// A library with a demo: what the demo does not call is still the library's interface.
#include <acl/acl.h>
void scrub(aclrtStream s) {
    void *p;
    aclrtMalloc(&p, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(p, 64, 0, 64, s);
    aclrtFree(p); //~ error free-in-flight
}
int main() {
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtResetDevice(0);
    aclFinalize();
}
