// Scenes for the runtime's less common calls. It is built against the stand-in toolkit.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "acl/acl.h"

#define EXPECT(actual, wanted)                                       \
    do {                                                             \
        long long got = (long long)(actual);                         \
        if (got != (long long)(wanted)) {                            \
            printf("line %d: %s is %lld\n", __LINE__, #actual, got); \
            exit(99);                                                \
        }                                                            \
    } while (0)
#define OK(call) EXPECT(call, 0)
#define SCENE(name) if (strcmp(argv[1], #name) == 0) name()

enum { PAGES = 2 << 20 };
static aclrtStream stream;

static void open_device(void) {
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&stream));
}

static void close_device(void) {
    OK(aclrtDestroyStream(stream));
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
}

static void *upload(const void *bytes, size_t size) {
    void *memory;
    OK(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
    if (bytes) OK(aclrtMemcpy(memory, size, bytes, size, ACL_MEMCPY_HOST_TO_DEVICE));
    return memory;
}

static void download(void *bytes, void *memory, size_t size) {
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtMemcpy(bytes, size, memory, size, ACL_MEMCPY_DEVICE_TO_HOST));
}

static int number_at(void *memory) {
    int number;
    download(&number, memory, 4);
    return number;
}

static void platform(void) {
    open_device();
    int64_t figure;
    int32_t number;
    char address[13];
    OK(aclGetDeviceCapability(0, ACL_DEVICE_INFO_AI_CORE_NUM, &figure));
    EXPECT(figure, 8);
    OK(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_VECTOR_CORE_NUM, &figure));
    EXPECT(figure, 7);
    OK(aclGetCannAttribute(ACL_CANN_ATTR_INF_NAN, &number));
    EXPECT(number, 0);
    OK(aclrtDeviceGetPCIBusId(1, address, sizeof address));
    OK(aclrtDeviceGetByPCIBusId(address, &number));
    EXPECT(number, 1);
    close_device();
}

static unsigned cubes_of_thread(void) {
    uint32_t cores;
    OK(aclrtGetResInCurrentThread(ACL_RT_DEV_RES_CUBE_CORE, &cores));
    return cores;
}

static void core_limits(void) {
    open_device();
    EXPECT(cubes_of_thread(), 24);
    EXPECT(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, 25), ACL_ERROR_RT_PARAM_INVALID);
    OK(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, 16));
    OK(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_CUBE_CORE, 4));
    EXPECT(cubes_of_thread(), 16);
    OK(aclrtUseStreamResInCurrentThread(stream));
    EXPECT(cubes_of_thread(), 4);
    OK(aclrtResetStreamResLimit(stream));
    OK(aclrtResetDeviceResLimit(0));
    EXPECT(cubes_of_thread(), 24);
    close_device();
}

static void reductions(void) {
    open_device();
    float floats[] = {1.5, -2}, results[2];
    int integers[] = {-3, 7};
    float *sum = upload(floats, 8), *term = upload(floats, 8);
    int *least = upload(&integers[1], 4), *other = upload(&integers[0], 4);
    OK(aclrtReduceAsync(sum, term, 8, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_FLOAT, stream, NULL));
    OK(aclrtReduceAsync(least, other, 4, ACL_RT_MEMCPY_SDMA_AUTOMATIC_MIN, ACL_INT32, stream, NULL));
    download(results, sum, 8);
    EXPECT(results[0] == 3 && results[1] == -4, 1);
    EXPECT(number_at(least), -3);
    OK(aclrtFree(sum) | aclrtFree(term) | aclrtFree(least) | aclrtFree(other));
    close_device();
}

static void late_copies(void) {
    open_device();
    size_t size;
    int numbers[] = {1, 2, 3};
    int *source = upload(numbers, 12), *target = upload(NULL, 12);
    OK(aclrtGetMemcpyDescSize(ACL_MEMCPY_INNER_DEVICE_TO_DEVICE, &size));
    void *description = upload(NULL, size), **from = upload(&source, 8), **to = upload(&target, 8);
    OK(aclrtSetMemcpyDesc(description, ACL_MEMCPY_INNER_DEVICE_TO_DEVICE, source + 1, target, 4, NULL));
    OK(aclrtMemcpyAsyncWithDesc(description, ACL_MEMCPY_INNER_DEVICE_TO_DEVICE, stream));
    OK(aclrtMemcpyAsyncWithOffset(to, 12, 4, (const void **)from, 4, 8, ACL_MEMCPY_INNER_DEVICE_TO_DEVICE, stream));
    EXPECT(number_at(target), 2);
    EXPECT(number_at(target + 1), 3);
    OK(aclrtFree(source) | aclrtFree(target) | aclrtFree(description) | aclrtFree(from) | aclrtFree(to));
    close_device();
}

static aclrtRandomParaInfo immediate(const void *value, size_t size) {
    aclrtRandomParaInfo parameter = {.size = size};
    memcpy(parameter.valueOrAddr, value, size);
    return parameter;
}

static void random_numbers(void) {
    enum { COUNT = 10000 };
    static float numbers[COUNT];
    open_device();
    uint64_t zeros[2] = {0}, count = COUNT;
    float mean = 3, deviation = 2, sum = 0, squares = 0;
    aclrtRandomNumTaskInfo task = {
        .dataType = ACL_FLOAT,
        .randomNumFuncParaInfo = {
            ACL_RT_RANDOM_NUM_FUNC_TYPE_NORMAL_DIS,
            {.normalDisInfo = {immediate(&mean, 4), immediate(&deviation, 4)}},
        },
        .randomResultAddr = upload(NULL, sizeof numbers),
        .randomCounterAddr = upload(zeros, 16),
        .randomSeed = immediate(zeros, 8),
        .randomNum = immediate(&count, 8),
    };
    OK(aclrtRandomNumAsync(&task, stream, NULL));
    download(numbers, task.randomResultAddr, sizeof numbers);
    for (int index = 0; index < COUNT; index++) {
        sum += numbers[index];
        squares += (numbers[index] - mean) * (numbers[index] - mean);
    }
    EXPECT(fabs(sum / COUNT - 3) < 0.1 && fabs(squares / COUNT - 4) < 0.3, 1);
    EXPECT(number_at(task.randomCounterAddr), COUNT);
    OK(aclrtFree(task.randomResultAddr) | aclrtFree(task.randomCounterAddr));
    close_device();
}

static aclrtStream bound_stream(aclmdlRI graph, uint32_t flag) {
    aclrtStream bound;
    OK(aclrtCreateStreamWithConfig(&bound, 0, ACL_STREAM_PERSISTENT));
    OK(aclmdlRIBindStream(graph, bound, flag));
    return bound;
}

// The body adds 1 and starts itself again until the sum is 5. A label then skips one more addition.
static void branches(void) {
    open_device();
    int numbers[] = {0, 1, 5};
    int *sum = upload(&numbers[0], 4), *one = upload(&numbers[1], 4), *five = upload(&numbers[2], 4);
    aclmdlRI graph;
    aclrtLabel labels[2];
    aclrtLabelList list;
    OK(aclmdlRIBuildBegin(&graph, 0));
    aclrtStream head = bound_stream(graph, ACL_MODEL_STREAM_FLAG_HEAD);
    aclrtStream body = bound_stream(graph, ACL_MODEL_STREAM_FLAG_DEFAULT);
    OK(aclrtCreateLabel(&labels[0]) | aclrtCreateLabel(&labels[1]));
    OK(aclrtCreateLabelList(labels, 2, &list));
    OK(aclrtActiveStream(body, head));
    OK(aclrtReduceAsync(sum, one, 4, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT32, body, NULL));
    OK(aclrtSwitchStream(sum, ACL_RT_LESS, five, ACL_RT_SWITCH_INT32, body, NULL, body));
    OK(aclrtSwitchLabelByIndex(one, 2, list, body));
    OK(aclrtSetLabel(labels[0], body));
    OK(aclrtReduceAsync(sum, one, 4, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT32, body, NULL));
    OK(aclrtSetLabel(labels[1], body));
    OK(aclrtReduceAsync(sum, five, 4, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT32, body, NULL));
    OK(aclmdlRIEndTask(graph, body));
    OK(aclmdlRIBuildEnd(graph, NULL));
    OK(aclmdlRIExecuteAsync(graph, stream));
    EXPECT(number_at(sum), 10);
    OK(aclmdlRIUnbindStream(graph, head) | aclmdlRIUnbindStream(graph, body));
    OK(aclmdlRIDestroy(graph));
    OK(aclrtDestroyLabelList(list) | aclrtDestroyLabel(labels[0]) | aclrtDestroyLabel(labels[1]));
    OK(aclrtDestroyStream(head) | aclrtDestroyStream(body));
    OK(aclrtFree(sum) | aclrtFree(one) | aclrtFree(five));
    close_device();
}

static void counting_notify(void) {
    open_device();
    aclrtStream other;
    aclrtCntNotify notify;
    aclrtStreamStatus status;
    aclrtCntNotifyRecordInfo add = {ACL_RT_CNT_NOTIFY_RECORD_ADD_MODE, 1};
    aclrtCntNotifyWaitInfo two = {ACL_RT_CNT_NOTIFY_WAIT_EQUAL_MODE, 2};
    OK(aclrtCreateStream(&other) | aclrtCntNotifyCreate(&notify, 0));
    OK(aclrtCntNotifyWaitWithTimeout(notify, stream, &two));
    OK(aclrtCntNotifyRecord(notify, other, &add));
    OK(aclrtSynchronizeStream(other));
    OK(aclrtStreamQuery(stream, &status));
    EXPECT(status, ACL_STREAM_STATUS_NOT_READY);
    OK(aclrtCntNotifyRecord(notify, other, &add));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtCntNotifyDestroy(notify) | aclrtDestroyStream(other));
    close_device();
}

static void shared_buffers(void) {
    open_device();
    aclrtMbuf head, tail, copy, found;
    char *bytes, *same, note[3];
    size_t size;
    uint32_t count;
    OK(aclrtAllocBuf(&head, 64) | aclrtAllocBuf(&tail, 8));
    OK(aclrtGetBufData(head, (void **)&bytes, &size));
    strcpy(bytes, "kept");
    OK(aclrtSetBufUserData(head, "hi", 3, 90));
    OK(aclrtSetBufDataLen(head, 5));
    OK(aclrtCopyBufRef(head, &copy));
    OK(aclrtAppendBufChain(head, tail));
    OK(aclrtGetBufChainNum(head, &count) | aclrtGetBufFromChain(head, 1, &found));
    EXPECT(count == 2 && found == tail, 1);
    OK(aclrtFreeBuf(head));
    OK(aclrtGetBufData(copy, (void **)&same, &size));
    OK(aclrtGetBufUserData(copy, note, 3, 90) | aclrtGetBufDataLen(copy, &size));
    EXPECT(strcmp(same, "kept") || strcmp(note, "hi") || size != 5, 0);
    OK(aclrtFreeBuf(copy));
    close_device();
}

static void of_device(int32_t device, aclrtDeviceState state, void *name) { printf("%s%d ", (char *)name, state); }
static void of_stream(aclrtStream stream, aclrtStreamState state, void *name) { printf("%s%d ", (char *)name, state); }
static void of_graph(void *memory) { printf("graph%d ", aclrtFree(memory)); }
static int32_t of_abort(int32_t device, aclrtDeviceTaskAbortStage stage, uint32_t timeout, void *name) {
    return printf("%s%d ", (char *)name, stage) < 0;
}

static void observers(void) {
    aclmdlRI graph;
    OK(aclrtRegDeviceStateCallback("test", of_device, "device"));
    OK(aclrtRegStreamStateCallback("test", of_stream, "stream"));
    OK(aclrtSetDeviceTaskAbortCallback("test", of_abort, "abort"));
    open_device();
    OK(aclmdlRIBuildBegin(&graph, 0));
    OK(aclmdlRIDestroyRegisterCallback(graph, of_graph, upload(NULL, 4)));
    OK(aclmdlRIDestroy(graph));
    OK(aclrtDeviceTaskAbort(0, 0));
    close_device();
}

static void *map(aclrtDrvMemHandle pages) {
    void *memory;
    OK(aclrtReserveMemAddress(&memory, PAGES, 0, NULL, 0));
    OK(aclrtMapMem(memory, PAGES, 0, pages, 0));
    return memory;
}

static void unmap(void *memory, aclrtDrvMemHandle pages) {
    OK(aclrtUnmapMem(memory));
    OK(aclrtReleaseMemAddress(memory) | aclrtFreePhysical(pages));
}

// The child waits for the parent's event, adds to the parent's memory, and answers with a notify.
static void two_processes(void) {
    struct { uint64_t pages; aclrtIpcEventHandle event; char notify[65]; } keys;
    int channel[2], status;
    aclrtDrvMemHandle pages;
    aclrtEvent event;
    aclrtNotify notify;
    OK(pipe(channel));
    pid_t child = fork();
    open_device();
    if (child == 0) {
        EXPECT(read(channel[0], &keys, sizeof keys), sizeof keys);
        OK(aclrtMemImportFromShareableHandle(keys.pages, 0, &pages));
        OK(aclrtIpcOpenEventHandle(keys.event, &event) | aclrtNotifyImportByKey(&notify, keys.notify, 0));
        int *memory = map(pages);
        OK(aclrtStreamWaitEvent(stream, event));
        OK(aclrtReduceAsync(memory, memory + 1, 4, ACL_RT_MEMCPY_SDMA_AUTOMATIC_SUM, ACL_INT32, stream, NULL));
        OK(aclrtRecordNotify(notify, stream));
        OK(aclrtSynchronizeStream(stream));
        unmap(memory, pages);
    } else {
        aclrtPhysicalMemProp properties = {.memAttr = ACL_HBM_MEM_HUGE, .location = {0, ACL_MEM_LOCATION_TYPE_DEVICE}};
        OK(aclrtMallocPhysical(&pages, PAGES, &properties, 0));
        int *memory = map(pages);
        OK(aclrtMemsetD32(memory, 4, 40, 1));
        OK(aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC) | aclrtCreateNotify(&notify, 0));
        OK(aclrtMemExportToShareableHandle(pages, ACL_MEM_HANDLE_TYPE_NONE, 1, &keys.pages));
        OK(aclrtMemsetD32Async(memory + 1, 4, 2, 1, stream));
        OK(aclrtRecordEvent(event, stream));
        OK(aclrtIpcGetEventHandle(event, &keys.event) | aclrtNotifyGetExportKey(notify, keys.notify, 65, 0));
        EXPECT(write(channel[1], &keys, sizeof keys), sizeof keys);
        OK(aclrtWaitAndResetNotify(notify, stream, 0));
        EXPECT(number_at(memory), 42);
        EXPECT(waitpid(child, &status, 0) == child && status == 0, 1);
        unmap(memory, pages);
    }
    OK(aclrtDestroyEvent(event) | aclrtDestroyNotify(notify));
    close_device();
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    SCENE(platform);
    SCENE(core_limits);
    SCENE(reductions);
    SCENE(late_copies);
    SCENE(random_numbers);
    SCENE(branches);
    SCENE(counting_notify);
    SCENE(shared_buffers);
    SCENE(observers);
    SCENE(two_processes);
    printf("done");
}
