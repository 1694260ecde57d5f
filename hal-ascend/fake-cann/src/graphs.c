/* Capture, replay and update. */

#include "notes.h"

int aclmdlRICaptureBegin(handle stream, int mode) { return NOTE(P ", %d", AT(stream), mode); }
int aclmdlRICaptureEnd(handle stream, handle *graph) { GIVE(graph, (handle)0x6000000001); return NOTE(P, AT(stream)); }
int aclmdlRICaptureGetInfo(handle stream, int *state, handle *graph) {
    GIVE(state, status);
    GIVE(graph, status ? (handle)0x6000000001 : NULL);
    return NOTE(P, AT(stream));
}
int aclmdlRICaptureThreadExchangeMode(int *mode) {
    int wanted = *mode;
    GIVE(mode, status);
    return NOTE("%d", wanted);
}
int aclrtRecordEventWithFlag(handle event, handle stream, uint32_t flag) {
    return NOTE(P ", " P ", %u", AT(event), AT(stream), flag);
}
int aclrtStreamWaitEventWithFlag(handle stream, handle event, uint32_t timeout, uint32_t flag) {
    return NOTE(P ", " P ", %u, %u", AT(stream), AT(event), timeout, flag);
}
int aclmdlRIExecuteAsync(handle graph, handle stream) { return NOTE(P ", " P, AT(graph), AT(stream)); }
int aclmdlRIDestroy(handle graph) { return NOTE(P, AT(graph)); }
int aclmdlRIDebugPrint(handle graph) { return NOTE(P, AT(graph)); }
int aclmdlRIDebugJsonPrint(handle graph, const char *path, uint32_t flags) {
    return NOTE(P ", %s, %u", AT(graph), path, flags);
}
int aclmdlRICaptureTaskGrpBegin(handle stream) { return NOTE(P, AT(stream)); }
int aclmdlRICaptureTaskGrpEnd(handle stream, handle *group) {
    GIVE(group, (handle)0x7000000001);
    return NOTE(P, AT(stream));
}
int aclmdlRICaptureTaskUpdateBegin(handle stream, handle group) { return NOTE(P ", " P, AT(stream), AT(group)); }
int aclmdlRICaptureTaskUpdateEnd(handle stream) { return NOTE(P, AT(stream)); }
