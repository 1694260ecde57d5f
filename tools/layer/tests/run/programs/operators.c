// Scenes with operators and the functions beside them. The first argument names one.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <acl/acl.h>
#include <aclnnop/aclnn_add.h>
#include <aclnnop/aclnn_batch_norm.h>
#include <aclnnop/aclnn_mul.h>
#include <aclnnop/aclnn_npu_format_cast.h>
#include <aclnnop/aclnn_set_pytorch_random.h>
#include <aclnnop/aclnn_sparse4to2quant_matmul_weight_nz.h>
#include <aclnnop/aclnn_trans_convolution_weight.h>
#include <aclnnop/aclnn_trans_matmul_weight.h>
#include <aclnnop/aclnn_trans_quant_param.h>

#define OK(call) \
    if ((call) != 0) exit((printf("line %d failed\n", __LINE__), 3))

static aclrtStream first, second;
static char *memory;
static aclTensor *tensors[32];
static int tensor_count;
static uint64_t size;
static aclOpExecutor *executor;

// Each stream has a workspace of its own.
#define WORKSPACE(stream) (memory + ((stream) == first ? 32768 : 49152)), size, executor, stream

static aclTensor *matrix(aclDataType type, int64_t rows, int64_t columns, int64_t pitch, int at) {
    const int64_t dims[] = {rows, columns}, strides[] = {pitch, 1};
    return tensors[tensor_count++] = aclCreateTensor(dims, 2, type, strides, 0, ACL_FORMAT_ND, dims, 2, memory + at);
}

static aclTensor *single(aclDataType type, int at) {
    return matrix(type, 1, 1, 1, at);
}

static void upload(int at, const void *bytes, size_t count) {
    OK(aclrtMemcpy(memory + at, count, bytes, count, ACL_MEMCPY_HOST_TO_DEVICE));
}

static void download(void *bytes, int at, size_t count) {
    OK(aclrtSynchronizeDevice());
    OK(aclrtMemcpy(bytes, count, memory + at, count, ACL_MEMCPY_DEVICE_TO_HOST));
}

// The output has 128 rows of 16 bytes, each followed by a gap of 16.
static void gaps(int filled) {
    aclTensor *input = matrix(ACL_FLOAT, 128, 4, 4, 8192);
    OK(aclrtMemsetAsync(memory + filled, 16, 0, 16, second));
    OK(aclnnMulGetWorkspaceSize(input, input, matrix(ACL_FLOAT, 128, 4, 8, 0), &size, &executor));
    OK(aclnnMul(WORKSPACE(first)));  // writes the rows
}

// No double holds this integer.
static void exact(aclDataType factor) {
    int64_t values[] = {(INT64_C(1) << 53) + 1, 0}, sum;
    float real = 1;
    int64_t whole = 1;
    aclScalar *alpha = aclCreateScalar(factor == ACL_FLOAT ? (void *)&real : &whole, factor);
    upload(0, values, sizeof values);
    OK(aclnnAddGetWorkspaceSize(single(ACL_INT64, 0), single(ACL_INT64, 8), alpha, single(ACL_INT64, 16), &size,
                                &executor));
    OK(aclnnAdd(WORKSPACE(first)));
    download(&sum, 16, sizeof sum);
    printf("%" PRId64 "\n", sum);
    aclDestroyScalar(alpha);
}

// A batch of two values in one channel. The four statistics follow them.
static void batch_norm(bool training, aclrtStream stream, int output) {
    OK(aclnnBatchNormGetWorkspaceSize(matrix(ACL_FLOAT, 2, 1, 1, 0), NULL, NULL, single(ACL_FLOAT, 8),
                                      single(ACL_FLOAT, 12), training, 0.5, 0, matrix(ACL_FLOAT, 2, 1, 1, output),
                                      single(ACL_FLOAT, 16), single(ACL_FLOAT, 20), &size, &executor));
    OK(aclnnBatchNorm(WORKSPACE(stream)));  // normalizes
}

static void training(void) {
    float values[8] = {1, 5, 1, 2};
    upload(0, values, sizeof values);
    batch_norm(true, first, 24);
    download(values, 0, sizeof values);
    for (int index = 2; index < 8; index++) printf("%g ", values[index]);
}

// The workspace lies at `at`, and the product at 1024.
static void overlap(int at) {
    float value = 3;
    upload(0, &value, sizeof value);
    aclTensor *input = single(ACL_FLOAT, 0);
    OK(aclnnMulGetWorkspaceSize(input, input, single(ACL_FLOAT, 1024), &size, &executor));
    OK(aclnnMul(memory + at, size, executor, first));
    download(&value, 1024, sizeof value);
    printf("%g", value);
}

static void print_dims(const char *label, int64_t *dims, uint64_t rank) {
    printf("%s", label);
    for (uint64_t i = 0; i < rank; i++) printf(" %" PRId64, dims[i]);
    printf("\n");
    free(dims);
}

static void print_cast(const int64_t *dims, int rank, aclFormat from, aclFormat to) {
    aclTensor *tensor = aclCreateTensor(dims, rank, ACL_FLOAT16, NULL, 0, from, dims, rank, memory);
    int64_t *cast;
    int format, status = aclnnNpuFormatCastCalculateSizeAndFormat(tensor, to, -1, &cast, &size, &format);
    if (status == 0 && format == to) print_dims("cast", cast, size);
    else printf("cast %d\n", status);
    aclDestroyTensor(tensor);
}

int aclnnReselectStaticKernelWithPath(const char *);

static void layouts(void) {
    const int64_t dims[] = {17, 33, 3, 5};
    print_cast(dims, 2, ACL_FORMAT_ND, ACL_FORMAT_FRACTAL_NZ);
    print_cast(dims, 4, ACL_FORMAT_NHWC, ACL_FORMAT_NC1HWC0);
    print_cast(dims, 4, ACL_FORMAT_NCHW, ACL_FORMAT_FRACTAL_Z);
    print_cast(dims, 4, ACL_FORMAT_NC1HWC0, ACL_FORMAT_NCHW);
    print_cast(dims, 4, ACL_FORMAT_NHWC, ACL_FORMAT_FRACTAL_Z);

    int8_t weight[] = {0, 1, 0, 2, 0, 0, 0, 3, 4, 0, 0, 0, 0, 5, 0, 0, 0, 0}, *values;
    uint8_t *positions;
    int64_t *value_dims, *position_dims;
    uint64_t rank;
    aclIntArray *shape = aclCreateIntArray((int64_t[]){2, 9}, 2);
    OK(aclnnTransSparse4to2Para(weight, shape, &values, &value_dims, &size, &positions, &position_dims, &rank));
    print_dims("values", value_dims, size);
    print_dims("positions", position_dims, rank);
    for (int i = 0; i < 6; i++) printf("%d", values[i]);
    printf(" %d %x %x %x\n", values[34], positions[0], positions[1], positions[8]);
    free(values);
    free(positions);
    weight[0] = 6;
    printf("dense %d\n", aclnnTransSparse4to2Para(weight, shape, &values, &value_dims, &size, &positions, &position_dims, &rank));
    aclDestroyIntArray(shape);
    printf("paths %d %d\n", aclnnReselectStaticKernelWithPath("/"), aclnnReselectStaticKernelWithPath(""));
}

static void convolution_weights(void) {
    aclIntArray *plain = aclCreateIntArray((int64_t[]){17, 33, 3, 5}, 4), *depthwise = aclCreateIntArray((int64_t[]){32, 1, 3, 3}, 4);
    OK(aclnnCalculateConvolutionWeightSize(plain, false, 1, ACL_FLOAT16, &size));
    printf("%" PRIu64, size);
    OK(aclnnCalculateConvolutionWeightSize(depthwise, false, 32, ACL_FLOAT16, &size));
    printf(" %" PRIu64 "\n", size);
    aclDestroyIntArray(plain);
    aclDestroyIntArray(depthwise);
}

static void helpers(void) {
    const int64_t dims[] = {17, 33};
    aclIntArray *shape = aclCreateIntArray(dims, 2), *line = aclCreateIntArray(dims, 1);
    OK(aclnnCalculateMatmulWeightSize(shape, &size));
    printf("halves %" PRIu64 "\n", size);
    OK(aclnnCalculateMatmulWeightSizeV2(shape, ACL_INT8, &size));
    printf("bytes %" PRIu64 "\n", size);
    printf("line %d\n", aclnnCalculateMatmulWeightSizeV2(line, ACL_INT8, &size));
    printf("convolution %d\n", aclnnCalculateConvolutionWeightSize(shape, false, 1, ACL_FLOAT16, &size));
    aclDestroyIntArray(shape);
    aclDestroyIntArray(line);

    const float scales[] = {1, 2}, offsets[] = {-1, 300};
    uint64_t *words;
    OK(aclnnTransQuantParam(scales, 2, offsets, 2, &words, &size));
    printf("%" PRIu64 " words %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", size, words[0], words[1], words[15]);
    free(words);
    printf("no scale %d\n", aclnnTransQuantParam(NULL, 0, NULL, 0, &words, &size));

    OK(aclnnSetPytorchRandom(1));
    printf("random %d", aclnnSetPytorchRandom(2));
    printf(" %d\n", aclnnGetPytorchRandom());
}

int main(int count, char **arguments) {
    const char *scene = arguments[1];
    int number = count > 2 ? atoi(arguments[2]) : 0;
    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&first));
    OK(aclrtCreateStream(&second));
    OK(aclrtMalloc((void **)&memory, 65536, ACL_MEM_MALLOC_HUGE_FIRST));
    if (!strcmp(scene, "gaps")) gaps(number);
    if (!strcmp(scene, "exact")) exact(number ? ACL_FLOAT : ACL_INT64);
    if (!strcmp(scene, "training")) training();
    if (!strcmp(scene, "overlap")) overlap(number);
    if (!strcmp(scene, "helpers")) helpers();
    if (!strcmp(scene, "layouts")) layouts();
    if (!strcmp(scene, "convolution_weights")) convolution_weights();
    if (!strcmp(scene, "shared-statistics")) {
        batch_norm(number, first, 24);
        batch_norm(number, second, 32);
    }
    OK(aclrtSynchronizeDevice());
    while (tensor_count > 0) aclDestroyTensor(tensors[--tensor_count]);
    OK(aclrtFree(memory));
    OK(aclrtDestroyStream(first));
    OK(aclrtDestroyStream(second));
    OK(aclrtResetDevice(0));
    return aclFinalize();
}
