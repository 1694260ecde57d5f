// A kernel's launcher lives in another library. It is given the stream, and nothing waits before the free.
#include <acl/acl.h>
void transpose_on_npu(void *to, void *from, int n, aclrtStream stream);
int main() {
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtStream s;
    aclrtCreateStream(&s);
    void *raw, *packed;
    aclrtMalloc(&raw, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&packed, 256, ACL_MEM_MALLOC_HUGE_FIRST);
    transpose_on_npu(packed, raw, 8, s);
    aclrtFree(raw); //~ error free-in-flight
}
