// Makes argv[1] calls from threads that come and go, eight at a time, and prints the heap in use.

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

int aclInit(const char *path), aclrtSetDevice(int device), aclrtGetCurrentContext(void **context), aclrtSetCurrentContext(void *context);
int aclrtMalloc(void **memory, size_t size, int policy), aclrtFree(void *memory);
int aclrtCreateStream(void **stream), aclrtSynchronizeStream(void *stream), aclrtDestroyStream(void *stream);
int aclrtMemsetAsync(void *to, size_t room, int value, size_t count, void *stream);
int aclmdlRICaptureBegin(void *stream, int mode), aclmdlRICaptureEnd(void *stream, void **graph);
int aclmdlRIExecuteAsync(void *graph, void *stream), aclmdlRIDestroy(void *graph);
int aclrtLaunchHostFunc(void *stream, void (*function)(void *), void *data);

enum { THREADS = 8, CALLS_EACH = 14, RELAXED = 2 };

// Each captured callback has an argument of its own.
static size_t serial;

static void ignore(void *unused) {}

static void *work(void *context) {
    void *memory, *stream, *graph;
    if (aclrtSetCurrentContext(context) || aclrtMalloc(&memory, 64, 0) || aclrtCreateStream(&stream) ||
        aclmdlRICaptureBegin(stream, RELAXED) || aclrtMemsetAsync(memory, 64, 1, 64, stream) ||
        aclrtLaunchHostFunc(stream, ignore, (void *)__atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED)) ||
        aclmdlRICaptureEnd(stream, &graph) || aclmdlRIExecuteAsync(graph, stream) ||
        aclrtLaunchHostFunc(stream, ignore, NULL) || aclrtSynchronizeStream(stream) ||
        aclmdlRIDestroy(graph) || aclrtDestroyStream(stream) || aclrtFree(memory)) {
        exit(3);
    }
    // It fails, and leaves a message that nobody reads.
    aclrtSetDevice(-1);
    return NULL;
}

int main(int argc, char **argv) {
    void *context;
    pthread_t threads[THREADS];
    if (aclInit(NULL) || aclrtSetDevice(0) || aclrtGetCurrentContext(&context)) return 3;
    for (long calls = atol(argv[1]); calls > 0; calls -= THREADS * CALLS_EACH) {
        for (int i = 0; i < THREADS; i++) {
            if (pthread_create(&threads[i], NULL, work, context)) return 3;
        }
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    }
    struct mallinfo2 heap = mallinfo2();
    printf("%zu\n", (heap.uordblks + heap.hblkhd) / 1024);
    return 0;
}
