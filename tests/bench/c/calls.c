// Makes calls of the kind argv[1] on argv[2] threads, and prints the nanoseconds that a step takes the slower one.
//
// Each thread has 8 streams with 125 buffers each, and waits for them after each round.

#include <acl/acl.h>
#include <aclnnop/aclnn_mul.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STREAMS = 8, EACH = 125, SIZE = 4096, STEPS = 2000, ROUNDS = 15, MOST_THREADS = 2 };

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

static int compare(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void *work(void *median) {
    aclrtStream streams[STREAMS];
    aclrtEvent event;
    void *buffers[EACH][STREAMS];
    Step steps[STEPS];
    double times[ROUNDS];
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
    for (int round = 0; round < ROUNDS; round++) {
        struct timespec start, end;
        pthread_barrier_wait(&ready);
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < STEPS; i++) make(&steps[i]);
        for (int i = 0; i < STREAMS; i++) aclrtSynchronizeStream(streams[i]);
        clock_gettime(CLOCK_MONOTONIC, &end);
        times[round] = ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / STEPS;
    }
    qsort(times, ROUNDS, sizeof *times, compare);
    *(double *)median = times[ROUNDS / 2];
    return NULL;
}

int main(int argc, char **argv) {
    int count = atoi(argv[2]);
    pthread_t threads[MOST_THREADS];
    double medians[MOST_THREADS] = {0};
    make = !strcmp(argv[1], "copy") ? copy : !strcmp(argv[1], "order") ? order : multiply;
    aclInit(NULL);
    pthread_barrier_init(&ready, NULL, count);
    for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, work, &medians[i]);
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    printf("%f\n", medians[0] > medians[1] ? medians[0] : medians[1]);
    return 0;
}
