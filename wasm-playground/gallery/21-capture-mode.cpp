// Graph capture | A blocking copy during a capture | capture-unsafe-call
// The capture's mode forbids blocking copies and fills. A thread can relax its own mode for a moment.
#include "acl/acl.h"

void Capture(aclOpExecutor *add, const void *table)
{
    aclrtStream stream;
    aclrtCreateStream(&stream);
    void *lookup;
    aclrtMalloc(&lookup, 256, ACL_MEM_MALLOC_HUGE_FIRST);

    aclmdlRI graph;
    aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    aclmdlRICaptureMode mode = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;  //+
    aclmdlRICaptureThreadExchangeMode(&mode);  //+
    aclrtMemcpy(lookup, 256, table, 256, ACL_MEMCPY_HOST_TO_DEVICE);
    aclmdlRICaptureThreadExchangeMode(&mode);  //+
    aclnnAdd(nullptr, 0, add, stream);
    aclmdlRICaptureEnd(stream, &graph);

    aclmdlRIExecuteAsync(graph, stream);
    aclrtSynchronizeStream(stream);
    aclmdlRIDestroy(graph);
    aclrtFree(lookup);
    aclrtDestroyStream(stream);
}
