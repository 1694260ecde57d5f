// A right program with two threads.
#include <acl/acl.h>
#include <pthread.h>
void *work(void *x) { aclrtStream s; void *m; aclrtSetDevice(0); aclrtCreateStream(&s); aclrtMalloc(&m, 64, ACL_MEM_MALLOC_HUGE_FIRST);
  for (int i = 0; i < 200; i++) { aclrtMemsetAsync(m, 64, 0, 64, s); aclrtSynchronizeStream(s); }
  aclrtFree(m); aclrtDestroyStream(s); aclrtResetDevice(0); return 0; }
int main(void) { pthread_t t[2]; aclInit(0);
  for (int i = 0; i < 2; i++) pthread_create(t + i, 0, work, 0);
  for (int i = 0; i < 2; i++) pthread_join(t[i], 0);
  return aclFinalize(); }
