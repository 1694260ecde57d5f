// RmsNorm writes y and rstd. Reading y early is a race.
#include <acl/acl.h>
#include <aclnn/aclnn_base.h>
extern "C" int aclnnRmsNormGetWorkspaceSize(aclTensor *, aclTensor *, double, aclTensor *, aclTensor *, uint64_t *, aclOpExecutor **);
extern "C" int aclnnRmsNorm(void *, uint64_t, aclOpExecutor *, aclrtStream);
static aclTensor *fresh(void **p) {
    static int64_t n = 16, step = 1;
    aclrtMalloc(p, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    return aclCreateTensor(&n, 1, ACL_FLOAT, &step, 0, ACL_FORMAT_ND, &n, 1, *p);
}
int main() {
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtStream s;
    aclrtCreateStream(&s);
    void *x, *g, *y, *r;
    aclTensor *tx = fresh(&x), *tg = fresh(&g), *ty = fresh(&y), *tr = fresh(&r);
    uint64_t need = 0;
    aclOpExecutor *plan;
    aclnnRmsNormGetWorkspaceSize(tx, tg, 1e-6, ty, tr, &need, &plan);
    aclnnRmsNorm(nullptr, 0, plan, s);
    float got[16];
    aclrtMemcpy(got, 64, y, 64, ACL_MEMCPY_DEVICE_TO_HOST); //~ error race-host
    aclrtSynchronizeStream(s);
}
