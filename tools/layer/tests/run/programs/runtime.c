// Scenes for hand-built graphs, pools, words that streams wait for, settings and hooks.
#include "acl.h"

enum { PERSISTENT = 4, HEAD = 0, EQUAL = 1, OTHER_KIND = 0xFFFF, USED_NOW = 7, USER_TAG = 3 };

int aclrtCreateStreamWithConfig(Handle *stream, uint32_t priority, uint32_t flags);
int aclmdlRIBuildBegin(Handle *graph, uint32_t flags);
int aclmdlRIBindStream(Handle graph, Handle stream, uint32_t flag);
int aclmdlRIUnbindStream(Handle graph, Handle stream);
int aclmdlRIEndTask(Handle graph, Handle stream);
int aclmdlRIBuildEnd(Handle graph, void *unused);
int aclmdlRIExecute(Handle graph, int timeout);
int aclrtValueWait(void *word, uint64_t value, uint32_t flag, Handle stream);
int aclrtMemPoolCreate(Handle *pool, const void *properties);
int aclrtMemPoolDestroy(Handle pool);
int aclrtMemPoolGetAttr(Handle pool, int attribute, void *value);
int aclrtMemPoolMallocAsync(void **memory, size_t size, Handle pool, Handle stream);
int aclrtMemPoolFreeAsync(void *memory, Handle stream);
int aclrtSetStreamAttribute(Handle stream, int attribute, void *value);
int aclrtGetStreamAttribute(Handle stream, int attribute, void *value);
int aclrtStreamGetFlags(Handle stream, uint32_t *flags);
int aclInitCallbackRegister(int kind, int (*callback)(const char *, size_t, void *), void *data);
int aclFinalizeCallbackRegister(int kind, int (*callback)(void *), void *data);

static int first_byte(void *memory) {
    unsigned char byte;
    OK(aclrtMemcpy(&byte, 1, memory, 1, TO_HOST));
    return byte;
}

static void built_graph(void) {
    open_device();
    Handle graph, head;
    void *memory = device_memory(64);
    OK(aclrtMemcpy(memory, 1, "\1", 1, TO_DEVICE));
    OK(aclmdlRIBuildBegin(&graph, 0));
    OK(aclrtCreateStreamWithConfig(&head, 0, PERSISTENT));
    OK(aclmdlRIBindStream(graph, head, HEAD));
    OK(aclrtMemsetAsync(memory, 64, 9, 64, head));
    OK(aclmdlRIEndTask(graph, head));
    OK(aclmdlRIBuildEnd(graph, NULL));
    printf("%d ", first_byte(memory));
    OK(aclmdlRIExecute(graph, -1));
    printf("%d\n", first_byte(memory));
    OK(aclmdlRIUnbindStream(graph, head));
    OK(aclmdlRIDestroy(graph));
    OK(aclrtDestroyStream(head));
    OK(aclrtFree(memory));
    close_device();
}

static void word_from_the_host(void) {
    open_device();
    Handle stream = new_stream();
    void *word = device_memory(8), *memory = device_memory(64);
    uint64_t values[] = {0, 5};
    OK(aclrtMemcpy(word, 8, &values[0], 8, TO_DEVICE));
    OK(aclrtValueWait(word, 5, EQUAL, stream));
    OK(aclrtMemsetAsync(memory, 64, 3, 64, stream));
    OK(aclrtMemcpy(word, 8, &values[1], 8, TO_DEVICE));
    OK(aclrtSynchronizeStream(stream));
    printf("%d\n", first_byte(memory));
    OK(aclrtFree(word));
    OK(aclrtFree(memory));
    OK(aclrtDestroyStream(stream));
    close_device();
}

static void pool(void) {
    open_device();
    Handle stream = new_stream(), pool;
    uint64_t properties[7] = {0}, used[2];
    void *memory;
    OK(aclrtMemPoolCreate(&pool, properties));
    OK(aclrtMemPoolMallocAsync(&memory, 4096, pool, stream));
    OK(aclrtMemPoolGetAttr(pool, USED_NOW, &used[0]));
    OK(aclrtMemsetAsync(memory, 4096, 1, 4096, stream));
    OK(aclrtMemPoolFreeAsync(memory, stream));
    OK(aclrtSynchronizeStream(stream));
    OK(aclrtMemPoolGetAttr(pool, USED_NOW, &used[1]));
    printf("%d %d\n", (int)used[0], (int)used[1]);
    OK(aclrtMemPoolDestroy(pool));
    OK(aclrtDestroyStream(stream));
    close_device();
}

static void stream_settings(void) {
    open_device();
    Handle stream;
    uint64_t tag[2] = {42}, read[2] = {0};
    uint32_t flags;
    OK(aclrtCreateStreamWithConfig(&stream, 0, 1));
    OK(aclrtSetStreamAttribute(stream, USER_TAG, tag));
    OK(aclrtGetStreamAttribute(stream, USER_TAG, read));
    OK(aclrtStreamGetFlags(stream, &flags));
    printf("%d %u\n", (int)read[0], flags);
    OK(aclrtDestroyStream(stream));
    close_device();
}

static int say(void *text) { return printf("%s ", (char *)text) < 0; }
static int say_at_init(const char *config, size_t length, void *text) { return say(text); }

static void hooks(void) {
    OK(aclInitCallbackRegister(OTHER_KIND, say_at_init, "early"));
    OK(aclFinalizeCallbackRegister(OTHER_KIND, say, "last"));
    say("first");
    open_device();
    OK(aclInitCallbackRegister(OTHER_KIND, say_at_init, "late"));
    close_device();
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    SCENE(built_graph);
    SCENE(word_from_the_host);
    SCENE(pool);
    SCENE(stream_settings);
    SCENE(hooks);
}
