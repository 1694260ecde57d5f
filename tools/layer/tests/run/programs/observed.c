// Scenes for the stand-in vendor alone.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>

#include "acl.h"

// It prints all that it sees, to be compared with a run without the layer.
static void every_kind_of_call(void) {
    open_device();
    printf("%s %g %d\n", aclrtGetSocName(), aclFloat16ToFloat(7), aclFloatToFloat16(2.5f));
    aclAppLog(1, "f", "file", 2, "%d %g %s %d %d %g\n", 3, 4.5, "six", 7, 8, 9.5);
    printf("%d\n", aclmdlSetAIPPDtcPixelMin(NULL, 1.5f, 2.5f, 3.5f, 4.5f, 5));
    printf("%d\n", aclmdlSetAIPPCscParams(NULL, 1, 2, 3, 4, 5, 6, 7, 8, 9));
    void *managed;
    OK(aclrtMemAllocManaged(&managed, 64, 1));
    errno = 0;
    int code = aclrtMalloc(NULL, 0, 0);
    printf("%d %d\n", code, errno);
    void *library = dlopen("libascendcl.so", RTLD_NOW);
    const char *names[] = {"aclrtFree", "aclrtMemsetD32", "vendor_secret", "aclnnSoftmax"};
    for (int index = 0; index < 4; index++) {
        printf("%s: %d", names[index], dlsym(library, names[index]) != NULL);
        printf(" %d", dlerror() != NULL);
        printf(" %d", dlsym(RTLD_DEFAULT, names[index]) != NULL);
        printf(" %d\n", dlerror() != NULL);
    }
    printf("%d\n", ((int (*)(void))dlsym(library, "vendor_secret"))());
    close_device();
    printf("%d\n", open("/dev/null", O_RDONLY));
}

static void nested_calls(void) {
    open_device();
    OK(aclnnSoftmax(NULL, 0, UNSEEN, NULL) || aclrtSynchronizeStream(NULL));
    close_device();
}

static void launches_in_a_group(void) {
    int (*softmax)(void *, uint64_t, Handle, Handle) = dlsym(dlopen("libopapi.so", RTLD_NOW), "aclnnSoftmax");
    open_device();
    Handle stream = new_stream(), updater = new_stream(), group, graph;
    OK(aclmdlRICaptureBegin(stream, CAPTURE_RELAXED) || aclmdlRICaptureTaskGrpBegin(stream));
    OK(aclrtLaunchKernel(NULL, 1, NULL, 0, stream));
    OK(aclmdlRICaptureTaskGrpEnd(stream, &group) || aclmdlRICaptureEnd(stream, &graph));
    OK(aclmdlRICaptureTaskUpdateBegin(updater, group));
    OK(softmax(NULL, 0, UNSEEN, updater) || aclnnAdd(NULL, 0, UNSEEN, updater));
    OK(aclmdlRICaptureTaskUpdateEnd(updater) || aclrtSynchronizeStream(updater) || aclrtDestroyStream(updater));
    softmax(NULL, 0, UNSEEN, updater);                    // found by name
    rtKernelLaunch(NULL, 1, NULL, 0, NULL, updater);    // a compiled kernel
    aclrtLaunchKernel(NULL, 1, NULL, 0, updater);       // a loaded kernel
}

// One column of a matrix with 100 rows of 4 floats.
static Handle column(void *matrix, int index) {
    return aclCreateTensor((int64_t[]){100}, 1, FLOAT, (int64_t[]){4}, index, 2, NULL, 0, matrix);
}

static void operators(void) {
    open_device();
    Handle first = new_stream(), second = new_stream(), executor;
    void *matrix = device_memory(1600), *scratch = device_memory(64), *other = device_memory(64);
    uint64_t size;
    OK(aclnnSoftmaxGetWorkspaceSize(column(matrix, 0), 0, column(matrix, 1), &size, &executor));
    OK(aclnnSoftmax(scratch, size, executor, first));
    OK(aclnnSoftmaxGetWorkspaceSize(column(matrix, 0), 0, column(matrix, 2), &size, &executor));
    OK(aclnnSoftmax(other, size, executor, second));
    OK(aclnnSoftmaxGetWorkspaceSize(column(matrix, 1), 0, column(matrix, 3), &size, &executor));
    OK(aclnnSoftmax(other, size, executor, second));  // reads the first stream's column
    OK(aclrtSynchronizeStream(first) || aclrtSynchronizeStream(second));
    OK(aclnnSoftmax(other, size, executor, second));  // launched again
    OK(aclnnSoftmaxGetWorkspaceSize(column(matrix, 0), 0, column(matrix, 1), &size, &executor));
    OK(aclnnSoftmax(other, size - 1, executor, second));  // a byte short
}

static void own_operator(void) {
    int aclnnOwnGetWorkspaceSize(Handle, uint64_t *, Handle *), aclnnOwn(void *, uint64_t, Handle, Handle);
    int aclSetAclOpExecutorRepeatable(Handle);
    open_device();
    void *scratch = device_memory(64);
    Handle tensor = column(device_memory(1600), 0), executor;
    uint64_t size;
    OK(aclnnSoftmaxGetWorkspaceSize(tensor, 0, tensor, &size, &executor) || aclnnSoftmax(scratch, size, executor, NULL));
    OK(aclnnOwnGetWorkspaceSize(tensor, &size, &executor) || aclSetAclOpExecutorRepeatable(executor));
    OK(aclnnOwn(scratch, size, executor, NULL) || aclnnOwn(scratch, size, executor, NULL));
    // A second call takes the layer's short way.
    for (int round = 0; round < 2; round++) OK(aclnnAbsGetWorkspaceSize(9000, TEN(100), TEN(200), TEN(300), TEN(400), TEN(500), 0.5));
}

static void memory_from_elsewhere(void) {
    open_device();
    Handle stream = new_stream(), graph;
    void *host = pinned_memory(64), *freed = device_memory(64), *managed;
    OK(aclrtFree(freed) || aclrtMemAllocManaged(&managed, 64, 1));
    EXPECT(managed, freed);
    // Pageable memory could not be captured, and freed memory not used.
    OK(aclmdlRICaptureBegin(stream, CAPTURE_RELAXED) || aclrtMemcpyAsync(managed, 64, host, 64, TO_DEVICE, stream));
    OK(aclmdlRICaptureEnd(stream, &graph));
}

static void *serve_for_ever(void *unused) {
    aclrtProcessReport(-1);
    return unused;
}

static void cancelled_thread(void) {
    pthread_t server;
    void *result;
    open_device();
    OK(pthread_create(&server, NULL, serve_for_ever, NULL));
    usleep(100000);
    OK(pthread_cancel(server) || pthread_join(server, &result));
    EXPECT(result, PTHREAD_CANCELED);
    close_device();
}

static void *misuse_while_cancelled(void *went_on) {
    pthread_cancel(pthread_self());
    aclrtFree(NULL);
    *(int *)went_on = 1;
    pthread_testcancel();
    return NULL;
}

static void finding_while_cancelled(void) {
    pthread_t worker;
    void *result;
    int went_on = 0;
    open_device();
    OK(pthread_create(&worker, NULL, misuse_while_cancelled, &went_on) || pthread_join(worker, &result));
    EXPECT(result, PTHREAD_CANCELED);
    EXPECT(went_on, 1);
    close_device();
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    SCENE(every_kind_of_call);
    SCENE(nested_calls);
    SCENE(operators);
    SCENE(own_operator);
    SCENE(launches_in_a_group);
    SCENE(memory_from_elsewhere);
    SCENE(cancelled_thread);
    SCENE(finding_while_cancelled);
}
