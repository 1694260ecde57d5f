/* Pictures and video. One method of the backend makes several of these calls, so each is added to a list. */

#include "notes.h"

typedef void (*frame_callback)(handle, handle, void *);

static _Thread_local char media_calls[2048];
static _Thread_local const char *failing = "";
static _Thread_local frame_callback on_frame;

/* The tests' control: gives the list of calls, and starts a new one in which this function fails. */
const char *fake_media_calls(const char *function) {
    strcpy(handed_out, media_calls);
    media_calls[0] = 0;
    failing = function;
    return handed_out;
}

static int add(const char *function, int result) {
    size_t used = strlen(media_calls);
    snprintf(media_calls + used, sizeof media_calls - used, "%s\n", last_call);
    return strcmp(function, failing) ? result : 100000;
}

#define ADD(...) add(__func__, NOTE(__VA_ARGS__))
#define TAKES_HANDLE(name) int name(handle object) { return ADD(P, AT(object)); }
#define LIFE(prefix, Type, address) \
    handle prefix##Create##Type(void) { return OBJECT(address, ADD("%s", "")); } \
    TAKES_HANDLE(prefix##Destroy##Type)
#define SETTER(name, type) int name(handle object, type value) { return ADD(P ", %ju", AT(object), (uintmax_t)value); }
#define GETTER(name, type, value) type name(handle object) { ADD(P, AT(object)); return value; }
#define DATA(Type) \
    int acldvppSet##Type##Data(handle object, void *data) { return ADD(P ", " P, AT(object), AT(data)); } \
    GETTER(acldvppGet##Type##Data, void *, (void *)0xd000000040)
#define FIELD(Name, type, value) SETTER(acldvppSet##Name, type) GETTER(acldvppGet##Name, type, value)
#define VIDEO(prefix, address) \
    LIFE(prefix, ChannelDesc, address) \
    TAKES_HANDLE(prefix##CreateChannel) \
    TAKES_HANDLE(prefix##DestroyChannel) \
    SETTER(prefix##SetChannelDescThreadId, uint64_t) \
    SETTER(prefix##SetChannelDescEnType, int) \
    int prefix##SetChannelDescCallback(handle desc, frame_callback callback) { \
        on_frame = callback; \
        return ADD(P, AT(desc)); \
    }

int acldvppMalloc(void **memory, size_t size) { GIVE(memory, (void *)0xd000000040); return ADD("%#zx", size); }
TAKES_HANDLE(acldvppFree)
LIFE(acldvpp, ChannelDesc, 0x1c00000001)
TAKES_HANDLE(acldvppCreateChannel)
TAKES_HANDLE(acldvppDestroyChannel)

LIFE(acldvpp, PicDesc, 0x1a00000001)
DATA(PicDesc)
FIELD(PicDescSize, uint32_t, 0x80000001)
FIELD(PicDescFormat, int, 2)
FIELD(PicDescWidth, uint32_t, 30)
FIELD(PicDescHeight, uint32_t, 20)
FIELD(PicDescWidthStride, uint32_t, 32)
FIELD(PicDescHeightStride, uint32_t, 24)
GETTER(acldvppGetPicDescRetCode, uint32_t, 0x20000)

LIFE(acldvpp, ResizeConfig, 0x1e00000001)
LIFE(acldvpp, JpegeConfig, 0x1e00000002)
SETTER(acldvppSetJpegeConfigLevel, uint32_t)
handle acldvppCreateRoiConfig(uint32_t left, uint32_t right, uint32_t top, uint32_t bottom) {
    return OBJECT(0x1f00000000 + left, ADD("%u, %u, %u, %u", left, right, top, bottom));
}
int acldvppSetRoiConfig(handle config, uint32_t left, uint32_t right, uint32_t top, uint32_t bottom) {
    return ADD(P ", %u, %u, %u, %u", AT(config), left, right, top, bottom);
}
TAKES_HANDLE(acldvppDestroyRoiConfig)

int acldvppVpcResizeAsync(handle channel, handle input, handle output, handle config, handle stream) {
    return ADD(P ", " P ", " P ", " P ", " P, AT(channel), AT(input), AT(output), AT(config), AT(stream));
}
int acldvppVpcCropAndPasteAsync(handle channel, handle input, handle output, handle crop, handle paste, handle stream) {
    return ADD(P ", " P ", " P ", " P ", " P ", " P, AT(channel), AT(input), AT(output), AT(crop), AT(paste), AT(stream));
}
#define HEADER(name) \
    int name(const char *file, uint32_t size, uint32_t *width, uint32_t *height, int32_t *components) { \
        GIVE(width, 640); \
        GIVE(height, 480); \
        GIVE(components, 3); \
        return ADD("%.*s", (int)size, file); \
    }
HEADER(acldvppJpegGetImageInfo)
HEADER(acldvppPngGetImageInfo)
#define DECODER(name) \
    int name(handle channel, const void *file, uint32_t size, handle output, handle stream) { \
        return ADD(P ", " P ", %u, " P ", " P, AT(channel), AT(file), size, AT(output), AT(stream)); \
    }
DECODER(acldvppJpegDecodeAsync)
DECODER(acldvppPngDecodeAsync)
int acldvppJpegEncodeAsync(handle channel, handle input, const void *file, uint32_t *size, handle config, handle stream) {
    uint32_t room = *size;
    GIVE(size, 7);
    return ADD(P ", " P ", " P ", room %u, " P ", " P, AT(channel), AT(input), AT(file), room, AT(config), AT(stream));
}

LIFE(acldvpp, StreamDesc, 0x1b00000001)
DATA(StreamDesc)
FIELD(StreamDescSize, uint32_t, 0x80000002)
FIELD(StreamDescEos, uint8_t, 0)
GETTER(acldvppGetStreamDescRetCode, uint32_t, 3)

VIDEO(aclvdec, 0x1c00000002)
SETTER(aclvdecSetChannelDescChannelId, uint32_t)
SETTER(aclvdecSetChannelDescOutPicFormat, int)
int aclvdecSendFrame(handle channel, handle input, handle output, handle config, void *data) {
    if (data) on_frame(input, output, data);
    return ADD(P ", " P ", " P ", " P, AT(channel), AT(input), AT(output), AT(config));
}

VIDEO(aclvenc, 0x1c00000003)
SETTER(aclvencSetChannelDescPicFormat, int)
SETTER(aclvencSetChannelDescPicWidth, uint32_t)
SETTER(aclvencSetChannelDescPicHeight, uint32_t)
SETTER(aclvencSetChannelDescKeyFrameInterval, uint32_t)
SETTER(aclvencSetChannelDescMaxBitRate, uint32_t)
LIFE(aclvenc, FrameConfig, 0x1e00000003)
SETTER(aclvencSetFrameConfigEos, uint8_t)
SETTER(aclvencSetFrameConfigForceIFrame, uint8_t)
int aclvencSendFrame(handle channel, handle input, void *reserved, handle config, void *data) {
    if (data) on_frame(input, (handle)0x1b00000001, data);
    return ADD(P ", " P ", " P ", " P, AT(channel), AT(input), AT(reserved), AT(config));
}
