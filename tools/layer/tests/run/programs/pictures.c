// Tasks on pictures, for the simulated NPU.
#include "media.h"

enum { WIDTH = 96, HEIGHT = 64, BYTES = WIDTH * HEIGHT * 3 / 2 };

static Handle stream, channel;

static void open_channel(void) {
    open_device();
    stream = new_stream();
    channel = acldvppCreateChannelDesc();
    OK(acldvppCreateChannel(channel));
}

static void close_channel(void) {
    OK(acldvppDestroyChannel(channel));
    OK(acldvppDestroyChannelDesc(channel));
    OK(aclrtDestroyStream(stream));
    close_device();
}

// Its left half has the shade 40, and its right half 200.
static Handle two_shades(Handle picture) {
    static unsigned char pixels[BYTES];
    for (int at = 0; at < BYTES; at++) pixels[at] = at >= WIDTH * HEIGHT ? 128 : at % WIDTH < WIDTH / 2 ? 40 : 200;
    OK(aclrtMemcpy(acldvppGetPicDescData(describe(picture, WIDTH, HEIGHT)), BYTES, pixels, BYTES, TO_DEVICE));
    return picture;
}

static void *encoded(uint32_t *size) {
    Handle input = two_shades(acldvppCreatePicDesc()), config = acldvppCreateJpegeConfig();
    OK(acldvppSetJpegeConfigLevel(config, 100));
    OK(acldvppJpegPredictEncSize(input, config, size));
    void *file = media_memory(*size);
    OK(acldvppJpegEncodeAsync(channel, input, file, size, config, stream));
    OK(aclrtSynchronizeStream(stream));
    OK(acldvppDestroyJpegeConfig(config));
    release(input);
    return file;
}

static void through_jpeg(void) {
    open_channel();
    uint32_t size, width, height, room;
    int components, sampling;
    void *file = encoded(&size), *copy = malloc(size);
    OK(aclrtMemcpy(copy, size, file, size, TO_HOST));
    OK(acldvppJpegGetImageInfoV2(copy, size, &width, &height, &components, &sampling));
    OK(acldvppJpegPredictDecSize(copy, size, NV12, &room));
    printf("%ux%u, %d components, sampling %d, %u bytes\n", width, height, components, sampling, room);

    Handle decoded = acldvppCreatePicDesc(), small = describe(acldvppCreatePicDesc(), 32, 16);
    Handle config = acldvppCreateResizeConfig();
    OK(acldvppSetPicDescData(decoded, media_memory(room)));
    OK(acldvppSetPicDescSize(decoded, room));
    OK(acldvppSetPicDescFormat(decoded, NV12));
    OK(acldvppSetResizeConfigInterpolation(config, NEAREST));
    OK(acldvppJpegDecodeAsync(channel, file, size, decoded, stream));
    OK(acldvppVpcResizeAsync(channel, decoded, small, config, stream));
    OK(aclrtSynchronizeStream(stream));
    printf("stride %u, shades %d %d\n", acldvppGetPicDescWidthStride(decoded), byte_of(small, 15), byte_of(small, 16));

    OK(acldvppDestroyResizeConfig(config));
    release(decoded);
    release(small);
    OK(acldvppFree(file));
    free(copy);
    close_channel();
}

static void decode_and_print(void *file, uint32_t size) {
    Handle output = describe(acldvppCreatePicDesc(), 128, HEIGHT);
    OK(acldvppJpegDecodeAsync(channel, file, size, output, stream));  // the decoding
    printf("%d\n", aclrtSynchronizeStream(stream));
    OK(aclrtSynchronizeStream(stream));
    release(output);
    OK(acldvppFree(file));
    close_channel();
}

static void cut_short(void) {
    open_channel();
    uint32_t size;
    void *file = encoded(&size);
    decode_and_print(file, size - 100);
}

static void no_jpeg(void) {
    open_channel();
    void *file = media_memory(6);
    OK(aclrtMemcpy(file, 6, "GIF89a", 6, TO_DEVICE));
    decode_and_print(file, 6);
}

// The file's bytes have yet to arrive when the decoding is queued.
static void uploaded_on_the_stream(void) {
    open_channel();
    uint32_t size;
    void *source = encoded(&size), *file = media_memory(size);
    OK(aclrtMemcpyAsync(file, size, source, size, ON_DEVICE, stream));
    Handle output = describe(acldvppCreatePicDesc(), 128, HEIGHT);
    OK(acldvppJpegDecodeAsync(channel, file, size, output, stream));
    OK(aclrtSynchronizeStream(stream));
    printf("%d\n", byte_of(output, 0));
    release(output);
    OK(acldvppFree(source));
    OK(acldvppFree(file));
    close_channel();
}

static void crop_batch(uint32_t count) {
    open_channel();
    Handle inputs = acldvppCreateBatchPicDesc(1), outputs = acldvppCreateBatchPicDesc(2);
    Handle input = two_shades(acldvppGetPicDesc(inputs, 0));
    Handle crops[] = {acldvppCreateRoiConfig(64, 95, 0, 31), acldvppCreateRoiConfig(0, 31, 32, 63)};
    for (int at = 0; at < 2; at++) describe(acldvppGetPicDesc(outputs, at), 32, 16);
    printf("%d:", acldvppVpcBatchCropAsync(channel, inputs, &count, 1, outputs, crops, stream));  // the batch
    OK(aclrtSynchronizeStream(stream));
    for (int at = 0; at < 2; at++) {
        printf(" %d", byte_of(acldvppGetPicDesc(outputs, at), 0));
        OK(acldvppFree(acldvppGetPicDescData(acldvppGetPicDesc(outputs, at))));
        OK(acldvppDestroyRoiConfig(crops[at]));
    }
    OK(acldvppFree(acldvppGetPicDescData(input)));
    OK(acldvppDestroyBatchPicDesc(inputs));
    OK(acldvppDestroyBatchPicDesc(outputs));
    close_channel();
}

static void batch(void) { crop_batch(2); }
static void batch_too_small(void) { crop_batch(3); }

static void ignore(Handle input, Handle output, void *data) {}

static void h265(void) {
    open_device();
    Handle decoder = aclvdecCreateChannelDesc();
    OK(aclvdecSetChannelDescCallback(decoder, ignore));
    OK(aclvdecSetChannelDescEnType(decoder, H265));
    printf("%d\n", aclvdecCreateChannel(decoder));
    OK(aclvdecDestroyChannelDesc(decoder));
    close_device();
}

int main(int argc, char **argv) {
    SCENE(through_jpeg);
    SCENE(cut_short);
    SCENE(no_jpeg);
    SCENE(uploaded_on_the_stream);
    SCENE(batch);
    SCENE(batch_too_small);
    SCENE(h265);
}
