#pragma once
#include "acl/acl.h"

inline void Release(void *buffer)
{
    aclrtFree(buffer);
}
