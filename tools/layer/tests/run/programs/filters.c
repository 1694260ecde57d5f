// Histograms, lookup tables, borders, pyramids and the parameters of channels, for the simulated NPU.
#include "media.h"

enum { WIDTH = 64, HEIGHT = 32, BYTES = WIDTH * HEIGHT * 3 / 2, GREY = 0, REPLICATE = 1 };

Handle acldvppCreateHist(void);
int acldvppDestroyHist(Handle histogram);
int acldvppClearHist(Handle histogram);
uint32_t acldvppGetHistDims(Handle histogram);
int acldvppGetHistData(Handle histogram, uint32_t component, uint32_t **counts, uint16_t *length);
int acldvppVpcCalcHistAsync(Handle channel, Handle input, Handle histogram, void *reserved, Handle stream);
Handle acldvppCreateLutMap(void);
int acldvppDestroyLutMap(Handle table);
int acldvppGetLutMapData(Handle table, uint32_t component, uint8_t **entries, uint32_t *length);
int acldvppVpcEqualizeHistAsync(Handle channel, Handle input, Handle output, Handle table, Handle stream);
int acldvppVpcPyrDownAsync(Handle channel, Handle input, Handle output, void *reserved, Handle stream);
Handle acldvppCreateBorderConfig(void);
int acldvppDestroyBorderConfig(Handle border);
int acldvppSetBorderConfigBorderType(Handle border, int type);
int acldvppSetBorderConfigLeft(Handle border, uint32_t width);
int acldvppSetBorderConfigValue(Handle border, uint32_t component, double value);
double acldvppGetBorderConfigValue(Handle border, uint32_t component);
int acldvppVpcMakeBorderAsync(Handle channel, Handle input, Handle output, Handle border, Handle stream);
int acldvppVpcBatchCropResizeMakeBorderAsync(Handle channel, Handle inputs, uint32_t *counts, uint32_t size,
                                             Handle outputs, Handle *crops, Handle *borders, Handle config,
                                             Handle stream);
int acldvppSetChannelDescParam(Handle channel, int which, size_t length, const void *value);
int acldvppGetChannelDescParam(Handle channel, int which, size_t length, size_t *size, void *value);
uint64_t acldvppGetChannelDescChannelId(Handle channel);
int aclvencGetChannelDescParam(Handle channel, int which, size_t length, size_t *size, void *value);
int aclvdecGetChannelDescParam(Handle channel, int which, size_t length, size_t *size, void *value);

static Handle stream, channel;

// Its left half has the shade 40, and its right half 200.
static Handle two_shades(Handle picture) {
    static unsigned char pixels[BYTES];
    for (int at = 0; at < BYTES; at++) pixels[at] = at >= WIDTH * HEIGHT ? 128 : at % WIDTH < WIDTH / 2 ? 40 : 200;
    OK(aclrtMemcpy(acldvppGetPicDescData(describe(picture, WIDTH, HEIGHT)), BYTES, pixels, BYTES, TO_DEVICE));
    return picture;
}

static void histogram(void) {
    Handle input = two_shades(acldvppCreatePicDesc()), histogram = acldvppCreateHist();
    uint32_t *shades, *colours;
    uint16_t length;
    OK(acldvppVpcCalcHistAsync(channel, input, histogram, NULL, stream));
    OK(aclrtSynchronizeStream(stream));
    OK(acldvppGetHistData(histogram, 0, &shades, &length));
    OK(acldvppGetHistData(histogram, 2, &colours, &length));
    printf("%ux%d: %u %u %u %u\n", acldvppGetHistDims(histogram), length, shades[40], shades[41], shades[200], colours[128]);
    OK(acldvppClearHist(histogram));
    EXPECT(shades[40], 0);
    OK(acldvppDestroyHist(histogram));
    release(input);
}

static void lookup(void) {
    Handle input = two_shades(acldvppCreatePicDesc()), output = describe(acldvppCreatePicDesc(), WIDTH, HEIGHT);
    Handle table = acldvppCreateLutMap();
    for (uint32_t component = 0, length; component < 3; component++) {
        uint8_t *entries;
        OK(acldvppGetLutMapData(table, component, &entries, &length));
        for (uint32_t value = 0; value < length; value++) entries[value] = component ? value + component : 255 - value;
    }
    OK(acldvppVpcEqualizeHistAsync(channel, input, output, table, stream));
    OK(acldvppDestroyLutMap(table));
    OK(aclrtSynchronizeStream(stream));
    int colour = WIDTH * HEIGHT;
    printf("%d %d %d %d\n", byte_of(output, 0), byte_of(output, WIDTH - 1), byte_of(output, colour), byte_of(output, colour + 1));
    release(input);
    release(output);
}

static void pyramid(void) {
    Handle input = two_shades(acldvppCreatePicDesc()), output = describe(acldvppCreatePicDesc(), WIDTH / 2, HEIGHT / 2);
    OK(acldvppSetPicDescFormat(input, GREY));
    OK(acldvppSetPicDescFormat(output, GREY));
    OK(acldvppVpcPyrDownAsync(channel, input, output, NULL, stream));
    OK(aclrtSynchronizeStream(stream));
    printf("%d %d %d %d\n", byte_of(output, 14), byte_of(output, 15), byte_of(output, 16), byte_of(output, 17));
    release(input);
    release(output);
}

static void borders(void) {
    Handle inputs = acldvppCreateBatchPicDesc(1), outputs = acldvppCreateBatchPicDesc(1);
    Handle input = two_shades(acldvppCreatePicDesc()), output = describe(acldvppCreatePicDesc(), WIDTH + 16, HEIGHT);
    Handle border = acldvppCreateBorderConfig();
    OK(acldvppSetBorderConfigLeft(border, 16));
    OK(acldvppSetBorderConfigValue(border, 0, 114.0));
    printf("%.1f:", acldvppGetBorderConfigValue(border, 0));
    for (int type = 0; type <= REPLICATE; type++) {
        OK(acldvppSetBorderConfigBorderType(border, type));
        OK(acldvppVpcMakeBorderAsync(channel, input, output, border, stream));
        OK(aclrtSynchronizeStream(stream));
        printf(" %d %d %d,", byte_of(output, 15), byte_of(output, 47), byte_of(output, 48));
    }

    Handle source = two_shades(acldvppGetPicDesc(inputs, 0)), boxed = describe(acldvppGetPicDesc(outputs, 0), 32, 16);
    Handle crop = acldvppCreateRoiConfig(32, 63, 0, 31), config = acldvppCreateResizeConfig();
    uint32_t count = 1;
    OK(acldvppSetBorderConfigBorderType(border, 0));
    OK(acldvppVpcBatchCropResizeMakeBorderAsync(channel, inputs, &count, 1, outputs, &crop, &border, config, stream));
    OK(aclrtSynchronizeStream(stream));
    printf(" %d %d\n", byte_of(boxed, 15), byte_of(boxed, 16));

    OK(acldvppFree(acldvppGetPicDescData(source)));
    OK(acldvppFree(acldvppGetPicDescData(boxed)));
    OK(acldvppDestroyBatchPicDesc(inputs));
    OK(acldvppDestroyBatchPicDesc(outputs));
    OK(acldvppDestroyRoiConfig(crop));
    OK(acldvppDestroyResizeConfig(config));
    OK(acldvppDestroyBorderConfig(border));
    release(input);
    release(output);
}

static void parameters(void) {
    enum { MATRIX = 0, CHANNEL_ID = 2, ENCODER_WIDTH = 4, DECODER_FORMAT = 6 };
    uint32_t matrix = 3;
    uint64_t value = 0;
    size_t size;
    Handle encoder = aclvencCreateChannelDesc(), decoder = aclvdecCreateChannelDesc();
    OK(acldvppSetChannelDescParam(channel, MATRIX, sizeof matrix, &matrix));
    OK(acldvppGetChannelDescParam(channel, MATRIX, sizeof value, &size, &value));
    printf("%d in %zu,", (int)value, size);
    OK(aclvencSetChannelDescPicWidth(encoder, 640));
    OK(aclvencGetChannelDescParam(encoder, ENCODER_WIDTH, sizeof value, &size, &value));
    printf(" %d,", (int)value);
    OK(aclvdecGetChannelDescParam(decoder, DECODER_FORMAT, sizeof value, &size, &value));
    printf(" %d,", (int)value);
    OK(acldvppGetChannelDescParam(channel, CHANNEL_ID, sizeof value, &size, &value));
    printf(" %d in %zu\n", value != 0 && value == acldvppGetChannelDescChannelId(channel), size);
    OK(aclvencDestroyChannelDesc(encoder));
    OK(aclvdecDestroyChannelDesc(decoder));
}

static void length_read_early(void) {
    Handle input = two_shades(acldvppCreatePicDesc()), config = acldvppCreateJpegeConfig();
    uint32_t *length = pinned_memory(sizeof *length), room = *length = 1 << 16;
    void *file = media_memory(room);
    OK(acldvppJpegEncodeAsync(channel, input, file, length, config, stream));
    volatile uint32_t early = *length;  // the read
    OK(aclrtSynchronizeStream(stream));
    EXPECT(*length < room && early >= *length, 1);
    OK(aclrtFreeHost(length));
    OK(acldvppFree(file));
    OK(acldvppDestroyJpegeConfig(config));
    release(input);
}

int main(int argc, char **argv) {
    open_device();
    stream = new_stream();
    channel = acldvppCreateChannelDesc();
    OK(acldvppCreateChannel(channel));
    SCENE(histogram);
    SCENE(lookup);
    SCENE(pyramid);
    SCENE(borders);
    SCENE(parameters);
    SCENE(length_read_early);
    OK(acldvppDestroyChannel(channel));
    OK(acldvppDestroyChannelDesc(channel));
    OK(aclrtDestroyStream(stream));
    close_device();
}
