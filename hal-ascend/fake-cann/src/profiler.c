/* Collections, markers, subscriptions and their records. */

#include "notes.h"

int aclprofInit(const char *folder, size_t length) { return NOTE("%s, %zu", folder, length); }
int aclprofFinalize(void) { return NOTE_NOTHING(); }
int aclprofSetConfig(int option, const char *value, size_t length) { return NOTE("%d, %s, %zu", option, value, length); }
handle aclprofCreateConfig(uint32_t *devices, uint32_t count, int metric, handle events, uint64_t data) {
    return OBJECT(0x4000000001, NOTE("%u devices from %u to %u, %d, " P ", %#" PRIx64, count, devices[0],
                                     devices[count - 1], metric, AT(events), data));
}
int aclprofDestroyConfig(handle config) { return NOTE(P, AT(config)); }
int aclprofStart(handle config) { return NOTE(P, AT(config)); }
int aclprofStop(handle config) { return NOTE(P, AT(config)); }

handle aclprofCreateStamp(void) { return OBJECT(0x8000000001, NOTE_NOTHING()); }
void aclprofDestroyStamp(handle stamp) { NOTE(P, AT(stamp)); }
int aclprofSetStampTraceMessage(handle stamp, const char *text, uint32_t length) {
    return NOTE(P ", %s, %u", AT(stamp), text, length);
}
int aclprofMark(handle stamp) { return NOTE(P, AT(stamp)); }
int aclprofMarkEx(const char *text, size_t length, handle stream) { return NOTE("%s, %zu, " P, text, length, AT(stream)); }
int aclprofPush(handle stamp) { return NOTE(P, AT(stamp)); }
int aclprofPop(void) { return NOTE_NOTHING(); }
int aclprofRangeStart(handle stamp, uint32_t *range) { GIVE(range, 99); return NOTE(P, AT(stamp)); }
int aclprofRangeStop(uint32_t range) { return NOTE("%u", range); }
handle aclprofCreateStepInfo(void) { return OBJECT(0x9000000001, NOTE_NOTHING()); }
void aclprofDestroyStepInfo(handle step) { NOTE(P, AT(step)); }
int aclprofGetStepTimestamp(handle step, int tag, handle stream) { return NOTE(P ", %d, " P, AT(step), tag, AT(stream)); }

handle aclprofCreateSubscribeConfig(int8_t with_times, int metric, void *pipe) {
    return OBJECT(0x4000000002, NOTE("%d, %d, descriptor %d", with_times, metric, *(int *)pipe));
}
int aclprofDestroySubscribeConfig(handle config) { return NOTE(P, AT(config)); }
int aclprofModelSubscribe(uint32_t id, handle config) { return NOTE("%#x, " P, id, AT(config)); }
int aclprofModelUnSubscribe(uint32_t id) { return NOTE("%#x", id); }

#define RECORD const char *records, size_t length, uint32_t index
#define NOTE_RECORD() NOTE("%.*s, %u", (int)length, records, index)
#define TEXT_GETTERS(Text) \
    int aclprofGetOp##Text##Len(RECORD, size_t *bytes) { GIVE(bytes, sizeof #Text); return NOTE_RECORD(); } \
    int aclprofGetOp##Text(RECORD, char *into, size_t room) { \
        snprintf(into, room, #Text); \
        return NOTE("%.*s, %u, %zu", (int)length, records, index, room); \
    }

int aclprofGetOpDescSize(size_t *size) { GIVE(size, 80); return NOTE_NOTHING(); }
int aclprofGetOpNum(const char *records, size_t length, uint32_t *count) {
    GIVE(count, 7);
    return NOTE("%.*s", (int)length, records);
}
size_t aclprofGetModelId(RECORD) { NOTE_RECORD(); return 0x80000001; }
int aclprofGetOpFlag(RECORD) { NOTE_RECORD(); return 2; }
const char *aclprofGetOpAttriValue(RECORD, int attribute) {
    NOTE("%.*s, %u, %d", (int)length, records, index, attribute);
    return index ? "4242" : NULL;
}
uint64_t aclprofGetOpStart(RECORD) { NOTE_RECORD(); return 0x100000001; }
uint64_t aclprofGetOpEnd(RECORD) { NOTE_RECORD(); return 0x300000004; }
uint64_t aclprofGetOpDuration(RECORD) { NOTE_RECORD(); return 0x200000003; }
TEXT_GETTERS(Name)
TEXT_GETTERS(Type)
