/* Devices, streams, events, memory and callbacks. */

#include "notes.h"

int aclInit(const char *config) { return NOTE("%s", config ? config : "NULL"); }
int aclFinalize(void) { return NOTE_NOTHING(); }
const char *aclrtGetSocName(void) {
    const char *name = getenv("FAKE_CANN_SOC");
    return NOTE_NOTHING() || writes_nothing ? NULL : name ? name : "Ascend310P3";
}
int aclrtGetRunMode(int *mode) { GIVE(mode, status); return NOTE_NOTHING(); }
int aclrtGetVersion(int32_t *major, int32_t *minor, int32_t *patch) {
    GIVE(major, 1);
    GIVE(minor, 22);
    GIVE(patch, 333);
    return NOTE_NOTHING();
}
/* Overwrites the text that it handed out before, as the real one does. */
const char *aclGetRecentErrMsg(void) {
    memcpy(handed_out, message, sizeof message);
    memset(message, 0, sizeof message);
    return handed_out[0] ? handed_out : NULL;
}

int aclrtGetDeviceCount(uint32_t *count) { GIVE(count, 3); return NOTE_NOTHING(); }
int aclrtSetDevice(int32_t device) { return NOTE("%d", device); }
int aclrtResetDevice(int32_t device) { return NOTE("%d", device); }
int aclrtGetDevice(int32_t *device) { GIVE(device, 2); return NOTE_NOTHING(); }
int aclrtSynchronizeDevice(void) { return NOTE_NOTHING(); }
int aclrtDeviceCanAccessPeer(int32_t *can, int32_t device, int32_t peer) {
    GIVE(can, status);
    return NOTE("%d, %d", device, peer);
}
int aclrtDeviceEnablePeerAccess(int32_t peer, uint32_t flags) { return NOTE("%d, %u", peer, flags); }
int aclrtDeviceDisablePeerAccess(int32_t peer) { return NOTE("%d", peer); }
int aclrtCreateContext(handle *context, int32_t device) {
    GIVE(context, (handle)0xc000000001);
    return NOTE("%d", device);
}
int aclrtDestroyContext(handle context) { return NOTE(P, AT(context)); }
int aclrtSetCurrentContext(handle context) { return NOTE(P, AT(context)); }
int aclrtGetCurrentContext(handle *context) { GIVE(context, (handle)0xc000000001); return NOTE_NOTHING(); }

int aclrtCreateStream(handle *stream) { GIVE(stream, (handle)0x5000000001); return NOTE_NOTHING(); }
int aclrtDestroyStream(handle stream) { return NOTE(P, AT(stream)); }
int aclrtSynchronizeStream(handle stream) { return NOTE(P, AT(stream)); }

int aclrtCreateEvent(handle *event) { GIVE(event, (handle)0xe000000001); return NOTE_NOTHING(); }
int aclrtCreateEventWithFlag(handle *event, uint32_t flags) {
    GIVE(event, (handle)0xe000000001);
    return NOTE("%#x", flags);
}
int aclrtDestroyEvent(handle event) { return NOTE(P, AT(event)); }
int aclrtRecordEvent(handle event, handle stream) { return NOTE(P ", " P, AT(event), AT(stream)); }
int aclrtResetEvent(handle event, handle stream) { return NOTE(P ", " P, AT(event), AT(stream)); }
int aclrtStreamWaitEvent(handle stream, handle event) { return NOTE(P ", " P, AT(stream), AT(event)); }
int aclrtSynchronizeEvent(handle event) { return NOTE(P, AT(event)); }
int aclrtEventElapsedTime(float *millis, handle start, handle end) {
    GIVE(millis, 1.5f);
    return NOTE(P ", " P, AT(start), AT(end));
}

int aclrtMalloc(void **memory, size_t size, int policy) {
    GIVE(memory, (void *)0xd000000040);
    return NOTE("%#zx, %d", size, policy);
}
int aclrtFree(void *memory) { return NOTE(P, AT(memory)); }
int aclrtMallocHost(void **memory, size_t size) { GIVE(memory, (void *)0xa000000040); return NOTE("%#zx", size); }
int aclrtFreeHost(void *memory) { return NOTE(P, AT(memory)); }
int aclrtGetMemInfo(int kind, size_t *unused, size_t *total) {
    GIVE(unused, 0x300000000);
    GIVE(total, 0x800000000);
    return NOTE("%d", kind);
}
int aclrtMemcpy(void *to, size_t room, const void *from, size_t count, int kind) {
    return NOTE(P ", %#zx, " P ", %#zx, %d", AT(to), room, AT(from), count, kind);
}
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t count, int kind, handle stream) {
    return NOTE(P ", %#zx, " P ", %#zx, %d, " P, AT(to), room, AT(from), count, kind, AT(stream));
}
int aclrtMemset(void *to, size_t room, int32_t value, size_t count) {
    return NOTE(P ", %#zx, %d, %#zx", AT(to), room, value, count);
}
int aclrtMemsetAsync(void *to, size_t room, int32_t value, size_t count, handle stream) {
    return NOTE(P ", %#zx, %d, %#zx, " P, AT(to), room, value, count, AT(stream));
}

int aclrtSubscribeReport(uint64_t thread, handle stream) { return NOTE("%#" PRIx64 ", " P, thread, AT(stream)); }
int aclrtUnSubscribeReport(uint64_t thread, handle stream) { return NOTE("%#" PRIx64 ", " P, thread, AT(stream)); }
int aclrtLaunchCallback(callback function, void *data, int blocks, handle stream) {
    if (!code) function(data);
    return NOTE("%d, " P, blocks, AT(stream));
}
int aclrtProcessReport(int32_t millis) { return NOTE("%d", millis); }

#ifndef OLD
int aclrtSynchronizeDeviceWithTimeout(int32_t millis) { return NOTE("%d", millis); }
int aclrtCreateStreamWithConfig(handle *stream, uint32_t priority, uint32_t flags) {
    GIVE(stream, (handle)0x5000000001);
    return NOTE("%u, %#x", priority, flags);
}
int aclrtDestroyStreamForce(handle stream) { return NOTE(P, AT(stream)); }
int aclrtCtxGetCurrentDefaultStream(handle *stream) { GIVE(stream, (handle)0x5000000001); return NOTE_NOTHING(); }
int aclrtSynchronizeStreamWithTimeout(handle stream, int32_t millis) { return NOTE(P ", %d", AT(stream), millis); }
int aclrtStreamQuery(handle stream, int *state) { GIVE(state, status); return NOTE(P, AT(stream)); }
int aclrtStreamAbort(handle stream) { return NOTE(P, AT(stream)); }
int aclrtSetStreamFailureMode(handle stream, uint64_t mode) { return NOTE(P ", %" PRIu64, AT(stream), mode); }
int aclrtCreateEventExWithFlag(handle *event, uint32_t flags) {
    GIVE(event, (handle)0xe000000001);
    return NOTE("%#x", flags);
}
int aclrtSynchronizeEventWithTimeout(handle event, int32_t millis) { return NOTE(P ", %d", AT(event), millis); }
int aclrtQueryEventStatus(handle event, int *state) { GIVE(state, status); return NOTE(P, AT(event)); }
int aclrtCreateNotify(handle *notify, uint64_t flags) {
    GIVE(notify, (handle)0xf000000001);
    return NOTE("%" PRIu64, flags);
}
int aclrtDestroyNotify(handle notify) { return NOTE(P, AT(notify)); }
int aclrtRecordNotify(handle notify, handle stream) { return NOTE(P ", " P, AT(notify), AT(stream)); }
int aclrtWaitAndResetNotify(handle notify, handle stream, uint32_t seconds) {
    return NOTE(P ", " P ", %u", AT(notify), AT(stream), seconds);
}
int aclrtLaunchHostFunc(handle stream, callback function, void *data) {
    if (!code) function(data);
    return NOTE(P, AT(stream));
}
#endif

/* The description of a failed task, and the tests' way to announce one. */
struct failure { uint32_t device, code; };
static _Thread_local callback on_failure;
void fake_fail_task(uint32_t device, uint32_t failure_code) {
    struct failure failure = {device, failure_code};
    if (on_failure) on_failure(&failure);
}
uint32_t aclrtGetDeviceIdFromExceptionInfo(const struct failure *failure) { return failure->device; }
int aclrtSetExceptionInfoCallback(callback function) { on_failure = function; return NOTE_NOTHING(); }
#ifndef OLD
uint32_t aclrtGetErrorCodeFromExceptionInfo(const struct failure *failure) { return failure->code; }
int aclrtExceptionInfoCallbackRegister(callback function) { on_failure = function; return NOTE_NOTHING(); }
#endif
