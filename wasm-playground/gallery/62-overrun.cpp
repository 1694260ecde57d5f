// Memory | The last chunk runs past the buffer | copy-out-of-bounds
// The runtime checks a copy against the size that it is told, not against the allocation.
#include "acl/acl.h"

constexpr size_t kChunk = 1024;
constexpr size_t kChunks = 4;

void Upload(const char *source)
{
    char *table;
    aclrtMalloc((void **)&table, kChunks * kChunk, ACL_MEM_MALLOC_HUGE_FIRST);
    for (size_t i = 0; i <= kChunks; ++i) {  //-
    for (size_t i = 0; i < kChunks; ++i) {  //+
        aclrtMemcpy(table + i * kChunk, kChunk, source + i * kChunk, kChunk, ACL_MEMCPY_HOST_TO_DEVICE);
    }
    aclrtFree(table);
}
