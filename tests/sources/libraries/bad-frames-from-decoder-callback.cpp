// Frames come from a demuxer that is out of sight, through a queue; the loop body must still be checked.
#include <acl/acl.h>
#include <queue>
std::queue<int> ready;
void on_frame(int f) { ready.push(f); }
void demux_in_background(const char *url, void (*sink)(int));
static bool next(int &f) {
    for (int tries = 0; tries < 100; ++tries) {
        if (!ready.empty()) { f = ready.front(); ready.pop(); return true; }
        usleep(1000);
    }
    return false;
}
int main(int, char **argv) {
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtStream s;
    aclrtCreateStream(&s);
    demux_in_background(argv[1], on_frame);
    for (int f; next(f);) {
        void *p;
        aclrtMalloc(&p, 64, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemsetAsync(p, 64, f, 64, s);
        aclrtFree(p); //~ error free-in-flight
    }
}
