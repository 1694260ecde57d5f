// Memory | Double buffering overwrites a frame in use | race-streams
// Compute waits for each upload, but the upload of the third frame does not wait for the first compute.
#include "acl/acl.h"
#include "aclnnop/aclnn_relu.h"

constexpr int64_t kCount = 16384;
constexpr size_t kBytes = kCount * 4;

void Stream(void *workspace)
{
    aclrtStream upload, compute;
    aclrtCreateStream(&upload);
    aclrtCreateStream(&compute);
    void *camera, *frames[2];
    aclrtMallocHost(&camera, kBytes);
    aclrtEvent filled[2];
    aclrtEvent drained[2];  //+
    for (int slot = 0; slot < 2; ++slot) {
        aclrtMalloc(&frames[slot], kBytes, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtCreateEvent(&filled[slot]);
        aclrtCreateEvent(&drained[slot]);  //+
    }

    for (int frame = 0; frame < 3; ++frame) {
        int slot = frame % 2;
        if (frame >= 2) {  //+
            aclrtStreamWaitEvent(upload, drained[slot]);  //+
        }  //+
        aclrtMemcpyAsync(frames[slot], kBytes, camera, kBytes, ACL_MEMCPY_HOST_TO_DEVICE, upload);
        aclrtRecordEvent(filled[slot], upload);
        aclrtStreamWaitEvent(compute, filled[slot]);
        int64_t shape[] = {kCount};
        aclTensor *x = aclCreateTensor(shape, 1, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 1, frames[slot]);
        uint64_t size;
        aclOpExecutor *relu;
        aclnnInplaceReluGetWorkspaceSize(x, &size, &relu);
        aclnnInplaceRelu(workspace, size, relu, compute);
        aclDestroyTensor(x);
        aclrtRecordEvent(drained[slot], compute);  //+
    }
    aclrtSynchronizeStream(compute);
}
