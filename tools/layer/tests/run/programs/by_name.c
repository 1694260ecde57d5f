// What torch_npu asks of CANN besides `aclnn` launches.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <acl/acl.h>
#include <acl/acl_op_compiler.h>
#include <aclnnop/aclnn_nonzero.h>

#define OK(call) \
    if ((call) != 0) exit((printf("line %d failed\n", __LINE__), 3))

void register_operator(void) __asm__(
    "_ZN2ge23OperatorCreatorRegisterC1EPKcRKSt8functionIFNS_8OperatorERKNS_12AscendStringEEE");
int rtFunctionRegister(void);

static float *memory;

static int run(const char *type) {
    const int64_t shapes[][4] = {{1, 1, 2, 3}, {1, 1, 1, 2}, {1, 1, 2, 1}};
    const aclTensorDesc *tensors[3];
    aclDataBuffer *buffers[3];
    for (int at = 0; at < 3; at++) {
        tensors[at] = aclCreateTensorDesc(ACL_FLOAT, 4, shapes[at], ACL_FORMAT_NCHW);
        buffers[at] = aclCreateDataBuffer(memory + 6 * at, aclGetTensorDescSize(tensors[at]));
    }
    aclopAttr *attributes = aclopCreateAttr();
    OK(aclopSetAttrListInt(attributes, "strides", 4, (int64_t[]){1, 1, 1, 2}));
    OK(aclopSetAttrListInt(attributes, "pads", 4, (int64_t[]){0, 0, 0, 0}));
    return aclopCompileAndExecute(type, 2, tensors, (const aclDataBuffer **)buffers, 1, tensors + 2, buffers + 2,
                                  attributes, ACL_ENGINE_SYS, ACL_COMPILE_SYS, NULL, NULL);
}

static void nonzero(void) {
    const int64_t dims[] = {6, 1}, strides[] = {1, 1};
    aclTensor *in = aclCreateTensor(dims, 1, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, dims, 1, memory);
    aclTensor *out = aclCreateTensor(dims, 2, ACL_INT64, strides, 0, ACL_FORMAT_ND, dims, 2, memory + 32);
    aclOpExecutor *executor;
    uint64_t size, rank;
    int64_t *found;
    OK(aclnnNonzeroGetWorkspaceSize(in, out, &size, &executor) || aclnnNonzero(memory + 128, size, executor, NULL));
    OK(aclGetViewShape(out, &found, &rank));
    printf("%" PRId64 " by %" PRId64 "\n", found[0], found[rank - 1]);
}

int main(void) {
    float values[] = {1, 2, 0, 4, 5, 0, 10, 1};
    char mode[256];
    int device;
    register_operator();
    OK(rtFunctionRegister() == 0);
    OK(aclInit(NULL));
    int answer = aclrtGetDevice(&device);
    printf("%d %d %d\n", answer, aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), aclGetRecentErrMsg() != NULL);
    OK(aclrtSetDevice(0) || aclSetCompileopt(ACL_PRECISION_MODE, "must_keep_origin_dtype"));
    OK(aclGetCompileopt(ACL_OP_JIT_COMPILE, mode, aclGetCompileoptSize(ACL_OP_JIT_COMPILE)));
    OK(aclrtMalloc((void **)&memory, 4096, ACL_MEM_MALLOC_HUGE_FIRST));
    OK(aclrtMemcpy(memory, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE));
    OK(run("Conv2D") || aclrtSynchronizeDevice());
    OK(aclrtMemcpy(values, sizeof values, memory + 12, 8, ACL_MEMCPY_DEVICE_TO_HOST));
    printf("%s %g %g %d\n", mode, values[0], values[1], run("Atan2"));
    nonzero();
}
