/* The operators and their objects. One operator takes many calls, so these keep a list of them. */

#include "notes.h"

static _Thread_local char calls[4096];
static _Thread_local int until_failure;
static _Thread_local uintptr_t objects;

/* The tests' controls. From a restart on, objects count from 1 and the nth call fails, unless n is 0. */
const char *fake_operator_calls(void) { return calls; }
void fake_restart_operators(int nth) {
    calls[0] = 0;
    objects = 0;
    until_failure = nth;
}

static int add_to_calls(int answer) {
    size_t used = strlen(calls);
    snprintf(calls + used, sizeof calls - used, "%s\n", last_call);
    return --until_failure == 0 ? 561000 : answer;
}

static const char *integers(char text[static 48], const int64_t *values, uint64_t count) {
    text[0] = 0;
    for (uint64_t at = 0; at < count; at++) {
        size_t used = strlen(text);
        snprintf(text + used, 48 - used, "%s%" PRId64, at ? " " : "", values[at]);
    }
    return text;
}

#define LISTED(...) add_to_calls(NOTE(__VA_ARGS__))
#define CREATED(...) (LISTED(__VA_ARGS__) ? NULL : (handle)++objects)
#define INTEGERS(values, count) integers((char[48]){0}, values, count)
#define N "#%" PRIuPTR

handle aclCreateTensor(const int64_t *shape, uint64_t rank, int type, const int64_t *strides, int64_t offset, int format,
                       const int64_t *storage, uint64_t storage_rank, void *data) {
    return CREATED("[%s], %d, [%s], %" PRId64 ", %d, [%s], " P, INTEGERS(shape, rank), type, INTEGERS(strides, rank), offset,
                   format, INTEGERS(storage, storage_rank), AT(data));
}
handle aclCreateScalar(void *value, int type) { return CREATED("%" PRId64 ", %d", *(int64_t *)value, type); }
handle aclCreateIntArray(const int64_t *values, uint64_t count) { return CREATED("[%s]", INTEGERS(values, count)); }
int aclDestroyTensor(handle tensor) { return LISTED(N, AT(tensor)); }
int aclDestroyScalar(handle scalar) { return LISTED(N, AT(scalar)); }
int aclDestroyIntArray(handle array) { return LISTED(N, AT(array)); }
int aclDestroyAclOpExecutor(handle executor) { return LISTED(N, AT(executor)); }

static int prepared(int answer, uint64_t *size, handle *executor) {
    if (answer == 0) {
        GIVE(size, 0x100000007);
        GIVE(executor, (handle)++objects);
    }
    return answer;
}

#define SPREAD(...) __VA_ARGS__
#define OPERATOR(name, parameters, ...) \
    int aclnn##name##GetWorkspaceSize(SPREAD parameters, uint64_t *size, handle *executor) { \
        return prepared(LISTED(__VA_ARGS__), size, executor); \
    } \
    int aclnn##name(void *workspace, uint64_t size, handle executor, handle stream) { \
        return LISTED(P ", %#" PRIx64 ", " N ", " P, AT(workspace), size, AT(executor), AT(stream)); \
    }
#define TAKES_2(name) OPERATOR(name, (handle a, handle b), N ", " N, AT(a), AT(b))
#define TAKES_3(name) OPERATOR(name, (handle a, handle b, handle c), N ", " N ", " N, AT(a), AT(b), AT(c))
#define TAKES_4(name) \
    OPERATOR(name, (handle a, handle b, handle c, handle d), N ", " N ", " N ", " N, AT(a), AT(b), AT(c), AT(d))

TAKES_2(Relu) TAKES_2(Gelu) TAKES_2(Silu) TAKES_2(Sigmoid) TAKES_2(Tanh)
TAKES_3(Mul) TAKES_3(Div) TAKES_3(InplaceAdd)
TAKES_4(Add) TAKES_4(Sub)
OPERATOR(Cast, (handle x, int type, handle out), N ", %d, " N, AT(x), type, AT(out))
OPERATOR(Softmax, (handle x, int64_t dim, handle out), N ", %" PRId64 ", " N, AT(x), dim, AT(out))
OPERATOR(Matmul, (handle a, handle b, handle out, int8_t math), N ", " N ", " N ", %d", AT(a), AT(b), AT(out), math)
OPERATOR(LayerNorm, (handle x, handle shape, handle weight, handle bias, double epsilon, handle out, handle mean, handle rstd),
         N ", " N ", " N ", " N ", %g, " N ", " N ", " N, AT(x), AT(shape), AT(weight), AT(bias), epsilon, AT(out), AT(mean),
         AT(rstd))
OPERATOR(RmsNorm, (handle x, handle gamma, double epsilon, handle out, handle rstd), N ", " N ", %g, " N ", " N, AT(x),
         AT(gamma), epsilon, AT(out), AT(rstd))
