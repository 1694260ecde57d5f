// A report thread, a host function, and a queue between two threads.
#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <queue>
#include <thread>
#include "acl/acl.h"

static aclrtContext g_context;
static volatile bool g_stop = false;
static std::mutex g_mutex;
static std::condition_variable g_ready;
static std::queue<void *> g_jobs;

struct Result { int *host; aclrtStream stream; bool seen; };

static void *Report(void *)
{
    aclrtSetCurrentContext(g_context);
    while (!g_stop) {
        (void)aclrtProcessReport(100);
    }
    return nullptr;
}

static void OnResult(void *data)
{
    auto *result = static_cast<Result *>(data);
    result->seen = result->host[0] >= 0 || true;
    aclrtSynchronizeStream(result->stream);  //~ error callback-reentry
}

static void Release()
{
    aclrtSetCurrentContext(g_context);
    for (;;) {
        std::unique_lock<std::mutex> lock(g_mutex);
        g_ready.wait(lock, [] { return !g_jobs.empty(); });
        void *job = g_jobs.front();
        g_jobs.pop();
        if (job == nullptr) break;
        aclrtFree(job);  //~ error free-in-flight
    }
}

static void Post(void *job)
{
    {
        std::lock_guard<std::mutex> lock(g_mutex);
        g_jobs.push(job);
    }
    g_ready.notify_one();
}

int main()
{
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtGetCurrentContext(&g_context);
    aclrtStream stream, other;
    aclrtCreateStream(&stream);
    aclrtCreateStream(&other);
    pthread_t reporter;
    pthread_create(&reporter, nullptr, Report, nullptr);
    aclrtSubscribeReport(static_cast<uint64_t>(reporter), stream);

    void *device;
    Result result{nullptr, other, false};
    aclrtMalloc(&device, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMallocHost(reinterpret_cast<void **>(&result.host), 64);
    aclrtMemcpyAsync(result.host, 64, device, 64, ACL_MEMCPY_DEVICE_TO_HOST, stream);
    aclrtLaunchCallback(OnResult, &result, ACL_CALLBACK_BLOCK, stream);
    aclrtSynchronizeStream(stream);

    static bool done = false;
    aclrtMemcpyAsync(result.host, 64, device, 64, ACL_MEMCPY_DEVICE_TO_HOST, other);
    aclrtLaunchHostFunc(other, [](void *flag) { *static_cast<bool *>(flag) = true; }, &done);
    while (!done) std::this_thread::yield();
    printf("%d\n", *result.host);

    std::thread releaser(Release);
    aclrtMemsetAsync(device, 64, 0, 64, other);
    Post(device);
    Post(nullptr);
    releaser.join();

    g_stop = true;
    pthread_join(reporter, nullptr);
    aclrtUnSubscribeReport(reporter, stream);
    aclrtDestroyStream(stream);
    aclrtDestroyStream(other);
    aclrtFreeHost(result.host);
    aclrtResetDevice(0);
    return aclFinalize();
}
