// Makes calls of the kind argv[1] on argv[2] threads, and prints the nanoseconds that a step takes the slower one:
// by the clock, and in processor time of its own.
//
// Each thread has 8 streams with 125 buffers each, and waits for them after each round. The time is that of all
// rounds together, which fill the layer's ring several times, so a wait for whoever checks the calls counts too.

#include <acl/acl.h>
#include <aclnnop/aclnn_mul.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STREAMS = 8, EACH = 125, SIZE = 4096, STEPS = 2000, WARM_ROUNDS = 20, ROUNDS = 60, MOST_THREADS = 2 };

typedef struct { aclrtStream stream, next; aclrtEvent event; void *buffers[3]; } Step;

static void copy(const Step *it) {
    aclrtMemcpyAsync(it->buffers[2], SIZE, it->buffers[0], SIZE, ACL_MEMCPY_DEVICE_TO_DEVICE, it->stream);
}

static void order(const Step *it) {
    aclrtRecordEvent(it->event, it->stream);
    aclrtStreamWaitEvent(it->next, it->event);
}

static void multiply(const Step *it) {
    const int64_t dims[] = {32, SIZE / 32 / sizeof(float)}, strides[] = {dims[1], 1};
    aclTensor *tensors[3];
    aclOpExecutor *executor;
    uint64_t size;
    for (int i = 0; i < 3; i++) tensors[i] = aclCreateTensor(dims, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, dims, 2, it->buffers[i]);
    aclnnMulGetWorkspaceSize(tensors[0], tensors[1], tensors[2], &size, &executor);
    aclnnMul(NULL, size, executor, it->stream);
    for (int i = 0; i < 3; i++) aclDestroyTensor(tensors[i]);
}

static void (*make)(const Step *);
static pthread_barrier_t ready;

typedef struct { double passed, own; } Times;

static double per_step(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (now.tv_sec * 1e9 + now.tv_nsec) / STEPS / ROUNDS;
}

static Times since(Times start) {
    return (Times){per_step(CLOCK_MONOTONIC) - start.passed, per_step(CLOCK_THREAD_CPUTIME_ID) - start.own};
}

static void *work(void *times) {
    aclrtStream streams[STREAMS];
    aclrtEvent event;
    void *buffers[EACH][STREAMS];
    Step steps[STEPS];
    Times start = {0};
    unsigned seed = 1;
    aclrtSetDevice(0);
    aclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC);
    for (int i = 0; i < STREAMS; i++) aclrtCreateStream(&streams[i]);
    for (int i = 0; i < EACH * STREAMS; i++) aclrtMalloc(&buffers[i / STREAMS][i % STREAMS], SIZE, ACL_MEM_MALLOC_HUGE_FIRST);
    for (int i = 0; i < STEPS; i++) {
        int own = rand_r(&seed) % STREAMS, first = rand_r(&seed) % EACH, gap = 1 + rand_r(&seed) % (EACH / 3);
        steps[i] = (Step){streams[own], streams[(own + 1) % STREAMS], event};
        for (int j = 0; j < 3; j++) steps[i].buffers[j] = buffers[(first + j * gap) % EACH][own];
    }
    for (int round = -WARM_ROUNDS; round < ROUNDS; round++) {
        if (round == 0) {
            pthread_barrier_wait(&ready);
            start = since(start);
        }
        for (int i = 0; i < STEPS; i++) make(&steps[i]);
        for (int i = 0; i < STREAMS; i++) aclrtSynchronizeStream(streams[i]);
    }
    *(Times *)times = since(start);
    return NULL;
}

int main(int argc, char **argv) {
    int count = atoi(argv[2]);
    pthread_t threads[MOST_THREADS];
    Times times[MOST_THREADS] = {0};
    make = !strcmp(argv[1], "copy") ? copy : !strcmp(argv[1], "order") ? order : multiply;
    aclInit(NULL);
    pthread_barrier_init(&ready, NULL, count);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, &times[i]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    Times slower = times[times[1].passed > times[0].passed];
    printf("%f %f\n", slower.passed, slower.own);
    return 0;
}
