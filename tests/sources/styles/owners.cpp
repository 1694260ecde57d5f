// Smart pointers, moves, inheritance, templates and exceptions.
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>
#include "acl/acl.h"

namespace npu {
inline void check(aclError code) { if (code != ACL_SUCCESS) throw std::runtime_error("acl"); }

struct Session {
    explicit Session(int device = 0) : device_{device} { check(aclInit(nullptr)); check(aclrtSetDevice(device_)); }
    ~Session() { aclrtResetDevice(device_); aclFinalize(); }
    int device_;
};

struct Freer { void operator()(void *p) const { aclrtFree(p); } };
using Memory = std::unique_ptr<void, Freer>;

inline Memory allocate(size_t bytes)
{
    void *raw = nullptr;
    check(aclrtMalloc(&raw, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return Memory(raw);
}

class Stream {
public:
    Stream() { check(aclrtCreateStream(&raw_)); }
    Stream(const Stream &) = delete;
    Stream(Stream &&other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
    ~Stream() { if (raw_) aclrtDestroyStream(raw_); }
    operator aclrtStream() const { return raw_; }
    void wait() const { check(aclrtSynchronizeStream(raw_)); }
private:
    aclrtStream raw_{};
};

template <typename F> struct Finally { F run; ~Finally() { run(); } };
template <typename F> Finally<F> finally(F f) { return Finally<F>{f}; }
}  // namespace npu

struct Stage {
    virtual ~Stage() = default;
    virtual void run(const npu::Stream &stream) = 0;
};

class Clear : public Stage {
public:
    Clear(std::shared_ptr<void> target, size_t bytes) : target_(std::move(target)), bytes_(bytes) {}
    void run(const npu::Stream &stream) override;
private:
    std::shared_ptr<void> target_;
    size_t bytes_;
};

void Clear::run(const npu::Stream &stream)
{
    npu::check(aclrtMemsetAsync(target_.get(), bytes_, 0, bytes_, stream));  //~ error race-streams
}

// It has a destructor, and the default copy.
struct Marker {
    Marker() { aclrtCreateEvent(&event); }
    ~Marker() { aclrtDestroyEvent(event); }  //~ error 107017 handle-stale
    aclrtEvent event;
};

static void record(Marker marker, aclrtStream stream) { aclrtRecordEvent(marker.event, stream); }

int main()
try {
    npu::Session session;
    std::vector<npu::Stream> streams;
    streams.emplace_back();
    streams.push_back(npu::Stream());
    std::map<std::string, npu::Memory> pool;
    pool["scratch"] = npu::allocate(64);
    pool.emplace("spare", npu::allocate(64));
    auto last = npu::finally([&] { aclrtSynchronizeDevice(); });

    void *raw;
    npu::check(aclrtMalloc(&raw, 1 << 10, ACL_MEM_MALLOC_HUGE_FIRST));
    std::shared_ptr<void> shared(raw, [](void *p) { aclrtFree(p); });
    std::vector<std::unique_ptr<Stage>> stages;
    for (size_t i = 0; i < streams.size(); ++i) {
        stages.push_back(std::make_unique<Clear>(shared, 1 << 10));
    }
    for (size_t i = 0; i != stages.size(); ++i) stages[i]->run(streams.at(i));
    for (const auto &stream : streams) stream.wait();
    for (auto &[name, memory] : pool) aclrtMemsetAsync(memory.get(), 64, 0, 64, streams.front());

    Marker marker;
    record(marker, streams[0]);
    return 0;
} catch (const std::exception &) {
    return 1;
}
