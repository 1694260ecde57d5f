// The buffers and the communicator go after the wait for a batch.
#include "acl/acl.h"
#include "hccl/hccl.h"

int main() {
    aclInit(nullptr);
    int32_t devices[2] = {0, 1};
    HcclComm comms[2];
    HcclCommInitAll(2, devices, comms);
    aclrtStream streams[2];
    void *from[2], *to[2];
    for (int rank = 0; rank < 2; rank++) {
        aclrtSetDevice(rank);
        aclrtCreateStream(&streams[rank]);
        aclrtMalloc(&from[rank], 64, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMalloc(&to[rank], 64, ACL_MEM_MALLOC_HUGE_FIRST);
        HcclSendRecvItem items[2];
        items[0] = HcclSendRecvItem{HCCL_SEND, from[rank], 16, HCCL_DATA_TYPE_FP32, uint32_t(1 - rank)};
        items[1].sendRecvType = HCCL_RECV;
        items[1].buf = to[rank];
        items[1].count = 16;
        items[1].dataType = HCCL_DATA_TYPE_FP32;
        items[1].remoteRank = 1 - rank;
        HcclBatchSendRecv(items, 2, comms[rank], streams[rank]);
    }
    for (int rank = 0; rank < 2; rank++) {
        aclrtSetDevice(rank);
        aclrtSynchronizeStream(streams[rank]);
        aclrtFree(to[rank]);
        HcclCommDestroy(comms[rank]);
        aclrtFree(from[rank]);
        aclrtDestroyStream(streams[rank]);
        aclrtResetDeviceForce(rank);
    }
    aclFinalize();
}
