// Prints what the exception callback is told of a failed task, and then that the next callback runs.
#include <acl/acl.h>
#include <stdio.h>

static void on_failure(aclrtExceptionInfo *info) {
    printf("device %u: %u\n", aclrtGetDeviceIdFromExceptionInfo(info), aclrtGetErrorCodeFromExceptionInfo(info));
}

static void next(void *unused) { puts("next"); }

int main(void) {
    aclrtStream stream;
    void *memory;
    aclInit(NULL); aclrtSetDevice(1); aclrtCreateStream(&stream);
    aclrtMalloc(&memory, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtExceptionInfoCallbackRegister(on_failure);
    aclrtMemsetAsync(memory, 64, 0, 64, stream);
    aclrtLaunchHostFunc(stream, next, NULL);
    printf("%d\n", aclrtSynchronizeStream(stream));
}
