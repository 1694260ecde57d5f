// Sizes and counts from a model that we lack, an operator, a kernel and a media task.
#include <vector>
#include "acl/acl.h"
#include "aclnnop/aclnn_add.h"

extern "C" __global__ __aicore__ void Scale(const float *x, float *out);

static aclTensor *Wrap(void *data, const std::vector<int64_t> &shape)
{
    return aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape.data(), shape.size(), data);
}

int main(int argc, char *argv[])
{
    aclInit(nullptr);
    aclrtSetDevice(argc > 2 ? atoi(argv[2]) : 0);
    aclrtStream upload, compute;
    aclrtCreateStream(&upload);
    aclrtCreateStream(&compute);
    uint32_t model;
    aclmdlLoadFromFile(argv[1], &model);
    aclmdlDesc *desc = aclmdlCreateDesc();
    aclmdlGetDesc(desc, model);
    aclmdlDataset *in = aclmdlCreateDataset(), *out = aclmdlCreateDataset();
    std::vector<void *> inputs(aclmdlGetNumInputs(desc));
    void *host, *result;
    aclrtMallocHost(&host, aclmdlGetInputSizeByIndex(desc, 0));
    for (size_t i = 0; i < aclmdlGetNumInputs(desc); ++i) {
        size_t size = aclmdlGetInputSizeByIndex(desc, i);
        aclrtMalloc(&inputs[i], size, ACL_MEM_MALLOC_HUGE_FIRST);
        aclmdlAddDatasetBuffer(in, aclCreateDataBuffer(inputs[i], size));
        aclrtMemcpyAsync(inputs[i], size, host, size, ACL_MEMCPY_HOST_TO_DEVICE, upload);
    }
    size_t size = aclmdlGetOutputSizeByIndex(desc, 0);
    aclrtMalloc(&result, size, ACL_MEM_MALLOC_HUGE_FIRST);
    aclmdlAddDatasetBuffer(out, aclCreateDataBuffer(result, size));
    aclmdlExecuteAsync(model, in, out, compute);  //~ error race-streams
    aclrtSynchronizeDevice();

    uint64_t workspaceSize = 0;
    aclOpExecutor *executor;
    aclTensor *x = Wrap(inputs[0], {4, 2}), *sum = Wrap(result, {4, 2});
    aclnnAddGetWorkspaceSize(x, x, nullptr, sum, &workspaceSize, &executor);
    aclnnAdd(nullptr, workspaceSize, executor, compute);
    aclrtMemcpy(host, size, inputs[0], size, ACL_MEMCPY_DEVICE_TO_HOST);
    aclrtMemcpy(host, size, result, size, ACL_MEMCPY_DEVICE_TO_HOST);  //~ error race-host
    Scale<<<8, nullptr, upload>>>((float *)inputs[0], (float *)result);  //~ error race-streams
    aclrtStreamStatus status = ACL_STREAM_STATUS_NOT_READY;
    while (status != ACL_STREAM_STATUS_COMPLETE) aclrtStreamQuery(upload, &status);
    aclrtSynchronizeStream(compute);

    void *scaled;
    acldvppMalloc(&scaled, 224 * 224 * 3 / 2);
    acldvppPicDesc *to = acldvppCreatePicDesc();
    Describe(to, 224, 224);
    acldvppSetPicDescData(to, scaled);
    acldvppVpcResizeAsync(SharedChannel(), NextFrame(), to, acldvppCreateResizeConfig(), compute);
    acldvppFree(acldvppGetPicDescData(to));  //~ error free-in-flight
}
