// ranks threads|processes COUNT SCENE: every rank plays the scene, and prints the codes that are not 0.
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hccl/hccl.h"

#define MUST(holds) ((holds) ? (void)0 : (printf("line %d fails\n", __LINE__), exit(3)))
#define TRY(call) show(#call, call)
#define EACH(index, count) for (int index = 0; index < (int)(count); index++)
#define INT32 HCCL_DATA_TYPE_INT32
#define SUM HCCL_REDUCE_SUM

enum { MOST = 8, WORDS = 256, BYTES = 4 * WORDS };

static struct {
    HcclRootInfo root;
    atomic_int has_root;
} *shared;
static const char *scene;
static int size;
static __thread int rank;
static __thread HcclComm comm;
static __thread aclrtStream stream;
static __thread int32_t *in, *out, got[WORDS];

static int is(const char *name) { return !strcmp(scene, name); }

static int show(const char *call, int code) {
    if (code) printf("rank %d: %.*s %d\n", rank, (int)strcspn(call, "("), call, code);
    fflush(stdout);
    return code;
}

static int32_t value(int of, int index) { return 1000 * (of + 1) + index; }

static int32_t total(int index) { return 500 * size * (size + 1) + size * index; }

static void upload(const void *bytes, size_t count) { MUST(!aclrtMemcpy(in, BYTES, bytes, count, ACL_MEMCPY_HOST_TO_DEVICE)); }

static void fill(void) {
    int32_t own[WORDS];
    EACH(i, WORDS) own[i] = value(rank, i);
    upload(own, BYTES);
    MUST(!aclrtMemcpy(out, BYTES, (char[BYTES]){0}, BYTES, ACL_MEMCPY_HOST_TO_DEVICE));
}

static void fetch(int32_t *from) {
    MUST(!aclrtSynchronizeStream(stream));
    MUST(!aclrtMemcpy(got, BYTES, from, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
    fill();
}

static void collectives(void) {
    int last = size - 1;
    MUST(!HcclAllReduce(in, out, 5, INT32, SUM, comm, stream));
    fetch(out);
    EACH(i, 6) MUST(got[i] == (i < 5 ? total(i) : 0));
    MUST(!HcclAllReduce(in, in, 5, INT32, HCCL_REDUCE_MAX, comm, stream));
    fetch(in);
    MUST(got[4] == value(last, 4) && got[5] == value(rank, 5));
    MUST(!HcclReduce(in, out, 5, INT32, HCCL_REDUCE_MIN, last, comm, stream));
    fetch(out);
    MUST(got[4] == (rank == last ? value(0, 4) : 0));
    MUST(!HcclBroadcast(in, 5, INT32, last, comm, stream));
    fetch(in);
    MUST(got[4] == value(last, 4) && got[5] == value(rank, 5));
    MUST(!HcclAllGather(in, out, 3, INT32, comm, stream));
    fetch(out);
    EACH(i, 3 * size) MUST(got[i] == value(i / 3, i % 3));
    MUST(!HcclReduceScatter(in, out, 3, INT32, SUM, comm, stream));
    fetch(out);
    EACH(i, 4) MUST(got[i] == (i < 3 ? total(3 * rank + i) : 0));
    MUST(!HcclScatter(rank == last ? in : NULL, out, 3, INT32, last, comm, stream));
    fetch(out);
    EACH(i, 3) MUST(got[i] == value(last, 3 * rank + i));
    MUST(!HcclAlltoAll(in, 2, INT32, out, 2, INT32, comm, stream));
    fetch(out);
    EACH(i, 2 * size) MUST(got[i] == value(i / 2, 2 * rank + i % 2));
    MUST(!HcclBarrier(comm, stream));
    MUST(!HcclAllReduce(NULL, NULL, 0, INT32, SUM, comm, stream));
}

// Rank R has R elements, so the first has none.
static void uneven(void) {
    uint64_t counts[MOST], own[MOST], starts[MOST], matrix[MOST * MOST];
    EACH(i, size) counts[i] = i, own[i] = rank, starts[i] = 10 * i;
    EACH(i, size * size) matrix[i] = i / size;
    MUST(!HcclAllGatherV(rank ? in : NULL, rank, out, counts, starts, INT32, comm, stream));
    fetch(out);
    EACH(i, 10 * size) MUST(got[i] == (i % 10 < i / 10 ? value(i / 10, i % 10) : 0));
    MUST(!HcclReduceScatterV(in, counts, starts, out, rank, INT32, SUM, comm, stream));
    fetch(out);
    EACH(i, 10) MUST(got[i] == (i < rank ? total(10 * rank + i) : 0));
    MUST(!HcclAlltoAllV(in, own, starts, INT32, out, counts, starts, INT32, comm, stream));
    fetch(out);
    EACH(i, 10 * size) MUST(got[i] == (i % 10 < i / 10 ? value(i / 10, 10 * rank + i % 10) : 0));
    MUST(!HcclAlltoAllVC(in, matrix, INT32, out, INT32, comm, stream));
    fetch(out);
    int at = 0;
    EACH(from, size) EACH(i, from) MUST(got[at++] == value(from, from * rank + i));
}

static void reduce_one(const void *own, size_t width, HcclDataType type, HcclReduceOp op) {
    upload(own, width);
    MUST(!HcclAllReduce(in, out, 1, type, op, comm, stream));
    fetch(out);
}

static void types(void) {
    float single;
    int64_t wide;
    reduce_one(&(float){0.5f}, 4, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_PROD);
    MUST((memcpy(&single, got, 4), single == 1.0f / (1 << size)));
    reduce_one(&(float){rank == size - 1 ? NAN : 1}, 4, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_MAX);
    MUST((memcpy(&single, got, 4), isnan(single)));
    reduce_one(&(int64_t){(1LL << 53) + 1}, 8, HCCL_DATA_TYPE_INT64, SUM);
    MUST((memcpy(&wide, got, 8), wide == size * ((1LL << 53) + 1)));
    reduce_one(&(int8_t){100}, 1, HCCL_DATA_TYPE_INT8, SUM);
    MUST(got[0] == (100 * size) % 256);
    reduce_one(&(uint16_t){aclFloatToFloat16(1.5f)}, 2, HCCL_DATA_TYPE_FP16, SUM);
    MUST(aclFloat16ToFloat(got[0]) == 1.5f * size);
    reduce_one(&(uint16_t){0x3FC0}, 2, HCCL_DATA_TYPE_BFP16, SUM);
    MUST((got[0] <<= 16, memcpy(&single, got, 4), single == 1.5f * size));
}

static void ring(void) {
    int next = (rank + 1) % size, before = (rank + size - 1) % size;
    if (rank) MUST(!HcclRecv(out, 4, INT32, before, comm, stream));
    MUST(!HcclSend(in, 4, INT32, next, comm, stream));
    if (!rank) MUST(!HcclRecv(out, 4, INT32, before, comm, stream));
    fetch(out);
    MUST(got[3] == value(before, 3) && !got[4]);
    HcclSendRecvItem items[] = {{HCCL_SEND, in, 4, INT32, next}, {HCCL_RECV, out, 4, INT32, before}};
    MUST(!HcclBatchSendRecv(items, 2, comm, stream));
    fetch(out);
    MUST(got[3] == value(before, 3));
    MUST(!HcclGroupStart() && !HcclSend(in, 4, INT32, next, comm, stream));
    MUST(!HcclRecv(out, 4, INT32, before, comm, stream) && !HcclGroupEnd());
    fetch(out);
    MUST(got[3] == value(before, 3));
}

static void replay(int times) {
    aclmdlRI graph;
    MUST(!aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL));
    MUST(!HcclAllReduce(in, in, 1, INT32, SUM, comm, stream));  // captured
    MUST(!aclmdlRICaptureEnd(stream, &graph));
    EACH(i, times) MUST(!aclmdlRIExecuteAsync(graph, stream));
    TRY(aclrtSynchronizeStream(stream));
    MUST(!aclmdlRIDestroy(graph));
}

// The odd ranks sum among themselves, and so do the even ones.
static void subsets(void) {
    HcclComm half;
    HcclCommConfig config;
    uint32_t ranks[MOST], count = 0, own, all, sum = 0;
    char name[COMM_NAME_MAX_LENGTH];
    EACH(i, size) if (i % 2 == rank % 2) ranks[count++] = i, sum += value(i, 0);
    HcclCommConfigInit(&config);
    strcpy(config.hcclCommName, "half");
    MUST(!HcclCreateSubCommConfig(&comm, count, ranks, 7, rank / 2, &config, &half));
    MUST(!HcclGetRankId(half, &own) && !HcclGetRankSize(half, &all) && own == rank / 2 && all == count);
    MUST(!HcclGetCommName(half, name) && !strcmp(name, "half"));
    MUST(!HcclAllReduce(in, out, 1, INT32, SUM, half, stream));
    fetch(out);
    MUST(got[0] == sum && !HcclCommDestroy(half));
}

static void from_table(void) {
    EACH(round, 2) {
        HcclComm listed;
        MUST(!HcclCommInitClusterInfo("ranks.json", rank, &listed));
        MUST(!HcclAllReduce(in, out, 1 + round, INT32, SUM, listed, stream));
        fetch(out);
        MUST(got[round] == total(round) && !HcclCommDestroy(listed));
    }
}

static const char *sign_of(int other) {
    static __thread char name[32];
    snprintf(name, sizeof name, "called-%d", other);
    return name;
}

static void misbehave(int is_odd_one) {
    // A rank that came after the mismatch would have its call refused, and be left out of the finding.
    if (is_odd_one && (is("operation") || is("count") || is("type") || is("root"))) {
        EACH(other, rank) while (access(sign_of(other), F_OK)) usleep(1000);
    }
    int count = 4 + (is_odd_one && is("count")), root = is_odd_one && is("root");
    HcclDataType type = is_odd_one && is("type") ? HCCL_DATA_TYPE_FP32 : INT32;
    if (is_odd_one && is("crash")) raise(SIGKILL);
    if (is_odd_one && is("absent")) return;
    while (is_odd_one && is("asleep") && access("awake", F_OK)) usleep(10000);
    if (is_odd_one && is("operation")) {
        TRY(HcclAllGather(in, out, count, type, comm, stream));  // the odd call
    } else {
        TRY(HcclReduce(in, out, count, type, SUM, root, comm, stream));  // the usual call
    }
    fclose(fopen(sign_of(rank), "w"));
    TRY(aclrtSynchronizeStream(stream));
    if (is("asleep")) fclose(fopen("awake", "w"));
}

static void play(void) {
    int is_last = rank == size - 1;
    if (is("right")) {
        collectives(), uneven(), types(), ring(), subsets(), replay(2);
        fetch(in);
        MUST(got[0] == size * total(0));
    } else if (is("table")) {
        from_table();
    } else if (is("slow")) {
        // It takes several times as long as the others would wait for an idle rank.
        EACH(i, is_last ? 300 : 0) MUST(!aclrtMemsetAsync(out, 4, 0, 4, stream) && !aclrtSynchronizeStream(stream) && !usleep(10000));
        MUST(!HcclBarrier(comm, stream) && !aclrtSynchronizeStream(stream));
    } else if (is("replays")) {
        replay(is_last ? 1 : 2);
    } else if (is("sends")) {
        TRY(HcclSend(in, 4, INT32, 1 - rank, comm, stream));  // both send
        TRY(HcclRecv(out, 4, INT32, 1 - rank, comm, stream));  // both receive
        TRY(aclrtSynchronizeStream(stream));
    } else if (is("race")) {
        MUST(!HcclAllGather(in, out, 4, INT32, comm, stream));
        MUST(!aclrtMemsetAsync(out + 4 * size - 1, 4, 0, 4, NULL));  // the last rank's share
        MUST(!aclrtSynchronizeDevice());
    } else {
        misbehave(is_last);
    }
}

static void *run_rank(void *number) {
    rank = (int)(intptr_t)number;
    MUST(!aclrtSetDevice(rank) && !aclrtCreateStream(&stream));
    MUST(!aclrtMalloc((void **)&in, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    MUST(!aclrtMalloc((void **)&out, BYTES, ACL_MEM_MALLOC_HUGE_FIRST));
    fill();
    if (!rank) shared->has_root = !HcclGetRootInfo(&shared->root);
    while (!shared->has_root) usleep(1000);
    int is_last = rank == size - 1, count = size + (is_last && is("size")), place = is_last && is("twice") ? 0 : rank;
    int stays_out = is_last && is("unjoined");
    if (!stays_out && !TRY(HcclCommInitRootInfo(count, &shared->root, place, &comm))) {  // joins
        play();
        MUST(!HcclCommDestroy(comm));  // leaves
    }
    MUST(!aclrtFree(in) && !aclrtFree(out) && !aclrtDestroyStream(stream) && !aclrtResetDevice(rank));
    return NULL;
}

int main(int count, char **words) {
    MUST(count == 4);
    size = atoi(words[2]), scene = words[3];
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!strcmp(words[1], "threads")) {
        pthread_t threads[MOST];
        MUST(!aclInit(NULL));
        EACH(i, size) pthread_create(&threads[i], NULL, run_rank, (void *)(intptr_t)i);
        EACH(i, size) pthread_join(threads[i], NULL);
        return aclFinalize();
    }
    EACH(i, size) if (!fork()) return aclInit(NULL) || run_rank((void *)(intptr_t)i) || aclFinalize();
    int status, worst = 0;
    while (wait(&status) > 0) worst |= WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    return worst;
}
