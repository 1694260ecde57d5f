// Each step makes a tensor list and never destroys it, so host memory grows.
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

static void Step(void *keys, void *values) {
    aclTensor *parts[2] = {Floats(256, keys), Floats(256, values)};
    aclTensorList *list = aclCreateTensorList(parts, 2);  //~ warning tensor-leak
    (void)list;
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
    for (int i = 0; i < 50; ++i) Step(in, out);
    aclDestroyScalar(alpha);
    MUST(aclrtFree(in));
    MUST(aclrtFree(out));
    MUST(aclrtDestroyStream(stream));
    MUST(aclrtResetDevice(0));
    MUST(aclFinalize());
    return 0;
}
