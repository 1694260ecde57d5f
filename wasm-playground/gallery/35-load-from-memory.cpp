// Inference | Load from memory: the image is on the device | load-image-side
// On a host, the loader reads the model's image with the CPU.
#include "acl/acl.h"

uint32_t Load(const char *path, size_t bytes)
{
    void *image;
    aclrtMallocHost(&image, bytes);
    ReadFile(path, image, bytes);

    uint32_t model;
    void *copy;  //-
    aclrtMalloc(&copy, bytes, ACL_MEM_MALLOC_HUGE_FIRST);  //-
    aclrtMemcpy(copy, bytes, image, bytes, ACL_MEMCPY_HOST_TO_DEVICE);  //-
    aclmdlLoadFromMem(copy, bytes, &model);  //-
    aclmdlLoadFromMem(image, bytes, &model);  //+
    return model;
}
