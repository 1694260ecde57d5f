// Two threads that only the runtime orders. With an argument, the program also has a bug of its own.
#include <acl/acl.h>
#include <pthread.h>
#include <stdlib.h>

static int shared, unguarded;

static void *touch(void *unused) {
    unguarded++;
    return unused;
}

static void add(void *unused) { shared++; }

static void *serve(void *unused) {
    aclrtSetDevice(0);
    aclrtProcessReport(-1);
    aclrtResetDevice(0);
    return unused;
}

int main(int argc, char **argv) {
    aclrtStream stream;
    char *device, *host;
    pthread_t thread;
    aclInit(NULL); aclrtSetDevice(0); aclrtCreateStream(&stream);
    aclrtMalloc((void **)&device, 64, ACL_MEM_MALLOC_HUGE_FIRST); aclrtMallocHost((void **)&host, 128);
    pthread_create(&thread, NULL, serve, NULL);
    aclrtSubscribeReport(thread, stream);
    aclrtMemcpyAsync(host, 64, device, 64, ACL_MEMCPY_DEVICE_TO_HOST, stream);
    host[64] = 1;
    shared++;
    aclrtLaunchCallback(add, NULL, ACL_CALLBACK_BLOCK, stream);
    aclrtSynchronizeStream(stream);
    shared++;
    aclrtUnSubscribeReport(thread, stream);
    pthread_join(thread, NULL);
    if (argc > 1) {
        pthread_create(&thread, NULL, touch, NULL);
        touch(NULL);
        pthread_join(thread, NULL);
        ((volatile char *)malloc(argc))[argc] = 0;
    }
    aclrtFreeHost(host); aclrtFree(device); aclrtDestroyStream(stream); aclrtResetDevice(0);
    return aclFinalize();
}
