// The workspace's size is multiplied in 32 bits and wraps, so far less is allocated than the launch states.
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
    uint64_t asked = 0;
    aclOpExecutor *executor = nullptr;
    MUST(aclnnAddGetWorkspaceSize(x, x, alpha, y, &asked, &executor));
    uint32_t blocks = 32768, perBlock = 131104;
    uint64_t needed = static_cast<uint64_t>(perBlock) * blocks;
    uint64_t room = perBlock * blocks;
    void *scratch = nullptr;
    MUST(aclrtMalloc(&scratch, room, ACL_MEM_MALLOC_HUGE_FIRST));
    MUST(aclnnAdd(scratch, needed, executor, stream));  //~ error copy-out-of-bounds
    MUST(aclrtSynchronizeStream(stream));
    MUST(aclrtFree(scratch));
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
