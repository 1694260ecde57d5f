/* Every function in one library. With SPLIT, only those that CANN 8.5 keeps in libacl_rt.so. */

#include "buffers.c"
#include "graphs.c"
#include "runtime.c"

#ifndef SPLIT
#include "media.c"
#include "models.c"
#include "operators.c"
#include "profiler.c"
#endif
