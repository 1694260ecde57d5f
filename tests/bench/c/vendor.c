// Plays the vendor's library: it gives out addresses, and does nothing else.

#include <stddef.h>
#include <stdint.h>

static uintptr_t next = 0x12C000000000;

int aclInit(const char *path) { return 0; }
int aclrtSetDevice(int device) { return 0; }
int aclrtCreateStream(void **stream) { return *stream = (void *)(next += 8192), 0; }
int aclrtMalloc(void **memory, size_t size, int policy) { return aclrtCreateStream(memory); }
int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t count, int kind, void *stream) { return 0; }
int aclrtSynchronizeDevice(void) { return 0; }
