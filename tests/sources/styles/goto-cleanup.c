/* C with goto for clean-up, arrays of handles and a macro that pastes names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <acl/acl.h>

#define LANES 2
#define RT(name, ...) do { rc = aclrt##name(__VA_ARGS__); if (rc) goto out; } while (0)

typedef struct {
    aclrtStream stream;
    float *host;
    void *device;
} lane_t;

static int open_lane(lane_t *lane, size_t count)
{
    int rc;
    RT(CreateStream, &lane->stream);
    RT(MallocHost, (void **)&lane->host, count * sizeof(float));
    RT(Malloc, &lane->device, count * sizeof(float), ACL_MEM_MALLOC_HUGE_FIRST);
out:
    return rc;
}

int main(int argc, char **argv)
{
    int rc = aclInit(NULL);
    lane_t *lanes = calloc(LANES, sizeof(lane_t));
    size_t bytes = 256 * sizeof(float);
    if (argc != 2) {
        fprintf(stderr, "usage: %s FILE\n", argv[0]);
        return 2;
    }
    RT(SetDevice, 0);
    for (int i = 0; i < LANES; i++) {
        if ((rc = open_lane(&lanes[i], 256)) != 0) goto out;
        for (int j = 0; j < 100000; j++) lanes[i].host[j % 256] = j * 0.5f;
        RT(MemcpyAsync, lanes[i].device, bytes, lanes[i].host, bytes, ACL_MEMCPY_HOST_TO_DEVICE, lanes[i].stream);
    }
    RT(SynchronizeStream, lanes[0].stream);
    memset(lanes[0].host, 0, bytes);
    memset(lanes[1].host, 0, bytes);  //~ error race-host
    RT(SynchronizeStream, lanes[1].stream);
    RT(Memcpy, (float *)lanes[1].host + 128, bytes, lanes[1].device, bytes, ACL_MEMCPY_DEVICE_TO_HOST);  //~ error copy-out-of-bounds
out:
    for (int i = LANES - 1; i >= 0; --i) {
        if (lanes[i].device) aclrtFree(lanes[i].device);
        if (lanes[i].host) aclrtFreeHost(lanes[i].host);
        if (lanes[i].stream) aclrtDestroyStream(lanes[i].stream);
    }
    free(lanes);
    aclrtResetDevice(0);
    aclFinalize();
    return rc;
}
