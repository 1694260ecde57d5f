// Streams | A stream for each thread | context-missing
// A new thread has no context, whatever the thread that started it has set.
#include <thread>
#include "acl/acl.h"

void Work(aclOpExecutor *executor)
{
    aclrtSetDevice(0);  //+
    aclrtStream stream;
    if (aclrtCreateStream(&stream) != ACL_SUCCESS) {
        return;
    }
    aclnnAbs(nullptr, 0, executor, stream);
    aclrtSynchronizeStream(stream);
    aclrtDestroyStream(stream);
    aclrtResetDevice(0);  //+
}

int main()
{
    aclInit(nullptr);
    aclrtSetDevice(0);
    std::thread left(Work, PrepareAbs());
    std::thread right(Work, PrepareAbs());
    left.join();
    right.join();
    aclrtResetDevice(0);
    return aclFinalize();
}
