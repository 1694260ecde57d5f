// Profiling | Markers without their flag | tx-not-enabled
// A program's own ranges are collected only under ACL_PROF_MSPROFTX.
#include "acl/acl.h"
#include "acl/acl_prof.h"

int main()
{
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclprofInit("./profile", 9);
    uint32_t devices[] = {0};
    uint64_t data = ACL_PROF_TASK_TIME;  //-
    uint64_t data = ACL_PROF_TASK_TIME | ACL_PROF_MSPROFTX;  //+
    aclprofConfig *config = aclprofCreateConfig(devices, 1, ACL_AICORE_NONE, nullptr, data);
    aclprofStart(config);

    void *stamp = aclprofCreateStamp();
    if (stamp != nullptr) {
        aclprofMark(stamp);
        aclprofDestroyStamp(stamp);
    }

    aclprofStop(config);
    aclprofDestroyConfig(config);
    aclprofFinalize();
    aclrtResetDevice(0);
    return aclFinalize();
}
