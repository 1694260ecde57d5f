// Graph capture | A graph for every length uses up the streams | graph-stream-budget
// Each graph holds an internal stream for as long as it lives. Pad the lengths to a few sizes.
#include "acl/acl.h"

constexpr int kLongest = 1800;
constexpr int kStep = 1;  //-
constexpr int kStep = 200;  //+

void WarmUp(aclOpExecutor **executors, aclmdlRI *graphs)
{
    aclrtStream stream;
    aclrtCreateStream(&stream);
    for (int length = kStep; length <= kLongest; length += kStep) {
        aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
        aclnnSoftmax(nullptr, 0, executors[length], stream);
        aclmdlRICaptureEnd(stream, &graphs[length]);
    }
}
