//! The `aclnn` functions that are no usual launch.

use crate::sources::{check_main, rules};

#[test]
fn a_function_that_works_on_the_host_is_no_launch() {
    for call in [
        "aclnnTransQuantParam(scales, 4, offsets, 4, &packed, &count)",
        "aclnnTransSparse4to2Para(weight, shape, &sparse, &dims, &rank, &a, &b, &c)",
        "aclnnCalculateMatmulWeightSize(shape, &count)",
        "aclnnNpuFormatCastCalculateSizeAndFormat(tensor, 29, 1, &dims, &rank, &format)",
        "aclnnSetPytorchRandom(1)",
        "aclnnReselectStaticKernel()",
        "aclnnOfALaterRelease(scales, 4, offsets, 4, &packed)",
    ] {
        // The second free shows that the call succeeded, and set its outputs.
        let body = format!(
            "float scales[4], offsets[4]; uint64_t *packed = nullptr, count = 0;
             if ({call} != 0) return 1;
             aclrtFree(buffer); aclrtFree(buffer);"
        );
        assert_eq!(rules(&check_main("", &body)), ["free-invalid"], "{call}");
    }
}

#[test]
fn a_longer_launch_has_its_stream_last() {
    let blur = "aclnnGaussianBlur(buffer, 64, executor, src, ksize, 1.5, 1.5, 0, dst, stream);";
    for (wait, wanted) in [("", &["free-in-flight"][..]), ("aclrtSynchronizeStream(stream);", &[])]
    {
        assert_eq!(rules(&check_main("", &format!("{blur} {wait} aclrtFree(buffer);"))), wanted);
    }
}
