// A library of the program's own, which is opened late and privately.
#include "acl.h"

void (*last_words)(void);

__attribute__((destructor)) static void leave(void) {
    if (last_words) last_words();
}

void launch_twice(void) {
    open_device();
    Handle first = new_stream(), second = new_stream();
    void *workspace = device_memory(64);
    OK(aclnnSoftmax(workspace, 64, UNSEEN, first));
    OK(aclnnSoftmax(workspace, 64, UNSEEN, second));  // the same workspace
}
