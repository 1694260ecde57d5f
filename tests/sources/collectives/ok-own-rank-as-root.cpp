// Both ranks name the same root.
#include <thread>
#include "acl/acl.h"
#include "hccl/hccl.h"

static void Work(uint32_t rank, HcclRootInfo *root) {
    aclrtSetDevice(rank);
    aclrtStream stream = nullptr;
    aclrtCreateStream(&stream);
    HcclComm comm = nullptr;
    HcclCommInitRootInfo(2, root, rank, &comm);
    void *weights = nullptr;
    aclrtMalloc(&weights, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
    HcclBroadcast(weights, 256, HCCL_DATA_TYPE_FP32, 0, comm, stream);
    aclrtSynchronizeStream(stream);
    HcclCommDestroy(comm);
    aclrtFree(weights);
    aclrtDestroyStream(stream);
    aclrtResetDevice(rank);
}

int main() {
    aclInit(nullptr);
    aclrtSetDevice(0);
    void *root = nullptr;
    aclrtMallocHost(&root, sizeof(HcclRootInfo));
    HcclGetRootInfo((HcclRootInfo *)root);
    std::thread first(Work, 0, (HcclRootInfo *)root), second(Work, 1, (HcclRootInfo *)root);
    first.join();
    second.join();
    aclrtFreeHost(root);
    aclrtResetDevice(0);
    aclFinalize();
}
