// Only a server that is out of sight calls the handler.
#include "acl/acl.h"
#include <stdio.h>
void handle(){
aclrtSetDevice(0); aclrtStream a, b; void *d;
aclrtCreateStream(&a); aclrtCreateStream(&b); aclrtMalloc(&d, 64, ACL_MEM_MALLOC_HUGE_FIRST);
aclrtMemsetAsync(d, 64, 0, 64, a);
aclrtMemsetAsync(d, 64, 1, 64, b); //~ error race-streams
aclrtSynchronizeDevice(); aclrtFree(d); aclrtDestroyStream(a); aclrtDestroyStream(b); aclrtResetDevice(0);
}
int main(){ aclInit(NULL); httplib::Server s; s.Post("/infer", handle); s.listen("h", 80); aclFinalize(); }
