// Plays the vendor's library. It gives out addresses, and each queued call takes about 2 µs.
//
// That time goes into a walk through about 90 KiB of code and 80 KiB of data, which pushes the caller's own
// out of the first-level caches. A spin would leave them there, and so flatter whoever checks the call.

#include <stddef.h>
#include <stdint.h>

enum { LINE = 64, STEPS = 1280 };

// A step reads one line of data, and is about one line of code. The empty statements keep its constants apart.
#define MIX(n, k) { uint64_t word = 0x9E3779B97F4A7C15 * (0x##n * 4 + k); __asm__ volatile("" : "+r"(word)); sums[k] ^= word; __asm__ volatile("" : "+r"(sums[k])); }
#define STEP(n) MIX(n, 0) MIX(n, 1) MIX(n, 2) MIX(n, 3) sums[0] += data[0x##n * (LINE / sizeof *data)];
#define X16(m, n) m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) \
                  m(n##8) m(n##9) m(n##A) m(n##B) m(n##C) m(n##D) m(n##E) m(n##F)
#define X256(m, n) X16(m, n##0) X16(m, n##1) X16(m, n##2) X16(m, n##3) X16(m, n##4) X16(m, n##5) \
                   X16(m, n##6) X16(m, n##7) X16(m, n##8) X16(m, n##9) X16(m, n##A) X16(m, n##B) \
                   X16(m, n##C) X16(m, n##D) X16(m, n##E) X16(m, n##F)
#define EACH_STEP(m) X256(m, 0) X256(m, 1) X256(m, 2) X256(m, 3) X256(m, 4)

static __thread uint64_t lines[STEPS * LINE / sizeof(uint64_t)];

__attribute__((noinline)) static int work(void) {
    volatile uint64_t *data = lines;
    uint64_t sums[4] = {0};
    __asm__ volatile("" : "+r"(data));
    EACH_STEP(STEP)
    data[0] = sums[0] + sums[1] + sums[2] + sums[3];
    return 0;
}

static void *fresh(void) {
    static uintptr_t next = 0x12C000000000;
    return (void *)__atomic_add_fetch(&next, 8192, __ATOMIC_RELAXED);
}

// Like an allocator, it soon gives an address of the host out again.
static void *recycled(void) {
    static __thread uintptr_t first, count;
    if (!first) first = (uintptr_t)fresh();
    return (void *)(first + count++ % 64 * 128);
}

int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t count, int kind, void *stream) { return work(); }
int aclrtRecordEvent(void *event, void *stream) { return work(); }
int aclrtStreamWaitEvent(void *stream, void *event) { return work(); }
int aclnnMul(void *workspace, uint64_t size, void *executor, void *stream) { return work(); }

int aclnnMulGetWorkspaceSize(void *left, void *right, void *out, uint64_t *size, void **executor) {
    *size = 0;
    *executor = recycled();
    return work();
}

// These take no time, though the vendor's take some. That counts against whoever checks them.
void *aclCreateTensor(const int64_t *dims, uint64_t rank, int type, const int64_t *strides, int64_t offset, int format,
                      const int64_t *storage, uint64_t storage_rank, void *data) { return recycled(); }
int aclDestroyTensor(void *tensor) { return 0; }
int aclrtSetCurrentContext(void *context) { return 0; }

int aclInit(const char *path) { return 0; }
int aclFinalize(void) { return 0; }
int aclrtSetDevice(int device) { return 0; }
int aclrtResetDevice(int device) { return 0; }
int aclrtGetCurrentContext(void **context) { return *context = (void *)0x10000, 0; }
int aclrtCreateStream(void **stream) { return *stream = fresh(), 0; }
int aclrtDestroyStream(void *stream) { return 0; }
int aclrtCreateEventExWithFlag(void **event, uint32_t flags) { return *event = fresh(), 0; }
int aclrtMalloc(void **memory, size_t size, int policy) { return *memory = fresh(), 0; }
int aclrtFree(void *memory) { return 0; }
int aclrtMemset(void *to, size_t room, int value, size_t count) { return 0; }
int aclrtSynchronizeStream(void *stream) { return 0; }
int aclrtSetExceptionInfoCallback(void *callback) { return 0; }
