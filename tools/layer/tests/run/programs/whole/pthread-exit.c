// The process ends with its last thread.
#include <acl/acl.h>
#include <pthread.h>
int main(void) {
    aclInit(NULL); aclrtSetDevice(0); aclrtSynchronizeDevice(); aclrtResetDevice(0); aclFinalize();
    pthread_exit(NULL);
}
