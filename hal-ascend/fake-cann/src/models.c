/* Models, their descriptions, datasets and tensor descriptions. */

#include "notes.h"

typedef struct { char name[128]; size_t count; int64_t dims[128]; } io_dims;
typedef struct { size_t count; uint64_t sizes[128]; } batches;
typedef struct { size_t count; uint64_t pairs[128][2]; } resolutions;

#define ID 0x80000001u
#define IMAGE(image, size) (int)(size), (const char *)(image)
#define LENT ", " P ", %#zx, " P ", %#zx"

int aclmdlQuerySize(const char *path, size_t *work, size_t *weights) {
    GIVE(work, 0x100000005);
    GIVE(weights, 0x200000006);
    return NOTE("%s", path);
}
int aclmdlQuerySizeFromMem(const void *image, size_t size, size_t *work, size_t *weights) {
    GIVE(work, 0x100000005);
    GIVE(weights, 0x200000006);
    return NOTE("%.*s", IMAGE(image, size));
}
int aclmdlLoadFromFile(const char *path, uint32_t *id) { GIVE(id, ID); return NOTE("%s", path); }
int aclmdlLoadFromMem(const void *image, size_t size, uint32_t *id) {
    GIVE(id, ID);
    return NOTE("%.*s", IMAGE(image, size));
}
int aclmdlLoadFromFileWithMem(const char *path, uint32_t *id, void *work, size_t work_size, void *weights,
                              size_t weights_size) {
    GIVE(id, ID);
    return NOTE("%s" LENT, path, AT(work), work_size, AT(weights), weights_size);
}
int aclmdlLoadFromMemWithMem(const void *image, size_t size, uint32_t *id, void *work, size_t work_size,
                             void *weights, size_t weights_size) {
    GIVE(id, ID);
    return NOTE("%.*s" LENT, IMAGE(image, size), AT(work), work_size, AT(weights), weights_size);
}
int aclmdlUnload(uint32_t id) { return NOTE("%#x", id); }
int aclmdlExecute(uint32_t id, handle in, handle out) { return NOTE("%#x, " P ", " P, id, AT(in), AT(out)); }
int aclmdlExecuteAsync(uint32_t id, handle in, handle out, handle stream) {
    return NOTE("%#x, " P ", " P ", " P, id, AT(in), AT(out), AT(stream));
}
int aclmdlSetDynamicBatchSize(uint32_t id, handle in, size_t index, uint64_t size) {
    return NOTE("%#x, " P ", %zu, %#" PRIx64, id, AT(in), index, size);
}
int aclmdlSetDynamicHWSize(uint32_t id, handle in, size_t index, uint64_t height, uint64_t width) {
    return NOTE("%#x, " P ", %zu, %" PRIu64 ", %" PRIu64, id, AT(in), index, height, width);
}
int aclmdlSetInputDynamicDims(uint32_t id, handle in, size_t index, const io_dims *dims) {
    return NOTE("%#x, " P ", %zu, %zu dims from %" PRId64 " to %" PRId64, id, AT(in), index, dims->count,
                dims->dims[0], dims->dims[dims->count - 1]);
}

handle aclmdlCreateDesc(void) { return OBJECT(0x1000000001, NOTE_NOTHING()); }
int aclmdlDestroyDesc(handle desc) { return NOTE(P, AT(desc)); }
int aclmdlGetDesc(handle desc, uint32_t id) { return NOTE(P ", %#x", AT(desc), id); }
int aclmdlGetDescFromFile(handle desc, const char *path) { return NOTE(P ", %s", AT(desc), path); }
int aclmdlGetDescFromMem(handle desc, const void *image, size_t size) {
    return NOTE(P ", %.*s", AT(desc), IMAGE(image, size));
}

#define INDEXED(object, index) NOTE(P ", %zu", AT(object), index)
#define GETTERS(Side) \
    size_t aclmdlGetNum##Side##s(handle desc) { NOTE(P, AT(desc)); return 3; } \
    size_t aclmdlGet##Side##SizeByIndex(handle desc, size_t index) { INDEXED(desc, index); return 0x100000005; } \
    const char *aclmdlGet##Side##NameByIndex(handle desc, size_t index) { \
        INDEXED(desc, index); \
        return writes_nothing ? NULL : #Side; \
    } \
    int aclmdlGet##Side##IndexByName(handle desc, const char *name, size_t *index) { \
        GIVE(index, 2); \
        return NOTE(P ", %s", AT(desc), name); \
    } \
    int aclmdlGet##Side##Dims(handle desc, size_t index, io_dims *dims) { \
        GIVE(dims, ((io_dims){#Side, 2, {-1, 224}})); \
        return INDEXED(desc, index); \
    } \
    int aclmdlGet##Side##DataType(handle desc, size_t index) { INDEXED(desc, index); return 27; } \
    int aclmdlGet##Side##Format(handle desc, size_t index) { INDEXED(desc, index); return -1; }
GETTERS(Input)
GETTERS(Output)

int aclmdlGetCurOutputDims(handle desc, size_t index, io_dims *dims) {
    GIVE(dims, ((io_dims){"now", 2, {4, 224}}));
    return INDEXED(desc, index);
}
int aclmdlGetDynamicBatch(handle desc, batches *gears) {
    GIVE(gears, ((batches){1 + status, {1, 8}}));
    return NOTE(P, AT(desc));
}
int aclmdlGetDynamicHW(handle desc, size_t index, resolutions *gears) {
    GIVE(gears, ((resolutions){1 + status, {{32, 64}, {48, 96}}}));
    return NOTE(P ", %zd", AT(desc), (ssize_t)index);
}
int aclmdlGetInputDynamicGearCount(handle desc, size_t index, size_t *count) {
    GIVE(count, 2);
    return NOTE(P ", %zd", AT(desc), (ssize_t)index);
}
int aclmdlGetInputDynamicDims(handle desc, size_t index, io_dims *gears, size_t count) {
    for (size_t gear = 0; gear < count; gear++) GIVE(gears + gear, ((io_dims){"", 1, {5 + gear}}));
    return NOTE(P ", %zd, %zu", AT(desc), (ssize_t)index, count);
}

handle aclmdlCreateDataset(void) { return OBJECT(0x2000000001, NOTE_NOTHING()); }
int aclmdlDestroyDataset(handle dataset) { return NOTE(P, AT(dataset)); }
int aclmdlAddDatasetBuffer(handle dataset, handle buffer) { return NOTE(P ", " P, AT(dataset), AT(buffer)); }
size_t aclmdlGetDatasetNumBuffers(handle dataset) { NOTE(P, AT(dataset)); return 3; }
handle aclmdlGetDatasetBuffer(handle dataset, size_t index) {
    INDEXED(dataset, index);
    return OBJECT(0xb000000001, index >= 3);
}
int aclmdlSetDatasetTensorDesc(handle dataset, handle tensor, size_t index) {
    return NOTE(P ", " P ", %zu", AT(dataset), AT(tensor), index);
}
handle aclmdlGetDatasetTensorDesc(handle dataset, size_t index) {
    INDEXED(dataset, index);
    return OBJECT(0x3000000001, index >= 3);
}

handle aclCreateTensorDesc(int type, int rank, const int64_t *dims, int format) {
    return OBJECT(0x3000000001,
                  NOTE("%d, %d dims from %" PRId64 " to %" PRId64 ", %d", type, rank, dims[0], dims[rank - 1], format));
}
void aclDestroyTensorDesc(handle tensor) { NOTE(P, AT(tensor)); }
int aclGetTensorDescType(handle tensor) { NOTE(P, AT(tensor)); return 9; }
int aclGetTensorDescFormat(handle tensor) { NOTE(P, AT(tensor)); return 2; }
size_t aclGetTensorDescSize(handle tensor) { NOTE(P, AT(tensor)); return 0x100000005; }
size_t aclGetTensorDescNumDims(handle tensor) { NOTE(P, AT(tensor)); return 4; }
int aclGetTensorDescDimV2(handle tensor, size_t index, int64_t *dim) { GIVE(dim, -1); return INDEXED(tensor, index); }
