// Operators and kernels that the simulated NPU cannot compute. With an argument, a wait is missing.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include <acl/acl.h>
#include <aclnnop/aclnn_inverse.h>
#include <aclnnop/aclnn_mul.h>

static void fail(int line) {
    const char *message = aclGetRecentErrMsg();
    printf("line %d: %s\n", line, message ? message : "");
    exit(3);
}

#define OK(call) \
    if ((call) != 0) fail(__LINE__)

typedef aclnnStatus Launch(void *, uint64_t, aclOpExecutor *, aclrtStream);
typedef aclnnStatus PrepareLong(const aclTensorList *, char *, char *, const aclTensor *, const aclIntArray *, double,
                                bool, aclTensor *, int8_t, uint64_t *, aclOpExecutor **);

static aclTensor *tensor(aclDataType type, void *data) {
    const int64_t length = 2;
    return aclCreateTensor(&length, 1, type, NULL, 0, ACL_FORMAT_ND, &length, 1, data);
}

int main(int count, char **arguments) {
    aclrtStream first, second;
    void *input, *middle, *output;
    uint64_t size = 7;
    aclOpExecutor *executor;
    OK(aclInit(NULL) || aclrtSetDevice(0) || aclrtCreateStream(&first) || aclrtCreateStream(&second));
    OK(aclrtMalloc(&input, 16, 0) || aclrtMalloc(&middle, 16, 0) || aclrtMalloc(&output, 16, 0));

    // Both streams may read the input.
    aclTensor *shared = tensor(ACL_FLOAT, input);
    OK(aclnnInverseGetWorkspaceSize(shared, tensor(ACL_FLOAT, middle), &size, &executor) || size == 0);
    OK(aclnnInverse(NULL, 0, executor, first));
    OK(aclnnInverseGetWorkspaceSize(shared, tensor(ACL_FLOAT, output), &size, &executor));
    OK(aclnnInverse(NULL, 0, executor, second));
    if (count == 1) OK(aclrtSynchronizeStream(first));

    _Alignas(8) char group[16] = "world", reduction[16] = "sum";
    const aclTensor *members[] = {shared, tensor(ACL_FLOAT, middle)};
    aclTensorList *list = aclCreateTensorList(members, 2);
    aclIntArray *axes = aclCreateIntArray((int64_t[]){0}, 1);
    PrepareLong *prepare = (PrepareLong *)dlsym(RTLD_DEFAULT, "aclnnLongGetWorkspaceSize");
    OK(prepare(list, group, reduction, NULL, axes, 0.5, true, tensor(ACL_FLOAT, output), 1, &size, &executor));
    OK(((Launch *)dlsym(RTLD_DEFAULT, "aclnnLong"))(NULL, 0, executor, second));  // reads the middle
    OK(aclDestroyTensorList(list) || aclDestroyIntArray(axes));
    OK(aclrtSynchronizeDevice());

    aclTensor *complex = tensor(ACL_COMPLEX64, middle);
    OK(aclnnMulGetWorkspaceSize(complex, complex, complex, &size, &executor) || aclnnMul(NULL, 0, executor, first));
    OK(aclrtLaunchKernel(&size, 1, NULL, 0, first));
    if (count == 1) OK(aclrtSynchronizeStream(first));
    aclTensorDesc *desc = aclCreateTensorDesc(ACL_FLOAT, 1, (int64_t[]){4}, ACL_FORMAT_ND);
    aclDataBuffer *from = aclCreateDataBuffer(input, 16), *to = aclCreateDataBuffer(middle, 16);
    OK(aclopExecuteV2("Relu", 1, &desc, &from, 1, &desc, &to, NULL, second));  // writes the middle
    OK(aclrtSynchronizeDevice());

    void *workspace;
    OK(aclnnInverseGetWorkspaceSize(complex, complex, &size, &executor) || aclrtMalloc(&workspace, size, 0));
    OK(aclnnInverse(workspace, size, executor, first));
    if (count == 1) OK(aclrtSynchronizeStream(first));
    OK(aclrtFree(workspace));  // frees the workspace
    printf("%s %s\n", group, reduction);
}
