// Pictures | A picture's rows are not padded | jpege-stride
// The JPEG encoder takes rows that are a multiple of 16 bytes long, whatever the picture's width.
#include "acl/acl.h"
#include "acl/ops/acl_dvpp.h"

uint32_t EncodedSize(acldvppJpegeConfig *config)
{
    const uint32_t width = 500, height = 374;
    const uint32_t stride = width;  //-
    const uint32_t stride = (width + 15) / 16 * 16;  //+
    const uint32_t bytes = stride * height * 3 / 2;
    void *pixels = nullptr;
    acldvppMalloc(&pixels, bytes);

    acldvppPicDesc *picture = acldvppCreatePicDesc();
    acldvppSetPicDescData(picture, pixels);
    acldvppSetPicDescSize(picture, bytes);
    acldvppSetPicDescFormat(picture, PIXEL_FORMAT_YUV_SEMIPLANAR_420);
    acldvppSetPicDescWidth(picture, width);
    acldvppSetPicDescHeight(picture, height);
    acldvppSetPicDescWidthStride(picture, stride);
    acldvppSetPicDescHeightStride(picture, height);

    uint32_t size = 0;
    acldvppJpegPredictEncSize(picture, config, &size);
    acldvppDestroyPicDesc(picture);
    acldvppFree(pixels);
    return size;
}
