// A backend class with no main: prepare() runs before infer(), which frees what the model then writes.
#include <acl/acl.h>
class Backend {
public:
    void prepare(const char *path);
    void infer();
private:
    uint32_t id_;
    aclmdlDataset *in_, *out_;
};
void Backend::prepare(const char *path) {
    aclmdlLoadFromFile(path, &id_);
    void *a, *b;
    aclrtMalloc(&a, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&b, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    in_ = aclmdlCreateDataset();
    out_ = aclmdlCreateDataset();
    aclmdlAddDatasetBuffer(in_, aclCreateDataBuffer(a, 64));
    aclmdlAddDatasetBuffer(out_, aclCreateDataBuffer(b, 64));
}
void Backend::infer() {
    aclrtFree(aclGetDataBufferAddr(aclmdlGetDatasetBuffer(out_, 0)));
    aclmdlExecute(id_, in_, out_); //~ error io-not-device-memory
}
