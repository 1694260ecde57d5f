// Inference | Load from memory into your own: the weights are freed | model-memory-freed
// The model goes on using the memory that it was lent, until it is unloaded.
#include "acl/acl.h"

void Infer(const void *image, size_t bytes, aclmdlDataset *inputs, aclmdlDataset *outputs)
{
    size_t workSize, weightSize;
    aclmdlQuerySizeFromMem(image, bytes, &workSize, &weightSize);
    void *work, *weights;
    aclrtMalloc(&work, workSize, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&weights, weightSize, ACL_MEM_MALLOC_HUGE_FIRST);
    uint32_t model;
    aclmdlLoadFromMemWithMem(image, bytes, &model, work, workSize, weights, weightSize);
    aclrtFree(weights);  //-

    aclmdlExecute(model, inputs, outputs);

    aclmdlUnload(model);
    aclrtFree(weights);  //+
    aclrtFree(work);
}
