// Prints the nanoseconds per copy, on 8 streams with 125 buffers each.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int aclInit(const char *path), aclrtSetDevice(int device), aclrtCreateStream(void **stream), aclrtSynchronizeDevice(void);
int aclrtMalloc(void **memory, size_t size, int policy);
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t count, int kind, void *stream);

enum { STREAMS = 8, EACH = 125, SIZE = 4096, STEPS = 20000, ROUNDS = 20, DEVICE_TO_DEVICE = 3 };

static struct { void *stream, *from, *to; } steps[STEPS];

int main(void) {
    void *streams[STREAMS], *buffers[EACH][STREAMS];
    aclInit(NULL);
    aclrtSetDevice(0);
    for (int i = 0; i < STREAMS; i++) aclrtCreateStream(&streams[i]);
    for (int i = 0; i < EACH * STREAMS; i++) aclrtMalloc(&buffers[i / STREAMS][i % STREAMS], SIZE, 0);
    for (int i = 0; i < STEPS; i++) {
        int stream = rand() % STREAMS, from = rand() % EACH, to = (from + 1 + rand() % (EACH - 1)) % EACH;
        steps[i].stream = streams[stream];
        steps[i].from = buffers[from][stream];
        steps[i].to = buffers[to][stream];
    }
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++) {
            aclrtMemcpyAsync(steps[i].to, SIZE, steps[i].from, SIZE, DEVICE_TO_DEVICE, steps[i].stream);
        }
        aclrtSynchronizeDevice();
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / (ROUNDS * STEPS));
    return 0;
}
