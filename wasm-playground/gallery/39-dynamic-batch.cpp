// Inference | The batch size changes under a queued run | gear-set-in-flight
// The batch size is written into one of the inputs, which a queued run has yet to read.
#include "acl/acl.h"

void RunTwice(aclDataBuffer *images, aclmdlDataset *outputs)
{
    uint32_t model;
    aclmdlLoadFromFile("batched.om", &model);
    aclrtStream stream;
    aclrtCreateStream(&stream);
    void *selector;
    aclrtMalloc(&selector, 8, ACL_MEM_MALLOC_HUGE_FIRST);
    aclmdlDataset *inputs = aclmdlCreateDataset();
    aclmdlAddDatasetBuffer(inputs, images);
    aclmdlAddDatasetBuffer(inputs, aclCreateDataBuffer(selector, 8));

    aclmdlSetDynamicBatchSize(model, inputs, 1, 8);
    aclmdlExecuteAsync(model, inputs, outputs, stream);
    aclrtSynchronizeStream(stream);  //+
    aclmdlSetDynamicBatchSize(model, inputs, 1, 1);
    aclmdlExecuteAsync(model, inputs, outputs, stream);
    aclrtSynchronizeStream(stream);
}
