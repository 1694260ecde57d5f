// A GNU statement expression yields the handle, which is then destroyed twice.
#include <acl/acl.h>
#define NOT_NULL(e) ({ auto made = (e); if (!made) abort(); made; })
int main() {
    aclInit(nullptr);
    int64_t n = 4;
    auto desc = NOT_NULL(aclCreateTensorDesc(ACL_FLOAT, 1, &n, ACL_FORMAT_ND));
    aclDestroyTensorDesc(desc);
    aclDestroyTensorDesc(desc); //~ error wrapper-stale
    aclFinalize();
}
