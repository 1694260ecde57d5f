// Functions cut out of a larger program, whose headers we lack.
#include "engine.h"

void Engine::Record(aclrtStream stream)
{
    ACL_CHECK(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    RunLayers(stream, weights_);
    ACL_CHECK(aclrtSynchronizeStream(stream));  //~ error 107027 capture-sync-stream
    ...
}

// The caller began the capture, and subscribed the stream.
void Engine::Close(aclrtStream stream)
{
    aclrtTaskGrp group;
    aclmdlRICaptureTaskGrpBegin(stream);
    aclmdlRICaptureTaskGrpEnd(stream, &group);
    aclmdlRICaptureEnd(stream, &graph_);
    aclrtLaunchCallback(OnDone, this, ACL_CALLBACK_BLOCK, stream);
    aclprofStop(config_);
    aclrtResetDevice(1);
}

int Engine::Upload(Batch *batch, aclrtEvent ready)
{
    void *staging = nullptr;
    // ......
    auto ret = aclrtMemcpyAsync(batch->device, batch->size, staging, batch->size, ACL_MEMCPY_HOST_TO_DEVICE, copy_);
    CHECK_RET(ret == ACL_SUCCESS, LOG_PRINT("copy failed: %d\n", ret); return ret);
    aclrtStreamWaitEvent(compute_, ready);
    aclrtMemcpyAsync(batch->copy, batch->size, batch->device, batch->size, ACL_MEMCPY_DEVICE_TO_DEVICE, copy_);
    aclrtMemcpyAsync(result_, ..., ACL_MEMCPY_DEVICE_TO_DEVICE, compute_);
    aclrtFree(batch->copy);  //~ error free-in-flight
    return 0;
}

// Whatever is given a stream may wait for it, and whatever is given an address may set it.
void Engine::Drain()
{
    void *buffer = nullptr, *other = nullptr;
    aclrtStream stream;
    aclrtCreateStream(&stream);
    aclrtMalloc(&buffer, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(buffer, 64, 0, 64, stream);
    Settle(stream);
    Borrow(&other);
    aclrtMemcpy(other, 64, buffer, 64, ACL_MEMCPY_DEVICE_TO_DEVICE);
    BeginRecording(stream);
    aclmdlRICaptureEnd(stream, &graph_);
}
