// The bugs of PyTorch programs, from C. A second argument fixes them.
#include "torch_npu.h"

enum { MAIN = 0, SIDE = 2 };

static int is_fixed;

static void missing_wait(void) {
    void *x = empty();
    fill(MAIN, x);
    if (is_fixed) wait_stream(SIDE, MAIN);
    softmax(SIDE, empty(), x);
}

static void wait_in_capture(void) {
    void *x = empty();
    capture_begin(SIDE);
    fill(SIDE, x);
    if (!is_fixed) synchronize(SIDE);
    capture_end(SIDE);
}

static void hasty_replay(void) {
    void *x = empty(), *y = empty();
    capture_begin(SIDE);
    softmax(SIDE, y, x);
    capture_end(SIDE);
    fill(SIDE, x);
    if (is_fixed) wait_stream(MAIN, SIDE);
    replay(MAIN);
}

static void pinned_read(void) {
    volatile char *host = pinned();
    download(MAIN, (void *)host, empty());
    if (is_fixed) synchronize(MAIN);
    (void)host[0];
}

static void pinned_refill(void) {
    volatile char *host = pinned();
    upload(MAIN, empty(), (void *)host);
    if (is_fixed) synchronize(MAIN);
    host[0] = 1;
}

int main(int argc, char **argv) {
    is_fixed = argc > 2;
    start();
    SCENE(missing_wait);
    SCENE(wait_in_capture);
    SCENE(hasty_replay);
    SCENE(pinned_read);
    SCENE(pinned_refill);
    synchronize(MAIN);
}
