// Uploads a vector on one stream, and squares it on another.
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "acl/acl.h"
#include "aclnnop/aclnn_mul.h"

static void check(aclError code) {
    if (code == ACL_SUCCESS) return;
    ACL_APP_LOG(ACL_ERROR, "a call returned %d", code);
    std::fprintf(stderr, "%s\n", aclGetRecentErrMsg());
    std::exit(3);
}

int main() {
    const int64_t count = 4;
    const size_t bytes = count * aclDataTypeSize(ACL_FLOAT);
    aclrtStream upload, compute;
    aclrtEvent uploaded;
    void *host, *device;
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&upload));
    check(aclrtCreateStream(&compute));
    check(aclrtCreateEventExWithFlag(&uploaded, ACL_EVENT_SYNC));
    check(aclrtMallocHost(&host, bytes));
    check(aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    float *values = static_cast<float *>(host);
    std::iota(values, values + count, 1.0f);

    aclrtPtrAttributes attributes;
    check(aclrtPointerGetAttributes(device, &attributes));
    if (attributes.location.type != ACL_MEM_LOCATION_TYPE_DEVICE) return 4;

    aclTensor *tensor = aclCreateTensor(&count, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, &count, 1, device);
    aclOpExecutor *executor;
    uint64_t workspace;
    check(aclnnMulGetWorkspaceSize(tensor, tensor, tensor, &workspace, &executor));
    void *scratch = nullptr;
    if (workspace > 0) check(aclrtMalloc(&scratch, workspace, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemcpyAsync(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE, upload));
    check(aclrtRecordEvent(uploaded, upload));
#ifndef FORGET_WAIT
    check(aclrtStreamWaitEvent(compute, uploaded));
#endif
    check(aclnnMul(scratch, workspace, executor, compute));  // the square
    check(aclrtSynchronizeDevice());
    check(aclrtMemcpy(host, bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    std::printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);

    check(aclDestroyTensor(tensor));
    if (scratch) check(aclrtFree(scratch));
    check(aclrtFree(device));
    check(aclrtFreeHost(host));
    check(aclrtDestroyEvent(uploaded));
    check(aclrtDestroyStream(compute));
    check(aclrtDestroyStream(upload));
    check(aclrtResetDevice(0));
    check(aclFinalize());
}
