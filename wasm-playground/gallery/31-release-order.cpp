// Inference | Resources are released in the wrong order | context-destroy-live-stream
// Take the device, the context and the stream in that order, and give them back in reverse.
#include "acl/acl.h"

int main()
{
    aclInit(nullptr);
    aclrtSetDevice(0);
    aclrtContext context;
    aclrtCreateContext(&context, 0);
    aclrtStream stream;
    aclrtCreateStream(&stream);

    aclrtDestroyStream(stream);  //+
    aclrtDestroyContext(context);
    aclrtDestroyStream(stream);  //-
    aclrtResetDevice(0);
    return aclFinalize();
}
