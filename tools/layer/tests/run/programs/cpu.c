// The CPU's own accesses to the simulated NPU's memory.
#define _GNU_SOURCE
#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "acl.h"

enum { SIZE = 1 << 14, PART = 128 };

static Handle stream;
static char *device, *host;
static volatile char seen;
// The compiler must leave these copies to the C library.
static volatile size_t part = PART;

static void download(size_t offset, size_t count) {
    OK(aclrtMemcpyAsync(host + offset, count, device, count, TO_HOST, stream));
}

static void upload(size_t offset, size_t count) {
    OK(aclrtMemcpyAsync(device, count, host + offset, count, TO_DEVICE, stream));  // the upload
}

static void wait_for_stream(void) {
    OK(aclrtSynchronizeStream(stream));
}

static void device_memory_accesses(void) {
    device[SIZE - 1] = 7;  // a store
    wait_for_stream();
    char copy[SIZE];
    memcpy(copy, device + SIZE - PART, part);  // a copy
    EXPECT(copy[PART - 1], 7);
    wait_for_stream();
    EXPECT(write(open("/dev/null", O_WRONLY), device, 4), 4);  // a system call
}

static void mapped_memory(void) {
    int properties[16] = {0, 0, 0, 0, 1};
    Handle physical;
    void *start;
    OK(aclrtReserveMemAddress(&start, 4 << 20, 0, NULL, 1) || aclrtMallocPhysical(&physical, 2 << 20, properties, 0));
    OK(aclrtMapMem(start, 2 << 20, 0, physical, 0));
    *(char *)start = 1;  // mapped
    OK(aclrtUnmapMem(start) || aclrtFreePhysical(physical) || aclrtReleaseMemAddress(start));
}

static void early_uses(void) {
    download(0, SIZE);
    seen = host[SIZE / 2];  // an early read
    wait_for_stream();
    upload(0, SIZE);
    seen = host[0];
    memset(host + PART, 1, part);  // an early refill
    wait_for_stream();
    download(PART, PART);
    host[PART] = 1;  // an early store
    wait_for_stream();
    download(0, SIZE);
    EXPECT(fwrite(host, 1, SIZE, fopen("/dev/null", "w")), SIZE);  // an early save
    wait_for_stream();
    upload(0, SIZE);
    EXPECT(read(open("/dev/zero", O_RDONLY), host, SIZE), SIZE);  // an early load
}

static void the_other_stream_is_still_reading(void) {
    Handle other = new_stream();
    void *second = device_memory(SIZE);
    upload(0, SIZE);
    OK(aclrtMemcpyAsync(second, SIZE, host, SIZE, TO_DEVICE, other) || aclrtSynchronizeStream(other));
    host[0] = 1;  // only one is done
    OK(aclrtFree(second) || aclrtDestroyStream(other));
}

static void after_neighbours(void) {
    download(0, PART);
    for (int i = PART; i < 2 * PART; i++) host[i] = 1;
    memset(host + PART, 2, part);
    seen = host[PART - 1];  // beside the neighbours
}

static void in_a_replay(void) {
    Handle graph;
    OK(aclmdlRICaptureBegin(stream, CAPTURE_RELAXED));
    download(0, SIZE);
    OK(aclmdlRICaptureEnd(stream, &graph));
    seen = host[0];
    OK(aclmdlRIExecuteAsync(graph, stream));
    seen = host[0];  // during the replay
    wait_for_stream();
    OK(aclmdlRIDestroy(graph));
}

// A system call beside the source leaves its page open, so only the sum can tell.
static void change_on_an_open_page(void) {
    EXPECT(read(open("/dev/zero", O_RDONLY), host + PART, PART), PART);
    upload(0, PART);
    host[0] = 1;
}

// Each of these is right, and uses the bytes beside a download and an upload that are pending.
static void beside(void (*use)(char *)) {
    char *former = host;
    host = pinned_memory(SIZE);
    memset(host, 0, SIZE);
    download(0, PART + 8);
    wait_for_stream();
    upload(4 * PART, PART);
    download(0, PART + 8);
    use(host + PART + 8);
    wait_for_stream();
    OK(aclrtFreeHost(host));
    host = former;
}

static int ends[2];

static void stores(char *bytes) {
    for (int round = 0; round < 200; round++)
        for (int i = 0; i < PART; i++) bytes[i]++;
    EXPECT((unsigned char)bytes[PART - 1], 200);
}

static void strings(char *bytes) {
    bytes[0] = 'a';
    EXPECT(strlen(bytes), 1);
    EXPECT(dprintf(ends[1], "%s", bytes), 1);
    EXPECT(read(ends[0], bytes, 1), 1);
}

static void plain_calls(char *bytes) {
    EXPECT(write(ends[1], bytes, PART), PART);
    EXPECT(recv(ends[0], bytes, PART, 0), PART);
}

static void vectors(char *bytes) {
    struct iovec vector = {bytes, PART};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1};
    EXPECT(sendmsg(ends[1], &message, 0), PART);
    EXPECT(readv(ends[0], &vector, 1), PART);
}

static void batches(char *bytes) {
    struct iovec vector = {bytes, PART};
    struct mmsghdr batch = {.msg_hdr = {.msg_iov = &vector, .msg_iovlen = 1}};
    EXPECT(sendmmsg(ends[1], &batch, 1, 0), 1);
    EXPECT(recvmmsg(ends[0], &batch, 1, 0, NULL), 1);
}

static void raw_calls(char *bytes) {
    EXPECT(syscall(SYS_read, open("/dev/zero", O_RDONLY), bytes, PART), PART);
}

static void file_status(char *bytes) {
    OK(fstat(ends[0], (struct stat *)bytes));
}

static void resource_usage(char *bytes) {
    OK(getrusage(RUSAGE_SELF, (struct rusage *)bytes));
}

static void raw_vectors(char *bytes) {
    EXPECT(syscall(SYS_readv, open("/dev/zero", O_RDONLY), &(struct iovec){bytes, PART}, 1), PART);
}

static void asynchronous_read(char *bytes) {
    struct aiocb request = {.aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = bytes, .aio_nbytes = PART};
    OK(aio_read(&request) || aio_suspend((const struct aiocb *[]){&request}, 1, NULL));
    EXPECT(aio_return(&request), PART);
}

static long (*read_directly)(int, void *, size_t);

static void direct_read(char *bytes) {
    EXPECT(read_directly(open("/dev/zero", O_RDONLY), bytes, PART), PART);
}

static void indirect_buffers(void) {
    beside(raw_vectors);
}

static void background_reads(void) {
    beside(asynchronous_read);
}

// Whole pages are still watched.
static void direct_calls(void) {
    read_directly = dlsym(dlopen("libdirect.so", RTLD_NOW), "read_directly");
    beside(direct_read);
    download(0, SIZE);
    seen = host[0];  // on a page of its own
}

static void unbuffered_files(char *bytes) {
    FILE *zeros = fopen("/dev/zero", "r");
    setvbuf(zeros, NULL, _IONBF, 0);
    EXPECT(fread(bytes, 1, PART, zeros), PART);
}

static void *store_with_signals_blocked(void *bytes) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    return memset(bytes, 1, part);
}

static void blocked_signals(char *bytes) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, store_with_signals_blocked, bytes) || pthread_join(thread, NULL));
}

static char *volatile target;

static void store_to_target(int signal) {
    *target = signal;
}

static void another_handler(char *bytes) {
    struct sigaction action = {.sa_handler = store_to_target};
    sigfillset(&action.sa_mask);
    target = bytes;
    OK(sigaction(SIGUSR1, &action, NULL) || raise(SIGUSR1));
    EXPECT(*bytes, SIGUSR1);
}

static void neighbours(void) {
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    void (*uses[])(char *) = {stores, strings, plain_calls, vectors, batches, raw_calls, file_status, resource_usage, unbuffered_files, blocked_signals, another_handler};
    for (size_t i = 0; i < sizeof uses / sizeof *uses; i++) beside(uses[i]);
    upload(0, SIZE);
    EXPECT(write(ends[1], host, PART), PART);
}

static void *receive(void *bytes) {
    EXPECT(read(ends[0], bytes, 1), 1);
    return NULL;
}

static void a_read_that_began_earlier(void) {
    pthread_t thread;
    OK(pipe(ends) || pthread_create(&thread, NULL, receive, host + PART));
    usleep(20000);
    download(0, PART);
    EXPECT(write(ends[1], "x", 1), 1);
    OK(pthread_join(thread, NULL));
}

static sigjmp_buf recovery;
static char *volatile fault_address;

static void recover(int signal, siginfo_t *info, void *context) {
    fault_address = info->si_addr;
    siglongjmp(recovery, 1);
}

static void own_handlers(void) {
    static char small_stack[1 << 14];
    struct sigaction action = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO | SA_ONSTACK}, former;
    OK(sigaltstack(&(stack_t){.ss_sp = small_stack, .ss_size = sizeof small_stack}, NULL));
    OK(sigaction(SIGSEGV, &action, &former));
    EXPECT(former.sa_handler, SIG_DFL);
    OK(sigaction(SIGSEGV, NULL, &former));
    EXPECT(former.sa_sigaction, recover);

    char *sealed = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!sigsetjmp(recovery, 1)) *sealed = 1;
    EXPECT(fault_address, sealed);
    OK(mprotect(host, 1, PROT_READ));
    if (!sigsetjmp(recovery, 1)) *host = 1;
    EXPECT(fault_address, host);
    OK(mprotect(host, 1, PROT_READ | PROT_WRITE));

    download(0, SIZE);
    if (!sigsetjmp(recovery, 1)) seen = host[1];  // not the handler's
    EXPECT(fault_address, host);
}

static void crash(void) {
    *(volatile char *)(uintptr_t)part = 1;
}

static sem_t gate;

static void pass_gate(void *unused) {
    sem_wait(&gate);
}

static void refill_and_open_gate(void *unused) {
    host[0]++;
    sem_post(&gate);
}

static void callbacks(void) {
    sem_init(&gate, 0, 0);
    OK(aclrtLaunchHostFunc(stream, pass_gate, NULL));
    upload(0, SIZE);
    refill_and_open_gate(NULL);
    wait_for_stream();

    // Only the callback tells this thread that the download is done.
    download(0, SIZE);
    OK(aclrtLaunchHostFunc(stream, refill_and_open_gate, NULL));
    sem_wait(&gate);
    seen = host[0];
}

int main(int argc, char **argv) {
    open_device();
    stream = new_stream();
    device = device_memory(SIZE);
    host = pinned_memory(SIZE);
    SCENE(device_memory_accesses);
    SCENE(mapped_memory);
    SCENE(early_uses);
    SCENE(the_other_stream_is_still_reading);
    SCENE(after_neighbours);
    SCENE(in_a_replay);
    SCENE(change_on_an_open_page);
    SCENE(neighbours);
    SCENE(a_read_that_began_earlier);
    SCENE(indirect_buffers);
    SCENE(background_reads);
    SCENE(direct_calls);
    SCENE(own_handlers);
    SCENE(crash);
    SCENE(callbacks);
    wait_for_stream();
    OK(aclrtFreeHost(host) || aclrtFree(device) || aclrtDestroyStream(stream));
    close_device();
}
