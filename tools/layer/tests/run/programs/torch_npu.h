// What our stand-in for torch_npu offers. A stream is a number, and 0 is the default one.
#include "acl.h"

enum { BYTES = 4096 };

int aclrtCreateStreamWithConfig(Handle *stream, uint32_t priority, uint32_t flags);
int aclrtCreateEventExWithFlag(Handle *event, uint32_t flags);

void start(void);
void *empty(void);
void *pinned(void);
void fill(int stream, void *to);
void upload(int stream, void *to, void *from);
void download(int stream, void *to, void *from);
void softmax(int stream, void *to, void *from);
void wait_stream(int stream, int awaited);
int synchronize(int stream);
void capture_begin(int stream);
void capture_end(int stream);
void replay(int stream);
void shut_down(void);
