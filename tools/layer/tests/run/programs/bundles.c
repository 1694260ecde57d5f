// Bundles, priorities and the ranges of operators, through the stand-in toolkit's own headers.
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "acl/acl_prof.h"

#define OK(call) if ((call) != 0) printf("line %d failed\n", __LINE__), exit(99)

// Runs a model with one input and one output, and returns the size of that output.
static size_t run(uint32_t model) {
    aclmdlDesc *desc = aclmdlCreateDesc();
    OK(aclmdlGetDesc(desc, model));
    size_t sizes[] = {aclmdlGetInputSizeByIndex(desc, 0), aclmdlGetOutputSizeByIndex(desc, 0)};
    aclmdlDataset *sets[2];
    void *memory[2];
    for (int side = 0; side < 2; side++) {
        OK(aclrtMalloc(&memory[side], sizes[side], ACL_MEM_MALLOC_HUGE_FIRST));
        sets[side] = aclmdlCreateDataset();
        OK(aclmdlAddDatasetBuffer(sets[side], aclCreateDataBuffer(memory[side], sizes[side])));
    }
    OK(aclmdlExecute(model, sets[0], sets[1]));
    for (int side = 0; side < 2; side++) {
        OK(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(sets[side], 0)));
        OK(aclmdlDestroyDataset(sets[side]));
        OK(aclrtFree(memory[side]));
    }
    OK(aclmdlDestroyDesc(desc));
    return sizes[1];
}

static void whole(void) {
    uint32_t bundle, model;
    size_t count;
    OK(aclmdlBundleLoadFromFile("both.om", &bundle));
    OK(aclmdlBundleGetModelNum(bundle, &count));
    for (size_t index = 0; index < count; index++) {
        OK(aclmdlBundleGetModelId(bundle, index, &model));
        printf("%zu ", run(model));
    }
    printf("%d\n", aclmdlBundleGetModelId(bundle, count, &model));
    OK(aclmdlBundleUnload(bundle));
}

static void one_by_one(void) {
    aclmdlBundleQueryInfo *query = aclmdlBundleCreateQueryInfo();
    size_t work_size, weight_size, variable_size;
    OK(aclmdlBundleQueryInfoFromFile("both.om", query));
    OK(aclmdlBundleGetSize(query, 1, &work_size, &weight_size));
    OK(aclmdlBundleGetVarWeightSize(query, &variable_size));
    OK(aclmdlBundleDestroyQueryInfo(query));
    printf("%zu %zu %zu: ", work_size, weight_size, variable_size);

    uint32_t bundle, model;
    void *work;
    OK(aclrtMalloc(&work, work_size, ACL_MEM_MALLOC_HUGE_FIRST));
    printf("%d ", aclmdlBundleInitFromFile("both.om", work, variable_size - 1, &bundle));
    OK(aclmdlBundleInitFromFile("both.om", NULL, 0, &bundle));
    OK(aclmdlBundleLoadModelWithMem(bundle, 1, work, work_size, NULL, 0, &model));
    printf("%zu\n", run(model));

    aclmdlAttrValue_t set = {.mdlPriority = 5}, got, low = {.mdlPriority = 8};
    OK(aclmdlSetAttribute(model, ACL_MDL_ATTR_PRIORITY_INT32, &set));
    printf("%d ", aclmdlSetAttribute(model, ACL_MDL_ATTR_PRIORITY_INT32, &low));
    OK(aclmdlGetAttribute(model, ACL_MDL_ATTR_PRIORITY_INT32, &got));
    printf("%u\n", got.mdlPriority);
    OK(aclmdlBundleUnloadModel(bundle, model));
    OK(aclmdlBundleUnload(bundle));
    OK(aclrtFree(work));
}

static void operator_range(void) {
    uint32_t device = 0;
    OK(aclprofInit("prof", 4));
    aclprofConfig *config = aclprofCreateConfig(&device, 1, ACL_AICORE_NONE, NULL, ACL_PROF_MSPROFTX);
    OK(aclprofStart(config));
    aclprofTensorInfo info = {.opNameId = aclprofStr2Id("my_operator")};
    aclprofEventAttributes attributes = {.messageType = 1, .message.tensorInfo = &info};
    printf("%d\n", aclprofRangePushEx(&attributes));
    attributes.messageType = ACL_PROF_MESSAGE_TYPE_TENSOR_INFO;
    OK(aclprofRangePushEx(&attributes));
    OK(aclprofRangePop());
    OK(aclprofStop(config));
    OK(aclprofDestroyConfig(config));
    OK(aclprofFinalize());
}

int main(void) {
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    whole();
    one_by_one();
    operator_range();
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
}
