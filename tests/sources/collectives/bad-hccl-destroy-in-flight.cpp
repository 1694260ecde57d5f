// The communicator is destroyed while a collective on it may still be running.
#include "acl/acl.h"
#include "hccl/hccl.h"

int main() {
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtStream stream = nullptr;
    aclrtCreateStream(&stream);
    HcclRootInfo root;
    HcclGetRootInfo(&root);
    HcclComm comm = nullptr;
    HcclCommInitRootInfo(1, &root, 0, &comm);
    void *weights = nullptr, *summed = nullptr;
    aclrtMalloc(&weights, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc(&summed, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
    HcclAllReduce(weights, summed, 256, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM, comm, stream);
    HcclCommDestroy(comm);  //~ error comm-destroy-in-flight
    aclrtSynchronizeStream(stream);
    aclrtFree(weights);
    aclrtFree(summed);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);
    aclFinalize();
    return 0;
}
