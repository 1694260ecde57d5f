// The declarations that the test programs and the stand-in vendor share.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void *Handle;
typedef void (*Callback)(void *);

enum { TO_DEVICE = 1, TO_HOST = 2, ON_DEVICE = 3 };
enum { FLOAT = 0, FLOAT16 = 1, INT8 = 2, INT32 = 3, COMPLEX64 = 16 };
enum { EVENT_SYNC = 1, CAPTURE_RELAXED = 2, BLOCK = 1 };

int aclInit(const char *config);
int aclFinalize(void);
const char *aclGetRecentErrMsg(void);
const char *aclrtGetSocName(void);
int aclrtGetDeviceCount(uint32_t *count);
int aclrtGetRunMode(int *mode);
int aclrtSetDevice(int device);
int aclrtResetDevice(int device);
int aclrtGetCurrentContext(Handle *context);
int aclrtSetCurrentContext(Handle context);
int aclrtCreateStream(Handle *stream);
int aclrtDestroyStream(Handle stream);
int aclrtSynchronizeStream(Handle stream);
int aclrtCreateEventWithFlag(Handle *event, uint32_t flags);
int aclrtDestroyEvent(Handle event);
int aclrtRecordEvent(Handle event, Handle stream);
int aclrtStreamWaitEvent(Handle stream, Handle event);
int aclrtMalloc(void **memory, size_t size, int policy);
int aclrtFree(void *memory);
int aclrtMallocHost(void **memory, size_t size);
int aclrtFreeHost(void *memory);
int aclrtMemcpy(void *to, size_t room, const void *from, size_t count, int kind);
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t count, int kind, Handle stream);
int aclrtMemsetAsync(void *to, size_t room, int value, size_t count, Handle stream);
int aclrtSubscribeReport(uint64_t thread, Handle stream);
int aclrtUnSubscribeReport(uint64_t thread, Handle stream);
int aclrtLaunchCallback(Callback callback, void *data, int block, Handle stream);
int aclrtProcessReport(int timeout);
int aclrtLaunchHostFunc(Handle stream, Callback callback, void *data);
int aclrtLaunchKernel(Handle kernel, uint32_t blocks, const void *arguments, size_t size, Handle stream);
int aclrtReserveMemAddress(void **start, size_t size, size_t alignment, void *wish, uint64_t flags);
int aclrtReleaseMemAddress(void *start);
int aclrtMallocPhysical(Handle *physical, size_t size, const void *properties, uint64_t flags);
int aclrtFreePhysical(Handle physical);
int aclrtMapMem(void *at, size_t size, size_t offset, Handle physical, uint64_t flags);
int aclrtUnmapMem(void *at);
int aclmdlRICaptureBegin(Handle stream, int mode);
int aclmdlRICaptureEnd(Handle stream, Handle *graph);
int aclmdlRICaptureTaskGrpBegin(Handle stream);
int aclmdlRICaptureTaskGrpEnd(Handle stream, Handle *group);
int aclmdlRICaptureTaskUpdateBegin(Handle stream, Handle group);
int aclmdlRICaptureTaskUpdateEnd(Handle stream);
int aclmdlRIExecuteAsync(Handle graph, Handle stream);
int aclmdlRIDestroy(Handle graph);
float aclFloat16ToFloat(uint16_t half);
uint16_t aclFloatToFloat16(float value);
void aclAppLog(int level, const char *function, const char *file, uint32_t line, const char *format, ...);
int aclrtMemAllocManaged(void **memory, uint64_t size, uint32_t flags);
int aclmdlSetAIPPDtcPixelMin(Handle aipp, float a, float b, float c, float d, uint64_t index);
int aclmdlSetAIPPCscParams(Handle aipp, int a, int b, int c, int d, int e, int f, int g, int h, int i);

Handle aclCreateTensor(const int64_t *shape, uint64_t rank, int type, const int64_t *strides, int64_t offset,
                       int format, const int64_t *storage, uint64_t storage_rank, void *data);
Handle aclCreateScalar(void *value, int type);
int aclnnAddGetWorkspaceSize(Handle a, Handle b, Handle alpha, Handle out, uint64_t *size, Handle *executor);
int aclnnAdd(void *workspace, uint64_t size, Handle executor, Handle stream);
int aclnnMulGetWorkspaceSize(Handle a, Handle b, Handle out, uint64_t *size, Handle *executor);
int aclnnMul(void *workspace, uint64_t size, Handle executor, Handle stream);
int aclDestroyTensor(Handle tensor);
int aclnnSoftmaxGetWorkspaceSize(Handle in, int64_t axis, Handle out, uint64_t *size, Handle *executor);
int aclnnSoftmax(void *workspace, uint64_t size, Handle executor, Handle stream);
int rtKernelLaunch(const void *kernel, uint32_t blocks, void *arguments, uint32_t size, void *unused, Handle stream);

// An executor from a first phase that the layer did not see.
#define UNSEEN ((Handle)0x5EE000)

#define TEN(x) x##0, x##1, x##2, x##3, x##4, x##5, x##6, x##7, x##8, x##9
int aclnnAbsGetWorkspaceSize(long first, TEN(long a), TEN(long b), TEN(long c), TEN(long d), TEN(long e), double last);

#define EXPECT(actual, wanted)                                                          \
    do {                                                                                \
        long long got = (long long)(actual);                                            \
        if (got != (long long)(wanted)) {                                               \
            printf("line %d: %s is %lld\n", __LINE__, #actual, got);                    \
            exit(99);                                                                   \
        }                                                                               \
    } while (0)
#define OK(call) EXPECT(call, 0)

// A program is a list of scenes, and plays the one that its argument names.
#define SCENE(name) if (strcmp(argv[1], #name) == 0) name()

static inline void open_device(void) {
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
}

static inline void close_device(void) {
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
}

static inline Handle new_stream(void) {
    Handle stream;
    OK(aclrtCreateStream(&stream));
    return stream;
}

static inline void *device_memory(size_t size) {
    void *memory;
    OK(aclrtMalloc(&memory, size, 0));
    return memory;
}

static inline void *pinned_memory(size_t size) {
    void *memory;
    OK(aclrtMallocHost(&memory, size));
    return memory;
}
