// The declarations for media that the test programs and the stand-in vendor share.
#include "acl.h"

typedef void (*FrameCallback)(Handle input, Handle output, void *data);

enum { NV12 = 1, H265 = 0, H264 = 1, NEAREST = 2 };

int acldvppMalloc(void **memory, size_t size);
int acldvppFree(void *memory);
Handle acldvppCreateChannelDesc(void);
int acldvppDestroyChannelDesc(Handle channel);
int acldvppCreateChannel(Handle channel);
int acldvppDestroyChannel(Handle channel);
Handle acldvppCreatePicDesc(void);
int acldvppDestroyPicDesc(Handle picture);
int acldvppSetPicDescData(Handle picture, void *data);
int acldvppSetPicDescSize(Handle picture, uint32_t size);
int acldvppSetPicDescFormat(Handle picture, int format);
int acldvppSetPicDescWidth(Handle picture, uint32_t width);
int acldvppSetPicDescHeight(Handle picture, uint32_t height);
int acldvppSetPicDescWidthStride(Handle picture, uint32_t stride);
int acldvppSetPicDescHeightStride(Handle picture, uint32_t stride);
void *acldvppGetPicDescData(Handle picture);
uint32_t acldvppGetPicDescWidthStride(Handle picture);
uint32_t acldvppGetPicDescRetCode(Handle picture);
Handle acldvppCreateBatchPicDesc(uint32_t size);
int acldvppDestroyBatchPicDesc(Handle batch);
Handle acldvppGetPicDesc(Handle batch, uint32_t index);
Handle acldvppCreateRoiConfig(uint32_t left, uint32_t right, uint32_t top, uint32_t bottom);
int acldvppDestroyRoiConfig(Handle config);
Handle acldvppCreateResizeConfig(void);
int acldvppSetResizeConfigInterpolation(Handle config, uint32_t interpolation);
int acldvppDestroyResizeConfig(Handle config);
Handle acldvppCreateJpegeConfig(void);
int acldvppSetJpegeConfigLevel(Handle config, uint32_t level);
int acldvppDestroyJpegeConfig(Handle config);
int acldvppVpcResizeAsync(Handle channel, Handle input, Handle output, Handle config, Handle stream);
int acldvppVpcBatchCropAsync(Handle channel, Handle inputs, uint32_t *counts, uint32_t size, Handle outputs,
                             Handle *crops, Handle stream);
int acldvppJpegGetImageInfoV2(const void *file, uint32_t size, uint32_t *width, uint32_t *height,
                              int32_t *components, int *sampling);
int acldvppJpegPredictDecSize(const void *file, uint32_t size, int format, uint32_t *decoded);
int acldvppJpegPredictEncSize(Handle input, Handle config, uint32_t *size);
int acldvppJpegDecodeAsync(Handle channel, const void *file, uint32_t size, Handle output, Handle stream);
int acldvppJpegEncodeAsync(Handle channel, Handle input, const void *file, uint32_t *size, Handle config,
                           Handle stream);

Handle acldvppCreateStreamDesc(void);
int acldvppDestroyStreamDesc(Handle packet);
int acldvppSetStreamDescData(Handle packet, void *data);
int acldvppSetStreamDescSize(Handle packet, uint32_t size);
void *acldvppGetStreamDescData(Handle packet);
uint32_t acldvppGetStreamDescSize(Handle packet);
#define DECLARE_VIDEO(prefix) \
    Handle prefix##CreateChannelDesc(void); \
    int prefix##DestroyChannelDesc(Handle channel); \
    int prefix##SetChannelDescThreadId(Handle channel, uint64_t thread); \
    int prefix##SetChannelDescCallback(Handle channel, FrameCallback callback); \
    int prefix##SetChannelDescEnType(Handle channel, int codec); \
    int prefix##CreateChannel(Handle channel); \
    int prefix##DestroyChannel(Handle channel);
DECLARE_VIDEO(aclvdec)
DECLARE_VIDEO(aclvenc)
int aclvdecSendFrame(Handle channel, Handle packet, Handle output, Handle config, void *data);
int aclvencSetChannelDescPicWidth(Handle channel, uint32_t width);
int aclvencSetChannelDescPicHeight(Handle channel, uint32_t height);
Handle aclvencCreateFrameConfig(void);
int aclvencDestroyFrameConfig(Handle config);
int aclvencSendFrame(Handle channel, Handle input, void *reserved, Handle config, void *data);

static inline void *media_memory(size_t size) {
    void *memory;
    OK(acldvppMalloc(&memory, size));
    return memory;
}

// Gives a description new memory for NV12 with no padding.
static inline Handle describe(Handle picture, uint32_t width, uint32_t height) {
    OK(acldvppSetPicDescData(picture, media_memory(width * height * 3 / 2)));
    OK(acldvppSetPicDescSize(picture, width * height * 3 / 2));
    OK(acldvppSetPicDescFormat(picture, NV12));
    OK(acldvppSetPicDescWidth(picture, width));
    OK(acldvppSetPicDescHeight(picture, height));
    OK(acldvppSetPicDescWidthStride(picture, width));
    OK(acldvppSetPicDescHeightStride(picture, height));
    return picture;
}

static inline int byte_of(Handle picture, size_t offset) {
    unsigned char byte = 0;
    OK(aclrtMemcpy(&byte, 1, (char *)acldvppGetPicDescData(picture) + offset, 1, TO_HOST));
    return byte;
}

static inline void release(Handle picture) {
    OK(acldvppFree(acldvppGetPicDescData(picture)));
    OK(acldvppDestroyPicDesc(picture));
}
