// Runs a model with one input and one output of 16 bytes, twice.
#include <acl/acl.h>

static aclmdlDataset *dataset(void) {
    void *memory;
    aclmdlDataset *made = aclmdlCreateDataset();
    aclrtMalloc(&memory, 16, ACL_MEM_MALLOC_HUGE_FIRST);
    aclmdlAddDatasetBuffer(made, aclCreateDataBuffer(memory, 16));
    return made;
}

int main(int argc, char **argv) {
    uint32_t model;
    aclInit(NULL); aclrtSetDevice(0);
    if (aclmdlLoadFromFile(argv[1], &model)) return 3;
    aclmdlDataset *inputs = dataset(), *outputs = dataset();
    return aclmdlExecute(model, inputs, outputs) || aclmdlExecute(model, inputs, outputs);
}
