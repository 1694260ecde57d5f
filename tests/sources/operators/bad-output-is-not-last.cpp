// The output of aclnnMatmul is followed by an integer, and is downloaded on another stream with no wait.
#include "acl/acl.h"
int main() {
  aclInit(nullptr); aclrtSetDevice(0);
  aclrtStream s1, s2; aclrtCreateStream(&s1); aclrtCreateStream(&s2);
  void *a, *b, *c, *h;
  aclrtMalloc(&a, 64, ACL_MEM_MALLOC_HUGE_FIRST); aclrtMalloc(&b, 64, ACL_MEM_MALLOC_HUGE_FIRST); aclrtMalloc(&c, 64, ACL_MEM_MALLOC_HUGE_FIRST);
  aclrtMallocHost(&h, 64);
  int64_t d[2] = {4, 4};
  aclTensor *ta = aclCreateTensor(d, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, d, 2, a);  //~ warning tensor-leak
  aclTensor *tb = aclCreateTensor(d, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, d, 2, b);  //~ warning tensor-leak
  aclTensor *tc = aclCreateTensor(d, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, d, 2, c);  //~ warning tensor-leak
  uint64_t ws = 0; aclOpExecutor *ex;
  aclnnMatmulGetWorkspaceSize(ta, tb, tc, 1, &ws, &ex);
  aclnnMatmul(nullptr, 0, ex, s1);
  aclrtMemcpyAsync(h, 64, c, 64, ACL_MEMCPY_DEVICE_TO_HOST, s2); //~ error race-streams
  aclrtSynchronizeDevice();
  aclrtFree(a); aclrtFree(b); aclrtFree(c); aclrtFreeHost(h);
  aclrtDestroyStream(s1); aclrtDestroyStream(s2); aclrtResetDevice(0); aclFinalize();
}
