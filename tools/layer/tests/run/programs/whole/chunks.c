// Maps 1,100 chunks of physical memory, more than there are descriptors, and then has a race.
#include <acl/acl.h>
#include <stdio.h>
int main(void) {
    const size_t chunk = 20 << 20; char *base; aclrtStream a, b;
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&a); aclrtCreateStream(&b);
    aclrtReserveMemAddress((void **)&base, 1100 * chunk, 0, NULL, 1);
    aclrtPhysicalMemProp p = {0};
    p.memAttr = ACL_HBM_MEM_HUGE; p.location.type = ACL_MEM_LOCATION_TYPE_DEVICE;
    for (int i = 0; i < 1100; i++) {
        aclrtDrvMemHandle h; int r = aclrtMallocPhysical(&h, chunk, &p, 0);
        if (r) { printf("chunk %d: %d %s\n", i, r, aclGetRecentErrMsg()); break; }
        aclrtMapMem(base + i * chunk, chunk, 0, h, 0);
    }
    aclrtMemsetAsync(base, 64, 0, 64, a);
    aclrtMemsetAsync(base, 64, 1, 64, b); /* race-streams */
    return aclrtSynchronizeDevice();
}
