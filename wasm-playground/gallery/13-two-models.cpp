// Streams | One thread, two streams, two models | execute-concurrent
// A loaded model has one set of work memory. To run it on two streams at once, load it twice.
#include "acl/acl.h"

void RunBoth(aclmdlDataset *left, aclmdlDataset *right, aclmdlDataset *boxes, aclmdlDataset *masks)
{
    aclrtStream first, second;
    aclrtCreateStream(&first);
    aclrtCreateStream(&second);
    uint32_t detector;
    aclmdlLoadFromFile("detector.om", &detector);
    uint32_t twin;  //+
    aclmdlLoadFromFile("detector.om", &twin);  //+

    aclmdlExecuteAsync(detector, left, boxes, first);
    aclmdlExecuteAsync(detector, right, masks, second);  //-
    aclmdlExecuteAsync(twin, right, masks, second);  //+
    aclrtSynchronizeStream(first);
    aclrtSynchronizeStream(second);

    aclmdlUnload(twin);  //+
    aclmdlUnload(detector);
    aclrtDestroyStream(second);
    aclrtDestroyStream(first);
}
