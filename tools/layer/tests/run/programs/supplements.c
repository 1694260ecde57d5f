// Scenes for allocators, dumps, channels, queues and `securec.h`, built against the stand-in toolkit.
#include <acl/acl.h>
#include <acl/acl_dump.h>
#include <acl/acl_tdt.h>
#include <acl/acl_tdt_queue.h>
#include <pthread.h>
#include <securec.h>
#include <unistd.h>

#define EXPECT(actual, wanted)                                       \
    do {                                                             \
        long long got = (long long)(actual);                         \
        if (got != (long long)(wanted)) {                            \
            printf("line %d: %s is %lld\n", __LINE__, #actual, got); \
            exit(99);                                                \
        }                                                            \
    } while (0)
#define OK(call) EXPECT(call, 0)
#define SCENE(name) if (strcmp(argv[1], #name) == 0) name()

static void open_device(const char *config) { OK(aclInit(config) || aclrtSetDevice(0)); }
static void close_device(void) { OK(aclrtResetDevice(0) || aclFinalize()); }

static void *take(aclrtAllocator allocator, size_t size) { return malloc(size); }
static void give_back(aclrtAllocator allocator, aclrtAllocatorBlock block) { free(block); }
static void *address_of(aclrtAllocatorBlock block) { return block; }

static void allocator(void) {
    open_device(NULL);
    int own;
    aclrtStream stream;
    OK(aclrtCreateStream(&stream));
    aclrtAllocatorDesc desc = aclrtAllocatorCreateDesc(), found;
    OK(aclrtAllocatorSetObjToDesc(desc, &own) || aclrtAllocatorSetAllocFuncToDesc(desc, take));
    OK(aclrtAllocatorSetFreeFuncToDesc(desc, give_back));
    EXPECT(aclrtAllocatorRegister(stream, desc), ACL_ERROR_INVALID_PARAM);
    OK(aclrtAllocatorSetGetAddrFromBlockFuncToDesc(desc, address_of) || aclrtAllocatorRegister(stream, desc));
    // The registered copy keeps its object.
    OK(aclrtAllocatorSetObjToDesc(desc, &stream));
    aclrtAllocator object;
    aclrtAllocatorFreeFunc release;
    aclrtAllocatorGetAddrFromBlockFunc locate;
    OK(aclrtAllocatorGetByStream(stream, &found, &object, NULL, &release, NULL, &locate));
    EXPECT(found == desc && object == &own && release == give_back && locate == address_of, 1);
    OK(aclrtAllocatorDestroyDesc(found) || aclrtDestroyStream(stream) || aclrtAllocatorUnregister(stream));
    EXPECT(aclrtAllocatorGetByStream(stream, &found, NULL, NULL, NULL, NULL, NULL), ACL_ERROR_INVALID_PARAM);
    close_device();
}

static const char *file_with(const char *text) {
    FILE *file = fopen("dump.json", "w");
    OK(fputs(text, file) < 0 || fclose(file));
    return "dump.json";
}

static void dumps(void) {
    char path[ACL_DUMP_MAX_FILE_PATH_LENGTH];
    EXPECT(aclmdlInitDump(), ACL_ERROR_UNINITIALIZE);
    open_device(file_with("{\"dump\": {\"dump_path\": \"faults\", \"dump_scene\": \"aic_err_brief_dump\"}}"));
    EXPECT(acldumpGetPath(DATA_DUMP), NULL);
    EXPECT(aclmdlSetDump("dump.json"), ACL_ERROR_DUMP_NOT_RUN);
    OK(aclmdlInitDump());
    EXPECT(aclmdlSetDump("absent.json"), ACL_ERROR_INVALID_FILE);
    EXPECT(aclmdlSetDump(file_with("{")), ACL_ERROR_INVALID_DUMP_CONFIG);
    OK(aclmdlSetDump(file_with("{\"dump\": {\"dump_path\": \"data\", \"dump_op_switch\": \"on\"}}")));
    EXPECT(acldumpGetExceptionInfoPath(path, 8), ACL_ERROR_INVALID_PARAM);
    OK(acldumpGetExceptionInfoPath(path, sizeof path) || access(path, W_OK));
    printf("%s %s\n", acldumpGetPath(DATA_DUMP), strstr(path, "/faults/"));

    acldumpTensorInfo tensor = {.tensorSize = 8, .addrType = ACL_DUMP_ADDR_RAW, .shapeNum = 25};
    OK(aclrtMalloc((void **)&tensor.tensorAddr, 8, ACL_MEM_MALLOC_HUGE_FIRST));
    acldumpTensorInfo tensors[] = {tensor, tensor};
    OK(acldumpSaveExceptionInfo("sum", NULL, tensors, 2));
    EXPECT(acldumpSaveExceptionInfo("../sum", NULL, tensors, 2), ACL_ERROR_INVALID_PARAM);
    tensors[1].originShapeNum = 26;
    EXPECT(acldumpSaveExceptionInfo("sum", NULL, tensors, 2), ACL_ERROR_INVALID_PARAM);
    OK(aclrtFree(tensor.tensorAddr) || aclmdlFinalizeDump());
    EXPECT(acldumpGetExceptionInfoPath(path, sizeof path), ACL_ERROR_FAILURE);

    OK(aclopStartDumpArgs(ACL_OP_DUMP_OP_AICORE_ARGS, "."));
    EXPECT(aclopStartDumpArgs(ACL_OP_DUMP_OP_AICORE_ARGS, "."), ACL_ERROR_FAILURE);
    OK(aclopStopDumpArgs(ACL_OP_DUMP_OP_AICORE_ARGS) || aclopStartDumpArgs(ACL_OP_DUMP_OP_AICORE_ARGS, "."));
    EXPECT(acldumpRegCallback(NULL, 0), ACL_ERROR_FAILURE);
    close_device();
}

static acltdtDataItem *pair_at(void *values) {
    int64_t dims[] = {1, 2};
    return acltdtCreateDataItem(ACL_TENSOR_DATA_TENSOR, dims, 2, ACL_INT32, values, 8);
}

static void channel(void) {
    open_device(NULL);
    int values[] = {3, 4};
    void *on_device;
    size_t waiting;
    OK(aclrtMalloc(&on_device, 8, ACL_MEM_MALLOC_HUGE_FIRST));
    EXPECT(acltdtCreateChannelWithCapacity(0, "tiny", 1), NULL);
    acltdtChannelHandle *channel = acltdtCreateChannelWithCapacity(0, "pairs", 3);
    acltdtDataset *sent = acltdtCreateDataset(), *received = acltdtCreateDataset();
    acltdtDataItem *item = pair_at(on_device), *on_host = pair_at(values);
    OK(acltdtAddDataItem(sent, item));
    EXPECT(acltdtAddDataItem(sent, on_host), ACL_ERROR_INVALID_PARAM);
    OK(acltdtAddDataItem(sent, acltdtCreateDataItem(ACL_TENSOR_DATA_END_OF_SEQUENCE, NULL, 0, ACL_INT32, NULL, 0)));
    for (; values[0] < 5; values[0]++) {
        OK(aclrtMemcpy(on_device, 8, values, 8, ACL_MEMCPY_HOST_TO_DEVICE) || acltdtSendTensor(channel, sent, 0));
    }
    EXPECT(acltdtSendTensor(channel, sent, 5), ACL_ERROR_RT_QUEUE_FULL);
    OK(acltdtQueryChannelSize(channel, &waiting));
    for (; waiting > 0; waiting--) {
        int64_t dims[2];
        OK(acltdtReceiveTensor(channel, received, -1));
        acltdtDataItem *first = acltdtGetDataItem(received, 0);
        EXPECT(acltdtGetDimsFromItem(first, dims, 1), ACL_ERROR_INVALID_PARAM);
        OK(acltdtGetDimsFromItem(first, dims, 2));
        EXPECT(acltdtGetTensorTypeFromItem(acltdtGetDataItem(received, 1)), ACL_TENSOR_DATA_END_OF_SEQUENCE);
        printf("%d of %d\n", *(int *)acltdtGetDataAddrFromItem(first), (int)dims[1]);
    }
    OK(acltdtSendTensor(channel, sent, 0) || acltdtCleanChannel(channel));
    EXPECT(acltdtReceiveTensor(channel, received, 0), ACL_ERROR_RT_QUEUE_EMPTY);
    OK(aclrtFree(on_device));
    EXPECT(acltdtSendTensor(channel, sent, 0), ACL_ERROR_RT_PARAM_INVALID);
    for (size_t index = 0; index < acltdtGetDatasetSize(sent); index++) {
        OK(acltdtDestroyDataItem(acltdtGetDataItem(sent, index)));
    }
    OK(acltdtDestroyDataItem(on_host) || acltdtDestroyDataset(sent) || acltdtDestroyDataset(received));
    OK(acltdtDestroyChannel(channel));
    close_device();
}

static uint32_t new_queue(uint32_t depth) {
    uint32_t id;
    size_t size;
    const char *name = "letters", *kept;
    acltdtQueueAttr *attr = acltdtCreateQueueAttr();
    OK(acltdtSetQueueAttr(attr, ACL_TDT_QUEUE_DEPTH_UINT32, sizeof depth, &depth));
    OK(acltdtSetQueueAttr(attr, ACL_TDT_QUEUE_NAME_PTR, sizeof name, &name));
    EXPECT(acltdtGetQueueAttr(attr, ACL_TDT_QUEUE_NAME_PTR, 4, &size, &kept), ACL_ERROR_INVALID_PARAM);
    OK(acltdtGetQueueAttr(attr, ACL_TDT_QUEUE_NAME_PTR, sizeof kept, &size, &kept) || strcmp(kept, name));
    OK(acltdtCreateQueue(attr, &id) || acltdtDestroyQueueAttr(attr));
    return id;
}

static int change_route(aclError (*change)(acltdtQueueRouteList *), uint32_t source, uint32_t destination) {
    acltdtQueueRouteList *list = acltdtCreateQueueRouteList();
    acltdtQueueRoute *route = acltdtCreateQueueRoute(source, destination);
    OK(acltdtAddQueueRoute(list, route) || acltdtDestroyQueueRoute(route));
    int code = change(list);
    OK(acltdtDestroyQueueRouteList(list));
    return code;
}

static void *produce(void *queue) {
    OK(aclrtSetDevice(0));
    for (const char *letter = "abcdef"; *letter; letter++) {
        OK(acltdtEnqueueData(*(uint32_t *)queue, letter, 1, letter + 1, 1, -1, 0));
    }
    OK(aclrtResetDevice(0));
    return NULL;
}

static void queues(void) {
    open_device(NULL);
    uint32_t source = new_queue(2), narrow = new_queue(2), wide = new_queue(8), end, mode = ACL_TDT_QUEUE_ROUTE_QUERY_SRC;
    size_t size;
    OK(change_route(acltdtBindQueueRoutes, source, narrow) || change_route(acltdtBindQueueRoutes, source, wide));
    EXPECT(change_route(acltdtBindQueueRoutes, narrow, wide), ACL_ERROR_FAILURE);
    EXPECT(acltdtDestroyQueue(wide), ACL_ERROR_FAILURE);

    acltdtQueueRouteQueryInfo *query = acltdtCreateQueueRouteQueryInfo();
    acltdtQueueRouteList *found = acltdtCreateQueueRouteList();
    acltdtQueueRoute *route = acltdtCreateQueueRoute(0, 0);
    OK(acltdtSetQueueRouteQueryInfo(query, ACL_TDT_QUEUE_ROUTE_QUERY_MODE_ENUM, 4, &mode));
    EXPECT(acltdtQueryQueueRoutes(query, found), ACL_ERROR_INVALID_PARAM);
    OK(acltdtSetQueueRouteQueryInfo(query, ACL_TDT_QUEUE_ROUTE_QUERY_SRC_ID_UINT32, 4, &source));
    OK(acltdtQueryQueueRoutes(query, found) || acltdtGetQueueRoute(found, 1, route));
    OK(acltdtGetQueueRouteParam(route, ACL_TDT_QUEUE_ROUTE_DST_UINT32, 4, &size, &end));
    EXPECT(acltdtGetQueueRouteNum(found) == 2 && end == wide, 1);

    // The narrow queue holds one letter, so each thread has to wait for the other.
    pthread_t producer;
    OK(pthread_create(&producer, NULL, produce, &source));
    for (int index = 0; index < 12; index++) {
        char letter, next;
        OK(acltdtDequeueData(index < 6 ? narrow : wide, &letter, 1, &size, &next, 1, -1));
        EXPECT(next, letter == 'f' ? 0 : letter + 1);
        putchar(letter);
    }
    OK(pthread_join(producer, NULL) || acltdtUnbindQueueRoutes(found));
    OK(acltdtEnqueueData(source, "long", 4, NULL, 0, 0, 0));
    EXPECT(acltdtDequeueData(wide, &end, 4, &size, NULL, 0, 1), ACL_ERROR_RT_QUEUE_EMPTY);
    EXPECT(acltdtDequeueData(source, &end, 3, &size, NULL, 0, 0) != 0 && size == 4, 1);
    OK(acltdtDestroyQueue(source) || acltdtDestroyQueue(narrow) || acltdtDestroyQueue(wide));
    OK(acltdtDestroyQueueRoute(route) || acltdtDestroyQueueRouteList(found) || acltdtDestroyQueueRouteQueryInfo(query));
    close_device();
}

static void mistakes(void) {
    open_device(NULL);
    acltdtQueueRouteList *list = acltdtCreateQueueRouteList();  // leaked
    acltdtQueueRoute *route = acltdtCreateQueueRoute(0, 1);
    OK(acltdtDestroyQueueRoute(route));
    EXPECT(acltdtAddQueueRoute(list, route), ACL_ERROR_INVALID_PARAM);  // stale
    EXPECT(acltdtDestroyDataset((void *)list), ACL_ERROR_INVALID_PARAM);  // wrong type
    close_device();
}

static void checked_functions(void) {
    char text[8] = "abcdefg";
    EXPECT(memcpy_s(text, 0, "x", 1), ERANGE);
    EXPECT(memset_s(NULL, 1, 0, 1), EINVAL);
    OK(memmove_s(text + 1, 7, text, 3) || strcmp(text, "aabcefg"));
    EXPECT(memcpy_s(text + 1, 7, text, 3), EOVERLAP_AND_RESET);
    OK(memcpy_s(text + 1, 7, "xy", 2) || strcmp(text, "axy"));
    EXPECT(memset_s(text, 2, 'z', 3), ERANGE_AND_RESET);
    OK(strcmp(text, "zzy") || strncat_s(text, 8, "12345", 4) || strcmp(text, "zzy1234"));
    EXPECT(strcat_s(text, 8, "5") == ERANGE_AND_RESET && !*text, 1);
    OK(strncpy_s(text, 8, "a long text", 6) || strcmp(text, "a long"));
    EXPECT(strcpy_s(text, 8, "8 bytes!") == ERANGE_AND_RESET && !*text, 1);
    EXPECT(sprintf_s(text, 8, "%d", 1234567), 7);
    EXPECT(sprintf_s(text, 8, "%d", 12345678) == -1 && !*text, 1);
    EXPECT(snprintf_s(text, 8, 3, "%d", 12345) == -1 && !strcmp(text, "123"), 1);
    open_device(NULL);
    close_device();
    printf("%s", text);
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    SCENE(allocator);
    SCENE(dumps);
    SCENE(channel);
    SCENE(queues);
    SCENE(mistakes);
    SCENE(checked_functions);
}
