// A try-macro from a header that is not there takes a declaration as its first argument.
#include <acl/acl.h>
#include <result_macros.h>
int main() {
    aclInit(nullptr);
    aclrtSetDevice(0);
    void *p;
    aclrtMalloc(&p, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtFree(p);
    TRY_OR_RETURN(auto code, wrap(aclrtMemset(p, 64, 0, 64))); //~ error memory-stale
}
