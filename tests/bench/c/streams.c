// Keeps argv[1] streams of the simulated NPU busy with copies, and prints the nanoseconds per copy.

#include <acl/acl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_STREAMS = 640, COPIES = 19200, BETWEEN_WAITS = 1280, SIZE = 64 };

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    aclrtStream streams[MOST_STREAMS];
    char *memory;
    struct timespec start, end;
    if (aclInit(NULL) || aclrtSetDevice(0) || aclrtMalloc((void **)&memory, (count + 1) * SIZE, ACL_MEM_MALLOC_HUGE_FIRST)) return 3;
    for (int i = 0; i < count; i++) {
        if (aclrtCreateStream(&streams[i])) return 3;
    }
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < COPIES; i++) {
        int own = i % count;
        if (aclrtMemcpyAsync(memory + (own + 1) * SIZE, SIZE, memory, SIZE, ACL_MEMCPY_DEVICE_TO_DEVICE, streams[own])) return 3;
        if ((i + 1) % BETWEEN_WAITS == 0 && aclrtSynchronizeDevice()) return 3;
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%f\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / COPIES);
    return 0;
}
