// Takes three flat frames through an encoder and a decoder, whose callbacks release them.
#include <stdatomic.h>

#include "media.h"

enum { SIDE = 128, BYTES = SIDE * SIDE * 3 / 2, FRAMES = 3 };

static pthread_t server;
static atomic_int is_done, is_held, has_run;
static char files[FRAMES][BYTES];
static uint32_t sizes[FRAMES];

// It has no context but the one that the runtime lends to a callback.
static void *serve(void *unused) {
    while (!is_done) {
        has_run = 1;
        if (is_held || aclrtProcessReport(10)) usleep(1000);
    }
    return NULL;
}

static void start_server(void) {
    is_done = 0;
    pthread_create(&server, NULL, serve, NULL);
    // It polls before any channel names it, as in the vendor's samples.
    while (!has_run) usleep(1000);
}

static void stop_server(void) {
    is_done = 1;
    pthread_join(server, NULL);
}

static void on_encoded(Handle input, Handle packet, void *data) {
    size_t frame = (size_t)data;
    sizes[frame] = acldvppGetStreamDescSize(packet);
    OK(aclrtMemcpy(files[frame], BYTES, acldvppGetStreamDescData(packet), sizes[frame], TO_HOST));
    release(input);
}

static void on_decoded(Handle packet, Handle output, void *keeps_packet) {
    if (acldvppGetPicDescRetCode(output)) printf("failed\n");
    else printf("%d\n", (byte_of(output, 0) + 5) / 10 * 10);
    if (!keeps_packet) OK(acldvppFree(acldvppGetStreamDescData(packet)));
    OK(acldvppDestroyStreamDesc(packet));
    release(output);
}

static void encode(void) {
    open_device();
    start_server();
    // The runtime's own descriptions may come to lie where these did.
    for (int round = 0; round < FRAMES; round++) OK(acldvppDestroyStreamDesc(acldvppCreateStreamDesc()));
    Handle encoder = aclvencCreateChannelDesc(), config = aclvencCreateFrameConfig();
    OK(aclvencSetChannelDescThreadId(encoder, server));
    OK(aclvencSetChannelDescCallback(encoder, on_encoded));
    OK(aclvencSetChannelDescEnType(encoder, H264));
    OK(aclvencSetChannelDescPicWidth(encoder, SIDE));
    OK(aclvencSetChannelDescPicHeight(encoder, SIDE));
    OK(aclvencCreateChannel(encoder));  // the encoder
    for (size_t frame = 0; frame < FRAMES; frame++) {
        static char pixels[BYTES];
        Handle input = describe(acldvppCreatePicDesc(), SIDE, SIDE);
        OK(aclrtMemcpy(acldvppGetPicDescData(input), BYTES, memset(pixels, 100 + 20 * frame, BYTES), BYTES, TO_DEVICE));
        OK(aclvencSendFrame(encoder, input, NULL, config, (void *)frame));
    }
    OK(aclvencDestroyChannel(encoder));
    OK(aclvencDestroyChannelDesc(encoder));
    OK(aclvencDestroyFrameConfig(config));
    stop_server();
}

static void decode(int frees_early) {
    is_held = frees_early;
    start_server();
    Handle decoder = aclvdecCreateChannelDesc();
    OK(aclvdecSetChannelDescThreadId(decoder, server));
    OK(aclvdecSetChannelDescCallback(decoder, on_decoded));
    OK(aclvdecSetChannelDescEnType(decoder, H264));
    OK(aclvdecCreateChannel(decoder));
    for (int frame = 0; frame < FRAMES; frame++) {
        Handle packet = acldvppCreateStreamDesc();
        void *file = media_memory(sizes[frame]), *is_freed = frees_early && frame == 1 ? file : NULL;
        OK(aclrtMemcpy(file, sizes[frame], files[frame], sizes[frame], TO_DEVICE));
        OK(acldvppSetStreamDescData(packet, file));
        OK(acldvppSetStreamDescSize(packet, sizes[frame]));
        OK(aclvdecSendFrame(decoder, packet, describe(acldvppCreatePicDesc(), SIDE, SIDE), NULL, is_freed));
        if (is_freed) acldvppFree(file);  // before its callback
    }
    is_held = 0;
    OK(aclvdecDestroyChannel(decoder));
    OK(aclvdecDestroyChannelDesc(decoder));
    stop_server();
    close_device();
}

static void round_trip(void) {
    encode();
    decode(0);
}

static void freed_early(void) {
    encode();
    decode(1);
}

static void corrupt(void) {
    encode();
    memset(files[2], 7, sizes[2]);
    decode(0);
}

int main(int argc, char **argv) {
    SCENE(round_trip);
    SCENE(freed_early);
    SCENE(corrupt);
}
