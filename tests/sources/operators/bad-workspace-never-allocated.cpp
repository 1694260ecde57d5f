// The operator asks for a workspace, and the launch passes that size with no memory.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>
#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"

#define MUST(call) do { int rc_ = (call); if (rc_ != 0) { std::printf("%s gave %d\n", #call, rc_); std::exit(3); } } while (0)

static aclTensor *Floats(int64_t count, void *memory) {
    int64_t stride = 1;
    return aclCreateTensor(&count, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &count, 1, memory);
}

int main() {
    MUST(aclInit(nullptr));
    MUST(aclrtSetDevice(0));
    aclrtStream stream = nullptr;
    MUST(aclrtCreateStream(&stream));
    void *in = nullptr, *out = nullptr;
    MUST(aclrtMalloc(&in, 1024, ACL_MEM_MALLOC_HUGE_FIRST));
    MUST(aclrtMalloc(&out, 1024, ACL_MEM_MALLOC_HUGE_FIRST));
    float one = 1.0f;
    aclScalar *alpha = aclCreateScalar(&one, ACL_FLOAT);
    aclTensor *x = Floats(256, in), *y = Floats(256, out);
    uint64_t bytes = 0;
    aclOpExecutor *executor = nullptr;
    MUST(aclnnAddGetWorkspaceSize(x, x, alpha, y, &bytes, &executor));
    const uint64_t budget = 1 << 20;
    void *scratch = nullptr;
    MUST(aclnnAdd(scratch, budget, executor, stream));  //~ error 161001 workspace-missing
    MUST(aclrtSynchronizeStream(stream));
    if (scratch) MUST(aclrtFree(scratch));
    aclDestroyTensor(x);
    aclDestroyTensor(y);
    aclDestroyScalar(alpha);
    MUST(aclrtFree(in));
    MUST(aclrtFree(out));
    MUST(aclrtDestroyStream(stream));
    MUST(aclrtResetDevice(0));
    MUST(aclFinalize());
    return 0;
}
