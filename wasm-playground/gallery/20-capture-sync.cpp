// Graph capture | Waiting for a stream that is being captured | capture-sync-stream
// Captured tasks do not run until the graph is launched, so there is nothing to wait for.
#include "acl/acl.h"

void CaptureAndReplay(aclOpExecutor *add, aclOpExecutor *mul)
{
    aclrtStream stream;
    aclrtCreateStream(&stream);

    aclmdlRI graph;
    aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    aclnnAdd(nullptr, 0, add, stream);
    aclrtSynchronizeStream(stream);  //-
    aclnnMul(nullptr, 0, mul, stream);
    aclmdlRICaptureEnd(stream, &graph);
    aclmdlRIDebugPrint(graph);

    for (int step = 0; step < 2; ++step) {
        aclmdlRIExecuteAsync(graph, stream);
    }
    aclrtSynchronizeStream(stream);
    aclmdlRIDestroy(graph);
    aclrtDestroyStream(stream);
}
