// Two unknown options are both assumed on, so main leaves at the test that they exclude each other.
#include <acl/acl.h>
#include <string>
struct App {
    void *p = nullptr;
    void up() { aclInit(nullptr); aclrtSetDevice(0); aclrtMalloc(&p, 64, ACL_MEM_MALLOC_HUGE_FIRST); }
    void drop() { aclrtFree(p); }
    void use() { aclrtMemset(p, 64, 0, 64); } //~ error memory-stale
};
int main(int, char **argv) {
    bool quiet = false, verbose = false;
    if (std::string(argv[1]).compare("yes") == 0) quiet = true;
    if (std::string(argv[2]).compare("yes") == 0) verbose = true;
    if (quiet && verbose) return 1;
    App app;
    app.up();
    app.drop();
    app.use();
}
