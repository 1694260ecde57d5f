// Allocates a pool of 60 GB, uses a few bytes of it, and prints its peak RAM in KiB.
#include <acl/acl.h>
#include <stdio.h>
#include <sys/resource.h>

int main(void) {
    const size_t size = 60000000000;
    char *pool;
    unsigned char last[2];
    struct rusage usage;
    aclInit(NULL); aclrtSetDevice(0);
    if (aclrtMalloc((void **)&pool, size, ACL_MEM_MALLOC_HUGE_FIRST)) return 3;
    aclrtMemset(pool + size - 1, 1, 7, 1);
    aclrtMemcpy(last, 2, pool + size - 2, 2, ACL_MEMCPY_DEVICE_TO_HOST);
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
    return aclrtFree(pool) || last[0] != 0xA5 || last[1] != 7;
}
