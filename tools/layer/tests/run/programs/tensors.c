// Scenes for tensor descriptions.
#include "acl.h"

enum { NCHW = 0, NHWC = 1, ND = 2, NC1HWC0 = 3 };

Handle aclCreateTensorDesc(int type, int rank, const int64_t *dims, int format);
void aclDestroyTensorDesc(Handle tensor);
int aclTransTensorDescFormat(Handle tensor, int format, Handle *converted);
int aclSetTensorShape(Handle tensor, int rank, const int64_t *dims);
int aclSetTensorOriginShape(Handle tensor, int rank, const int64_t *dims);
int aclSetTensorFormat(Handle tensor, int format);
int aclSetTensorOriginFormat(Handle tensor, int format);
int aclSetTensorShapeRange(Handle tensor, size_t count, int64_t ranges[][2]);
int aclSetTensorConst(Handle tensor, void *value, size_t length);
void aclSetTensorDescName(Handle tensor, const char *name);
const char *aclGetTensorDescName(Handle tensor);
int aclGetTensorDescFormat(Handle tensor);
size_t aclGetTensorDescNumDims(Handle tensor);
int64_t aclGetTensorDescDim(Handle tensor, size_t index);
int aclGetTensorDescDimRange(Handle tensor, size_t index, size_t room, int64_t *range);
Handle aclGetTensorDescByIndex(Handle tensor, size_t index);

static const int64_t PICTURES[] = {2, 20, 5, 7};

static void print(Handle tensor) {
    printf("%s(%d)", aclGetTensorDescName(tensor), aclGetTensorDescFormat(tensor));
    for (size_t axis = 0; axis < aclGetTensorDescNumDims(tensor); axis++) {
        printf(" %d", (int)aclGetTensorDescDim(tensor, axis));
    }
    printf("\n");
}

static void setters(void) {
    int64_t ranges[][2] = {{1, 8}, {3, 3}}, range[2];
    Handle tensor = aclCreateTensorDesc(FLOAT, 4, PICTURES, NCHW);
    aclSetTensorDescName(tensor, "x");
    OK(aclSetTensorShape(tensor, 1, PICTURES));
    OK(aclSetTensorFormat(tensor, NC1HWC0));
    print(tensor);
    OK(aclSetTensorOriginShape(tensor, 2, (int64_t[]){-1, 3}));
    OK(aclSetTensorOriginFormat(tensor, ND));
    print(aclGetTensorDescByIndex(tensor, 0));
    OK(aclSetTensorShapeRange(tensor, 2, ranges));
    OK(aclGetTensorDescDimRange(tensor, 0, 2, range));
    printf("%d to %d\n", (int)range[0], (int)range[1]);
    OK(aclSetTensorOriginShape(tensor, 1, (int64_t[]){-2}));
    EXPECT(aclGetTensorDescNumDims(tensor), -2);
    aclDestroyTensorDesc(tensor);
}

static void conversions(void) {
    Handle tensor = aclCreateTensorDesc(FLOAT16, 4, PICTURES, NCHW), converted;
    for (int format = NHWC; format <= NC1HWC0; format += 2) {
        OK(aclTransTensorDescFormat(tensor, format, &converted));
        print(converted);
        aclDestroyTensorDesc(converted);
    }
    EXPECT(aclTransTensorDescFormat(tensor, ND, &converted), 145020);
    aclDestroyTensorDesc(tensor);
}

static void mistakes(void) {
    int64_t range[2];
    Handle tensor = aclCreateTensorDesc(FLOAT, 4, PICTURES, NCHW), converted;
    EXPECT(aclGetTensorDescDimRange(tensor, 0, 2, range), 100000);  // no range
    EXPECT(aclSetTensorConst(tensor, range, 0), 100000);            // no bytes
    EXPECT(aclSetTensorShape(tensor, 0, NULL), 100000);             // no shape
    EXPECT(*aclGetTensorDescName(NULL), 0);                         // no description
    OK(aclSetTensorFormat(NULL, ND));
    OK(aclTransTensorDescFormat(tensor, NHWC, &converted));  // never destroyed
    aclDestroyTensorDesc(tensor);
    aclSetTensorFormat(tensor, ND);  // too late
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    open_device();
    SCENE(setters);
    SCENE(conversions);
    SCENE(mistakes);
    close_device();
}
