// Calls the library for channels, with another in CANN's place.
#include <acl/acl.h>
#include <acl/acl_tdt.h>
#include <acl/acl_tdt_queue.h>
#include <stdio.h>

int main(void) {
    int64_t dims[] = {4};
    if (aclInit(NULL)) return 1;
    acltdtDataset *dataset = acltdtCreateDataset();
    acltdtDestroyDataItem(acltdtCreateDataItem(ACL_TENSOR_DATA_TENSOR, dims, 1, ACL_UINT8, "abc", 4));
    printf("%zu\n", acltdtGetDataSizeFromItem(acltdtGetDataItem(dataset, 0)));
    printf("%d\n", acltdtEnqueueData(1, "data", 2, "user", 3, -1, 5));
    return acltdtDestroyDataset(dataset) || aclFinalize();
}
