// Memory | Double buffering overwrites a frame in use | race-streams
// Compute waits for each upload, but the upload of the third frame does not wait for the first compute.
#include "acl/acl.h"

constexpr size_t kBytes = 65536;

void Stream(aclOpExecutor *relu)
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
        aclnnRelu(frames[slot], kBytes, relu, compute);
        aclrtRecordEvent(drained[slot], compute);  //+
    }
    aclrtSynchronizeStream(compute);
}
