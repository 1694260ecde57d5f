/* Data buffers, which serve models but belong to the runtime's library. */

#include "notes.h"

handle aclCreateDataBuffer(void *data, size_t size) { return OBJECT(0xb000000001, NOTE(P ", %#zx", AT(data), size)); }
int aclDestroyDataBuffer(handle buffer) { return NOTE(P, AT(buffer)); }
int aclUpdateDataBuffer(handle buffer, void *data, size_t size) {
    return NOTE(P ", " P ", %#zx", AT(buffer), AT(data), size);
}
void *aclGetDataBufferAddr(handle buffer) { return OBJECT(0xd000000040, NOTE(P, AT(buffer))); }
size_t aclGetDataBufferSizeV2(handle buffer) { NOTE(P, AT(buffer)); return 0x100000005; }
