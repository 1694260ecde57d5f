// Pipelines register themselves by name; main picks one from its input.
#include <acl/acl.h>
#include <functional>
#include <string>
#include <unordered_map>
static std::unordered_map<std::string, std::function<void()>> &catalog() {
    static std::unordered_map<std::string, std::function<void()>> all;
    return all;
}
static bool enlist(const std::string &name, std::function<void()> f) { catalog()[name] = f; return true; }
static void detect() {
    void *p;
    aclrtMalloc(&p, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtFree(p);
    aclrtMemset(p, 64, 0, 64); //~ error memory-stale
}
static bool listed = enlist("detect", detect);
int main(int, char **argv) {
    aclInit(nullptr);
    aclrtSetDevice(0);
    auto it = catalog().find(argv[1]);
    if (it == catalog().end()) return 1;
    it->second();
}
