// Graph capture | An update skips a kernel of its task group | update-too-few
// An update replaces a group's kernels one for one, even those whose arguments stay the same.
#include "acl/acl.h"

void Refresh(aclOpExecutor *add, aclOpExecutor *mul, aclOpExecutor *newAdd)
{
    aclrtStream stream;
    aclrtCreateStream(&stream);

    aclmdlRI graph;
    aclrtTaskGrp layer;
    aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
    aclmdlRICaptureTaskGrpBegin(stream);
    aclnnAdd(nullptr, 0, add, stream);
    aclnnMul(nullptr, 0, mul, stream);
    aclmdlRICaptureTaskGrpEnd(stream, &layer);
    aclmdlRICaptureEnd(stream, &graph);

    aclmdlRICaptureTaskUpdateBegin(stream, layer);
    aclnnAdd(nullptr, 0, newAdd, stream);
    aclnnMul(nullptr, 0, mul, stream);  //+
    aclmdlRICaptureTaskUpdateEnd(stream);

    aclmdlRIExecuteAsync(graph, stream);
    aclrtSynchronizeStream(stream);
    aclmdlRIDestroy(graph);
    aclrtDestroyStream(stream);
}
