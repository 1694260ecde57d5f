// Scenes for the simulated NPU alone.
#include <dlfcn.h>
#include <sys/wait.h>

#include "acl.h"

int aclrtCreateEventExWithFlag(Handle *event, uint32_t flags);
int aclrtGetLastError(int level);
int aclrtPeekAtLastError(int level);
int aclrtGetMemInfo(int kind, size_t *free, size_t *total);
int aclrtMemcpy2d(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height, int kind);
int aclrtHostRegisterV2(void *start, uint64_t size, uint32_t flags);
int aclrtHostUnregister(void *start);
int aclrtIpcMemGetExportKey(void *start, size_t size, char *key, size_t room, uint64_t flags);
int aclrtIpcMemImportByKey(void **start, const char *key, uint64_t flags);
int aclrtIpcMemClose(const char *key);
int aclrtBinaryLoadFromFile(const char *path, void *options, Handle *binary);
int aclrtBinaryGetFunction(Handle binary, const char *name, Handle *function);
int aclrtBinaryUnLoad(Handle binary);
int aclmdlLoadFromFile(const char *path, uint32_t *model);
int aclmdlSetDynamicBatchSize(uint32_t model, Handle inputs, size_t index, uint64_t size);
Handle aclmdlCreateDataset(void);
Handle aclCreateDataBuffer(void *data, size_t size);
int aclmdlAddDatasetBuffer(Handle dataset, Handle buffer);

static void *uploaded(const void *values, size_t size) {
    void *memory = device_memory(size);
    OK(aclrtMemcpy(memory, size, values, size, TO_DEVICE));
    return memory;
}

static Handle matrix(int type, int64_t rows, int64_t columns, const int64_t *strides, int64_t offset, void *data) {
    int64_t shape[] = {rows, columns};
    return aclCreateTensor(shape, 2, type, strides, offset, 2, shape, 2, data);
}

static void multiply(Handle left, Handle right, Handle out, Handle stream) {
    uint64_t size;
    Handle executor;
    OK(aclnnMulGetWorkspaceSize(left, right, out, &size, &executor));
    OK(aclnnMul(device_memory(size), size, executor, stream));  // the product
}

static void print_floats(void *memory, int count) {
    float values[8];
    OK(aclrtSynchronizeStream(NULL) || aclrtMemcpy(values, sizeof values, memory, count * sizeof(float), TO_HOST));
    for (int index = 0; index < count; index++) printf(index + 1 < count ? "%g " : "%g\n", values[index]);
}

static void compute(void) {
    open_device();
    float half = 0.5f;
    void *six = uploaded((float[]){1, 2, 3, 4, 5, 6}, 24), *out = device_memory(24);
    void *halves = uploaded((uint16_t[]){aclFloatToFloat16(10), aclFloatToFloat16(20), aclFloatToFloat16(30)}, 6);
    Handle dense = matrix(FLOAT, 2, 3, NULL, 0, six), result = matrix(FLOAT, 2, 3, NULL, 0, out), executor;
    uint64_t size;
    Handle row = matrix(FLOAT16, 1, 3, NULL, 0, halves), alpha = aclCreateScalar(&half, FLOAT);
    OK(aclnnAddGetWorkspaceSize(dense, row, alpha, result, &size, &executor) || aclnnAdd(NULL, 0, executor, NULL));
    print_floats(out, 6);

    Handle transposed = matrix(FLOAT, 2, 3, (int64_t[]){1, 2}, 0, six);
    multiply(transposed, matrix(INT8, 2, 1, NULL, 1, uploaded((int8_t[]){9, -1, 2}, 3)), result, NULL);
    print_floats(out, 6);
}

static void refusals(void) {
    open_device();
    void *six = device_memory(24);
    Handle dense = matrix(FLOAT, 2, 3, NULL, 0, six), executor;
    uint64_t size;
    EXPECT(aclnnMulGetWorkspaceSize(dense, matrix(FLOAT, 1, 2, NULL, 0, six), dense, &size, &executor), 161002);  // a shape
    EXPECT(aclnnMulGetWorkspaceSize(dense, dense, matrix(INT32, 2, 3, NULL, 0, six), &size, &executor), 161002);  // a type
    EXPECT(aclnnMulGetWorkspaceSize(dense, NULL, dense, &size, &executor), 161001);  // no tensor
    EXPECT(aclnnMulGetWorkspaceSize(dense, matrix(COMPLEX64, 1, 3, NULL, 0, six), dense, &size, &executor), 200006);
    OK(aclnnMulGetWorkspaceSize(dense, dense, dense, &size, &executor) || aclnnMul(NULL, 0, executor, NULL));
    EXPECT(aclnnMul(NULL, 0, executor, NULL), 161002);  // a second launch
}

static void repeated(void) {
    int aclSetAclOpExecutorRepeatable(Handle), aclDestroyAclOpExecutor(Handle);
    int aclSetTensorAddr(Handle executor, size_t index, Handle tensor, void *address);
    open_device();
    float *values = uploaded((float[]){2, 3, 4, 5}, 16);
    Handle pair = matrix(FLOAT, 1, 2, NULL, 0, values), executor;
    uint64_t size;
    OK(aclnnMulGetWorkspaceSize(pair, pair, pair, &size, &executor) || aclSetAclOpExecutorRepeatable(executor));
    OK(aclnnMul(NULL, 0, executor, NULL) || aclnnMul(NULL, 0, executor, NULL));
    OK(aclSetTensorAddr(executor, 0, pair, values + 2) || aclnnMul(NULL, 0, executor, NULL));
    OK(aclDestroyAclOpExecutor(executor) || aclDestroyTensor(pair));
    print_floats(values, 4);
    OK(aclrtFree(values));
    close_device();
}

// Two streams write the columns of one matrix, which interleave and do not overlap.
static void columns(void) {
    open_device();
    Handle streams[] = {new_stream(), new_stream()};
    void *values = uploaded((float[]){1, 2, 3, 4}, 16);
    for (int index = 0; index < 2; index++) {
        Handle column = matrix(FLOAT, 2, 1, (int64_t[]){2, 1}, index, values);
        multiply(column, column, column, streams[index]);
    }
    OK(aclrtSynchronizeStream(streams[0]) || aclrtSynchronizeStream(streams[1]));
    print_floats(values, 4);
}

static void operand_race(void) {
    open_device();
    Handle first = new_stream(), second = new_stream();
    void *value = uploaded((float[]){3}, 4), *out = device_memory(4);
    Handle factor = matrix(FLOAT, 1, 1, NULL, 0, value), product = matrix(FLOAT, 1, 1, NULL, 0, out);
    // An emulator is slow on new code, and the fill below would run during such a pause.
    multiply(factor, factor, product, second);
    OK(aclrtSynchronizeStream(second));
    OK(aclrtMemsetAsync(value, 4, 0, 4, first));
    multiply(factor, factor, product, second);
    OK(aclrtSynchronizeStream(second) || aclrtSynchronizeStream(first));
    print_floats(out, 1);
}

static void errors(void) {
    Handle stream;
    OK(aclInit(NULL));
    EXPECT(aclrtCreateStream(&stream), 107002);
    puts(aclGetRecentErrMsg());
    EXPECT(aclGetRecentErrMsg(), NULL);
    EXPECT(aclrtPeekAtLastError(0), 107002);
    EXPECT(aclrtGetLastError(0), 107002);
    EXPECT(aclrtGetLastError(0), 0);
}

static void unsupported(void) {
    open_device();
    void *memory;
    EXPECT(aclrtLaunchKernel(&memory, 1, NULL, 0, NULL), 200006);
    puts(aclGetRecentErrMsg());
    int aclnnInverseGetWorkspaceSize(Handle in, Handle out, uint64_t *size, Handle *executor);
    uint64_t size;
    EXPECT(aclnnInverseGetWorkspaceSize(NULL, NULL, &size, &memory), 200006);
    puts(aclGetRecentErrMsg());
    close_device();
}

// Calls each function that standard input names, with zeros, and prints its result, whether
// its message calls it unsupported, and whether the layer claims to simulate it.
static void call_each(void) {
    void *library = dlopen("/no/such/cann/lib64/libacl_rt.so", RTLD_NOW);
    _Bool (*simulates)(size_t) = dlsym(dlopen(NULL, RTLD_NOW), "aclguard_simulates");
    size_t index;
    for (char name[128]; scanf("%zu %127s", &index, name) == 2;) {
        int (*function)(long, long, long, long, long, long, long, long, long, long) = dlsym(library, name);
        int result = function(0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
        const char *message = aclGetRecentErrMsg();
        int is_refused = message && strstr(message, name) && strstr(message, "not supported");
        printf("%s %d %d %d\n", name, result, is_refused, simulates(index));
    }
}

static void plain_settings(void) {
    Handle acldvppCreateBorderConfig(void);
    int acldvppSetBorderConfigTop(Handle, uint32_t), acldvppDestroyBorderConfig(Handle);
    uint32_t acldvppGetBorderConfigTop(Handle);
    open_device();
    Handle first = acldvppCreateBorderConfig(), second = acldvppCreateBorderConfig();
    OK(acldvppSetBorderConfigTop(first, 7));
    printf("%u %u\n", acldvppGetBorderConfigTop(first), acldvppGetBorderConfigTop(second));
    OK(acldvppDestroyBorderConfig(first) || acldvppDestroyBorderConfig(second));
    close_device();
}

static void machine(void) {
    uint32_t count;
    int mode;
    size_t free, total;
    open_device();
    OK(aclrtGetDeviceCount(&count) || aclrtGetRunMode(&mode) || aclrtGetMemInfo(1, &free, &total));
    printf("%s %u %d %zu\n", aclrtGetSocName(), count, mode, total >> 20);
}

static void faults(void) {
    void *memory[3];
    open_device();
    for (int index = 0; index < 3; index++) printf("%d ", aclrtMalloc(&memory[index], 8, 0));
    for (int index = 0; index < 3; index++) {
        OK(aclrtMemsetAsync(memory[0], 8, 0, 8, NULL));
        printf("%d ", aclrtSynchronizeStream(NULL));
    }
}

static void rows_and_registrations(void) {
    open_device();
    char *device = uploaded("........", 8), *own = calloc(1, 16);
    OK(aclrtMemcpy2d(device + 1, 4, "abXcdX", 3, 2, 2, TO_DEVICE));
    OK(aclrtHostRegisterV2(own, 8, 2) || aclrtMemcpyAsync(own, 8, device, 8, TO_HOST, NULL));
    // The program waits by means that the NPU cannot see.
    while (*(volatile char *)(own + 7) == 0) usleep(1000);
    OK(aclrtSynchronizeStream(NULL) || aclrtHostUnregister(own));
    puts(own);
}

static void shared_memory(void) {
    char key[65], text[8] = "";
    int channel[2], status;
    OK(pipe(channel));
    pid_t child = fork();
    open_device();
    if (child == 0) {
        void *memory;
        EXPECT(read(channel[0], key, sizeof key), sizeof key);
        OK(aclrtIpcMemImportByKey(&memory, key, 0) || aclrtMemcpy(text, 8, memory, 4, TO_HOST));
        OK(strcmp(text, "ping") || aclrtMemcpy(memory, 4, "pong", 4, TO_DEVICE) || aclrtIpcMemClose(key));
        return;
    }
    char *memory = uploaded("..ping", 6);
    OK(aclrtIpcMemGetExportKey(memory + 2, 4, key, sizeof key, 0));
    EXPECT(write(channel[1], key, sizeof key), sizeof key);
    wait(&status);
    OK(status || aclrtIpcMemClose(key) || aclrtMemcpy(text, 8, memory, 6, TO_HOST));
    EXPECT(aclrtIpcMemImportByKey((void **)&memory, key, 0), 107000);
    puts(text);
}

static void binaries(void) {
    Handle binary, function;
    open_device();
    EXPECT(aclrtBinaryLoadFromFile("/dev/null", NULL, &binary), 107000);
    OK(aclrtBinaryLoadFromFile("/proc/self/exe", NULL, &binary) || aclrtBinaryGetFunction(binary, "main", &function));
    EXPECT(aclrtBinaryGetFunction(binary, "mai", &function), 107000);
    OK(aclrtBinaryUnLoad(binary));
    EXPECT(aclrtBinaryUnLoad(binary), 107017); // unloaded twice
}

static void files(void) {
    uint32_t model;
    EXPECT(aclInit("broken.json") != 0, 1);
    open_device();
    EXPECT(aclmdlLoadFromFile("cut.om", &model) != 0, 1);
    EXPECT(aclmdlLoadFromFile("no \"such\"\n\1.om", &model) != 0, 1);
    OK(aclmdlLoadFromFile("batched.om", &model));
    Handle inputs = aclmdlCreateDataset();
    for (int index = 0; index < 2; index++) OK(aclmdlAddDatasetBuffer(inputs, aclCreateDataBuffer(device_memory(64), 64)));
    OK(aclmdlSetDynamicBatchSize(model, inputs, 1, 4));
    EXPECT(aclmdlSetDynamicBatchSize(model, inputs, 1, 3) != 0, 1);
}

static _Atomic int soak_callbacks, soak_refusals;

static void count_callback(void *unused) { soak_callbacks++; }

static void count_into(void *count) { ++*(int *)count; }

// Only the second and the third are a graph's: one stream began its capture, and one was drawn in.
static void replayed_callbacks(void) {
    int counts[4] = {0};
    open_device();
    Handle first = new_stream(), joined = new_stream(), other = new_stream(), fork, join, graph, empty;
    OK(aclrtCreateEventExWithFlag(&fork, 1) || aclrtCreateEventExWithFlag(&join, 1));
    OK(aclmdlRICaptureBegin(first, CAPTURE_RELAXED));
    OK(aclmdlRICaptureBegin(other, CAPTURE_RELAXED) || aclmdlRICaptureEnd(other, &empty));
    OK(aclrtLaunchHostFunc(other, count_into, &counts[0]) || aclrtLaunchHostFunc(first, count_into, &counts[1]));
    OK(aclrtRecordEvent(fork, first) || aclrtStreamWaitEvent(joined, fork));
    OK(aclrtLaunchHostFunc(joined, count_into, &counts[2]));
    OK(aclrtRecordEvent(join, joined) || aclrtStreamWaitEvent(first, join) || aclmdlRICaptureEnd(first, &graph));
    for (int round = 0; round < 3; round++) {
        OK(aclmdlRIExecuteAsync(graph, other) || aclrtSynchronizeStream(other));
        OK(aclrtLaunchHostFunc(other, count_into, &counts[3]) || aclrtSynchronizeStream(other));
    }
    printf("%d %d %d %d\n", counts[0], counts[1], counts[2], counts[3]);
}

static void *soak_thread(void *rounds) {
    OK(aclrtSetDevice(0));
    for (int round = 0; round < *(int *)rounds; round++) {
        void *memory;
        while (aclrtMalloc(&memory, 64, 0)) soak_refusals++;
        Handle stream = new_stream(), graph;
        OK(aclmdlRICaptureBegin(stream, CAPTURE_RELAXED) || aclrtMemsetAsync(memory, 64, 1, 64, stream));
        OK(aclmdlRICaptureEnd(stream, &graph) || aclmdlRIExecuteAsync(graph, stream));
        OK(aclrtLaunchHostFunc(stream, count_callback, NULL) || aclrtSynchronizeStream(stream));
        aclrtFree(NULL);  // every round
        OK(aclmdlRIDestroy(graph) || aclrtDestroyStream(stream) || aclrtFree(memory));
    }
    OK(aclrtResetDevice(0));
    return NULL;
}

static void soak(void) {
    int rounds = getenv("SOAK_ROUNDS") ? atoi(getenv("SOAK_ROUNDS")) : 250;
    pthread_t threads[8];
    open_device();
    for (int index = 0; index < 8; index++) OK(pthread_create(&threads[index], NULL, soak_thread, &rounds));
    for (int index = 0; index < 8; index++) OK(pthread_join(threads[index], NULL));
    close_device();
    printf("%d callbacks, %d refusals\n", soak_callbacks, soak_refusals);
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    SCENE(compute);
    SCENE(columns);
    SCENE(operand_race);
    SCENE(errors);
    SCENE(unsupported);
    SCENE(call_each);
    SCENE(plain_settings);
    SCENE(refusals);
    SCENE(repeated);
    SCENE(machine);
    SCENE(faults);
    SCENE(rows_and_registrations);
    SCENE(shared_memory);
    SCENE(binaries);
    SCENE(files);
    SCENE(replayed_callbacks);
    SCENE(soak);
}
