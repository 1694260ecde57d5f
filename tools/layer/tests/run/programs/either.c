// Scenes that play the same on the simulated NPU and on the stand-in vendor.
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "acl.h"

enum { WORKERS = 4, ROUNDS = 50 };

static Handle context;
static atomic_int served, is_over;

struct Round {
    int *result, expected;
};

static void compare(void *data) {
    struct Round *round = data;
    EXPECT(*round->result, round->expected);
    served++;
}

static void *serve(void *unused) {
    OK(aclrtSetCurrentContext(context));
    while (!is_over) aclrtProcessReport(10);
    return unused;
}

// With a server's id it uses report callbacks, and otherwise host functions.
static void *work(void *server) {
    OK(aclrtSetCurrentContext(context));
    Handle stream = new_stream();
    int *device = device_memory(4), *input = pinned_memory(4), *output = pinned_memory(4);
    if (server) OK(aclrtSubscribeReport(*(pthread_t *)server, stream));
    for (int number = 0; number < ROUNDS; number++) {
        struct Round round = {output, *input = number};
        OK(aclrtMemcpyAsync(device, 4, input, 4, TO_DEVICE, stream));
        OK(aclrtMemcpyAsync(output, 4, device, 4, TO_HOST, stream));
        OK(server ? aclrtLaunchCallback(compare, &round, BLOCK, stream) : aclrtLaunchHostFunc(stream, compare, &round));
        OK(aclrtSynchronizeStream(stream));
    }
    if (server) OK(aclrtUnSubscribeReport(*(pthread_t *)server, stream));
    OK(aclrtFree(device) || aclrtFreeHost(input) || aclrtFreeHost(output) || aclrtDestroyStream(stream));
    return NULL;
}

static pthread_mutex_t subscribed = PTHREAD_MUTEX_INITIALIZER;

static void *serve_once_subscribed(void *unused) {
    pthread_mutex_lock(&subscribed);
    return serve(unused);
}

static void threads(void) {
    open_device();
    OK(aclrtGetCurrentContext(&context));
    pthread_t server, workers[WORKERS];
    Handle idle = new_stream();
    pthread_mutex_lock(&subscribed);
    pthread_create(&server, NULL, serve_once_subscribed, NULL);
    OK(aclrtSubscribeReport(server, idle));
    pthread_mutex_unlock(&subscribed);
    for (int index = 0; index < WORKERS; index++) pthread_create(&workers[index], NULL, work, index % 2 ? &server : NULL);
    for (int index = 0; index < WORKERS; index++) pthread_join(workers[index], NULL);
    is_over = 1;
    pthread_join(server, NULL);
    OK(aclrtUnSubscribeReport(server, idle) || aclrtDestroyStream(idle));
    close_device();
    printf("%d callbacks\n", served);
}

static void upload(void *frame, void *host, Handle stream) {
    OK(aclrtMemcpyAsync(frame, 64, host, 64, TO_DEVICE, stream));  // the upload
}

static void race(void) {
    open_device();
    Handle first = new_stream(), second = new_stream();
    void *frame = device_memory(64), *host = pinned_memory(64);
    for (int round = 0; round < 3; round++) {
        upload(frame, host, first);
        OK(aclrtMemsetAsync(frame, 64, 0, 64, second));  // the fill
        OK(aclrtSynchronizeStream(first) || aclrtSynchronizeStream(second));
    }
    OK(aclrtFree(frame) || aclrtFreeHost(host) || aclrtDestroyStream(first) || aclrtDestroyStream(second));
    close_device();
}

static void race_then_fail(void) {
    race();
    exit(7);
}

static void race_then_crash(void) {
    race();
    raise(SIGKILL);
}

static void fills_then_crash(void) {
    open_device();
    void *memory;
    OK(aclrtMalloc(&memory, 8192, 0));
    for (int size = 1; size <= 5000; size++) OK(aclrtMemsetAsync(memory, 8192, 0, size, NULL));
    raise(SIGKILL);
}

static void allocate(void *memory) {
    aclrtMalloc(memory, 8, 0);  // in a callback
}

static void allocating_callback(void) {
    open_device();
    void *memory;
    OK(aclrtLaunchHostFunc(NULL, allocate, &memory) || aclrtSynchronizeStream(NULL) || aclrtFree(memory));
    close_device();
}

static void *set_device(void *unused) {
    OK(aclrtSetDevice(0));
    return unused;
}

static void *forget_context(void *stream) {
    aclrtCreateStream(stream);  // with no context
    return NULL;
}

// The system gives the second thread the id of the first.
static void reused_thread_id(void) {
    OK(aclInit(NULL));
    pthread_t first, second;
    Handle stream;
    OK(pthread_create(&first, NULL, set_device, NULL) || pthread_join(first, NULL));
    OK(pthread_create(&second, NULL, forget_context, &stream) || pthread_join(second, NULL));
    EXPECT(second, first);
}

static void through_dlsym(void) {
    void *library = dlopen("libascendcl.so", RTLD_NOW);
    int (*finalize)(void) = (int (*)(void))dlsym(library, "aclFinalize");
    OK(aclInit(NULL) || finalize());
    finalize();  // the second time
}

static void leak(void) {
    open_device();
    for (int round = 0; round < 3; round++) device_memory(8);
    close_device();
}

static void no_teardown(void) {
    open_device();
    device_memory(8), device_memory(8), new_stream();
}

static void *held;

static void release_at_exit(void) {
    OK(aclrtFree(held));
    close_device();
}

static void calls_during_exit(void) {
    // Exit handlers of the program run before any library's destructor, and this one's after ours.
    void (**last_words)(void) = dlsym(dlopen("libplugin.so", RTLD_LAZY), "last_words");
    *last_words = release_at_exit;
    open_device();
    held = device_memory(8);
}

static void *keep_calling(void *unused) {
    OK(aclrtSetCurrentContext(context));
    while (!is_over) OK(aclrtSynchronizeStream(NULL));
    return unused;
}

static void fork_while_busy(void) {
    open_device();
    OK(aclrtGetCurrentContext(&context));
    void *memory = device_memory(8);
    pthread_t busy;
    pthread_create(&busy, NULL, keep_calling, NULL);
    for (int round = 0, status; round < 10; round++) {
        if (fork() == 0) {
            aclrtFree(memory);
            exit(0);
        }
        wait(&status);
        OK(status);
    }
    is_over = 1;
    OK(pthread_join(busy, NULL) || aclrtFree(memory));
    close_device();
}

static void fork_first(void) {
    uint32_t count;
    OK(aclrtGetDeviceCount(&count));
    for (int round = 0; round < 2; round++) {
        if (fork() == 0) {
            race();
            exit(0);
        }
        wait(NULL);
    }
}

static Handle gate;

static void *open_gate_late(void *unused) {
    OK(aclrtSetCurrentContext(context));
    usleep(600000);
    OK(aclrtRecordEvent(gate, NULL));
    return unused;
}

static void hang(void) {
    open_device();
    Handle stream = new_stream();
    OK(aclrtCreateEventWithFlag(&gate, EVENT_SYNC) || aclrtStreamWaitEvent(stream, gate));
    printf("%d\n", aclrtSynchronizeStream(stream));  // never released
}

static void late_release(void) {
    open_device();
    Handle stream = new_stream();
    OK(aclrtGetCurrentContext(&context) || aclrtCreateEventWithFlag(&gate, EVENT_SYNC));
    OK(aclrtStreamWaitEvent(stream, gate));
    pthread_t opener;
    OK(pthread_create(&opener, NULL, open_gate_late, NULL) || aclrtSynchronizeStream(stream));
    OK(pthread_join(opener, NULL));
}

static void refill_early(void) {
    open_device();
    char *device = device_memory(64), *staging = pinned_memory(64);
    memset(staging, 1, 64);
    OK(aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, NULL));  // still pending
    staging[63] = 2;
    OK(aclrtSynchronizeStream(NULL));
}

static void refill(void *staging) {
    memset(staging, 3, 64);
}

static _Atomic int refill_step;

static void await_step(int step) {
    while (refill_step != step) usleep(100);
}

static void refill_in_steps(void *staging) {
    refill_step = 1;
    await_step(2);
    memset(staging, 5, 64);
    refill_step = 3;
    await_step(4);
}

static void refill_rightly(void) {
    open_device();
    Handle stream = new_stream(), other = new_stream();
    char *device = device_memory(128), *staging = pinned_memory(128);
    memset(staging, 1, 128);
    OK(aclrtMemsetAsync(device, 128, 9, 128, stream));
    // The other half, and then this one after its wait.
    OK(aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream));
    staging[64] = 2;
    OK(aclrtSynchronizeStream(stream));
    staging[0] = 2;
    // A download that is queued after the upload, and one that is queued before it.
    OK(aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream));
    OK(aclrtMemcpyAsync(staging, 64, device + 64, 64, TO_HOST, stream));
    OK(aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream) || aclrtSynchronizeStream(stream));
    // A callback that is queued before it.
    OK(aclrtLaunchHostFunc(stream, refill, staging) || aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream));
    OK(aclrtSynchronizeStream(stream));
    // The same, when it runs while the upload's call does, or is still running at the next call.
    for (int round = 0; round < 300; round++) {
        staging[0] = 0;
        OK(aclrtLaunchHostFunc(stream, refill, staging) || aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream));
        OK(aclrtSynchronizeStream(stream));
    }
    OK(aclrtLaunchHostFunc(stream, refill_in_steps, staging));
    await_step(1);
    OK(aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream));
    refill_step = 2;
    await_step(3);
    OK(aclrtMemcpyAsync(staging, 64, device, 64, TO_HOST, stream));
    refill_step = 4;
    OK(aclrtSynchronizeStream(stream));
    // The CPU, while a latch holds the upload back.
    OK(aclrtCreateEventWithFlag(&gate, EVENT_SYNC) || aclrtStreamWaitEvent(stream, gate));
    OK(aclrtMemcpyAsync(device, 64, staging, 64, TO_DEVICE, stream));
    staging[0] = 4;
    OK(aclrtRecordEvent(gate, other) || aclrtSynchronizeStream(stream));
}

static void mapped_pool(void) {
    enum { PAGE = 2 << 20 };
    const int on_device_0[8] = {[4] = 1};
    open_device();
    Handle pages[2], first = new_stream(), second = new_stream();
    char *pool, *host = pinned_memory(128);
    OK(aclrtReserveMemAddress((void **)&pool, 4 * PAGE, 0, NULL, 0));
    for (int index = 0; index < 2; index++) {
        OK(aclrtMallocPhysical(&pages[index], PAGE, on_device_0, 0));
        OK(aclrtMapMem(pool + index * PAGE, PAGE, 0, pages[index], 0));
    }
    char *straddling = pool + PAGE - 64;
    OK(aclrtMemsetAsync(straddling, 128, 5, 128, first) || aclrtMemcpyAsync(host, 128, straddling, 128, TO_HOST, first));
    OK(aclrtSynchronizeStream(first));
    EXPECT(host[0] + host[127], 10);
    OK(aclrtMemsetAsync(straddling, 128, 6, 128, first));
    OK(aclrtMemcpyAsync(host, 128, straddling, 128, TO_HOST, second));  // in the pool
    OK(aclrtSynchronizeStream(first) || aclrtSynchronizeStream(second));
    for (int index = 0; index < 2; index++) OK(aclrtUnmapMem(pool + index * PAGE) || aclrtFreePhysical(pages[index]));
    OK(aclrtReleaseMemAddress(pool));
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    SCENE(threads);
    SCENE(race);
    SCENE(race_then_fail);
    SCENE(race_then_crash);
    SCENE(fills_then_crash);
    SCENE(allocating_callback);
    SCENE(reused_thread_id);
    SCENE(through_dlsym);
    SCENE(leak);
    SCENE(no_teardown);
    SCENE(calls_during_exit);
    SCENE(fork_while_busy);
    SCENE(fork_first);
    SCENE(hang);
    SCENE(late_release);
    SCENE(refill_early);
    SCENE(refill_rightly);
    SCENE(mapped_pool);
}
