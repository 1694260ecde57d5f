//! The objects that `aclnn` operators take, their launches, and the functions that work on the host.
//!
//! `aclnnLaunch` is ours. It stands for the second phase of every operator, as they all take the same.

#[rustfmt::skip]
macro_rules! nn { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    Meta AclSetDynamicInputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int irIndex "size_t", Int relativeIndex "size_t", Uses(TensorList) tensors! "aclTensorList *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta AclSetDynamicOutputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int irIndex "size_t", Int relativeIndex "size_t", Uses(TensorList) tensors! "aclTensorList *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta AclSetDynamicTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int irIndex "size_t", Int relativeIndex "size_t", Uses(TensorList) tensors! "aclTensorList *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta AclSetInputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int index "size_t", Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta AclSetOutputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int index "size_t", Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta AclSetTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int index "size_t", Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta aclCreateBoolArray(Data value "const bool *", Length size "uint64_t") -> Creates(BoolArray) "aclBoolArray *";
    Meta aclCreateFloatArray(Data value "const float *", Length size "uint64_t") -> Creates(FloatArray) "aclFloatArray *";
    Meta aclCreateIntArray(Data value "const int64_t *", Length size "uint64_t") -> Creates(IntArray) "aclIntArray *";
    Meta aclCreateScalar(Data value! "void *", Int dataType "aclDataType") -> Creates(Scalar) "aclScalar *";
    Meta aclCreateScalarList(Members(Scalar) value[size] "const aclScalar *const *", Length size "uint64_t") -> Creates(ScalarList) "aclScalarList *";
    Meta aclCreateTensor(Integers viewDims[viewDimsNum] "const int64_t *", Length viewDimsNum "uint64_t", Int dataType "aclDataType", Strides stride[viewDimsNum] "const int64_t *", Int offset "int64_t", Int format "aclFormat", Data storageDims "const int64_t *", Length storageDimsNum "uint64_t", Uses(Memory) tensorData "void *") -> Creates(Tensor) "aclTensor *";
    Meta aclCreateTensorList(Members(Tensor) value[size] "const aclTensor *const *", Length size "uint64_t") -> Creates(TensorList) "aclTensorList *";
    Meta aclDestroyAclOpExecutor(Releases(Executor) executor! "aclOpExecutor *") -> Code "aclnnStatus";
    Meta aclDestroyBoolArray(Releases(BoolArray) array "const aclBoolArray *") -> Code "aclnnStatus";
    Meta aclDestroyFloatArray(Releases(FloatArray) array "const aclFloatArray *") -> Code "aclnnStatus";
    Meta aclDestroyIntArray(Releases(IntArray) array "const aclIntArray *") -> Code "aclnnStatus";
    Meta aclDestroyScalar(Releases(Scalar) scalar "const aclScalar *") -> Code "aclnnStatus";
    Meta aclDestroyScalarList(Releases(ScalarList) list "const aclScalarList *") -> Code "aclnnStatus";
    Meta aclDestroyTensor(Releases(Tensor) tensor "const aclTensor *") -> Code "aclnnStatus";
    Meta aclDestroyTensorList(Releases(TensorList) list "const aclTensorList *") -> Code "aclnnStatus";
    Meta aclGetBoolArraySize(Uses(BoolArray) array! "const aclBoolArray *", Out size! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetDataType(Uses(Tensor) tensor! "const aclTensor *", Out dataType! "aclDataType *") -> Code "aclnnStatus": Inspects;
    Meta aclGetFloatArraySize(Uses(FloatArray) array! "const aclFloatArray *", Out size! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetFormat(Uses(Tensor) tensor! "const aclTensor *", Out format! "aclFormat *") -> Code "aclnnStatus": Inspects;
    Meta aclGetIntArraySize(Uses(IntArray) array! "const aclIntArray *", Out size! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetRawTensorAddr(Uses(Tensor) tensor! "const aclTensor *", Fills addr! "void **") -> Code "aclnnStatus": Inspects;
    Meta aclGetScalarListSize(Uses(ScalarList) list! "const aclScalarList *", Out size! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetStorageShape(Uses(Tensor) tensor! "const aclTensor *", Fills storageDims! "int64_t **", Out storageDimsNum! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetTensorListSize(Uses(TensorList) list! "const aclTensorList *", Out size! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetViewOffset(Uses(Tensor) tensor! "const aclTensor *", Out offset! "int64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetViewShape(Uses(Tensor) tensor! "const aclTensor *", Fills viewDims! "int64_t **", Out viewDimsNum! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclGetViewStrides(Uses(Tensor) tensor! "const aclTensor *", Fills strides! "int64_t **", Out stridesNum! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Meta aclInitTensor(Uses(Tensor) tensor! "aclTensor *", Integers viewDims[viewDimsNum] "const int64_t *", Length viewDimsNum "uint64_t", Int dataType "aclDataType", Strides stride[viewDimsNum] "const int64_t *", Int offset "int64_t", Int format "aclFormat", Data storageDims "const int64_t *", Length storageDimsNum "uint64_t", Uses(Memory) tensorData "void *") -> Code "aclnnStatus": Changes;
    Meta aclSetAclOpExecutorRepeatable(Uses(Executor) executor! "aclOpExecutor *") -> Code "aclnnStatus";
    Meta aclSetDynamicInputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int irIndex "size_t", Int relativeIndex "size_t", Uses(TensorList) tensors! "aclTensorList *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta aclSetDynamicOutputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int irIndex "size_t", Int relativeIndex "size_t", Uses(TensorList) tensors! "aclTensorList *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta aclSetDynamicTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int irIndex "size_t", Int relativeIndex "size_t", Uses(TensorList) tensors! "aclTensorList *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta aclSetInputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int index "size_t", Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta aclSetOutputTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int index "size_t", Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Meta aclSetRawTensorAddr(Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Changes;
    Meta aclSetTensorAddr(Uses(Executor) executor! "aclOpExecutor *", Int index "size_t", Uses(Tensor) tensor! "aclTensor *", Uses(Memory) addr "void *") -> Code "aclnnStatus": Repoints;
    Beside("trans_convolution_weight") aclnnCalculateConvolutionWeightSize(Uses(IntArray) tensorShape! "const aclIntArray *", Int transposed "bool", Int groups "int64_t", Int dataType "aclDataType", Out weightTensorSize! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Beside("trans_matmul_weight") aclnnCalculateMatmulWeightSize(Uses(IntArray) tensorShape! "const aclIntArray *", Out weightTensorSize! "uint64_t *") -> Code "aclnnStatus": Inspects;
    Beside("trans_matmul_weight") aclnnCalculateMatmulWeightSizeV2(Uses(IntArray) tensorShape! "const aclIntArray *", Int dataType "aclDataType", Out weightTensorSize! "uint64_t *") -> Code "aclnnStatus": Inspects;
    NnBase aclnnFinalize() -> Code "aclnnStatus": Harmless;
    Unlisted aclnnGaussianBlur(Writes(DeviceMemory) workspace "void *", Int workspaceSize "uint64_t", Uses(Executor) executor "aclOpExecutor *", Uses(Tensor) src "const aclTensor *", Uses(IntArray) ksize "const aclIntArray *", Float sigmaX "double", Float sigmaY "double", Int borderType "int64_t", Uses(Tensor) dst "aclTensor *", Uses(Stream) stream "aclrtStream") -> Code "aclnnStatus": LaunchesOperator;
    Beside("set_pytorch_random") aclnnGetPytorchRandom() -> Int "int32_t": Harmless;
    NnBase aclnnInit(Text configPath "const char *") -> Code "aclnnStatus": Harmless;
    Unlisted aclnnLaunch(Writes(DeviceMemory) workspace "void *", Int workspaceSize "uint64_t", Uses(Executor) executor "aclOpExecutor *", Uses(Stream) stream "aclrtStream") -> Code "aclnnStatus": LaunchesOperator;
    Beside("npu_format_cast") aclnnNpuFormatCastCalculateSizeAndFormat(Uses(Tensor) srcTensor "const aclTensor *", Int dstFormat "int", Int additionalDtype "int", Fills dstShape "int64_t **", Out dstShapeSize "uint64_t *", Out actualFormat "int *") -> Code "aclnnStatus": Inspects;
    Unlisted aclnnReselectStaticKernel() -> Code "aclnnStatus": Harmless;
    Unlisted aclnnReselectStaticKernelWithPath(Text staticKernelPath "const char *") -> Code "aclnnStatus": Harmless;
    Beside("set_pytorch_random") aclnnSetPytorchRandom(Int pytorchRandom "int32_t") -> Code "aclnnStatus": Harmless;
    Beside("trans_quant_param") aclnnTransQuantParam(Data scaleArray "const float *", Length scaleSize "uint64_t", Data offsetArray "const float *", Length offsetSize "uint64_t", Fills quantParam "uint64_t **", Out quantParamSize "uint64_t *") -> Code "aclnnStatus": Harmless;
    Beside("sparse4to2quant_matmul_weight_nz") aclnnTransSparse4to2Para(Data weight "const int8_t *", Uses(IntArray) shape "aclIntArray *", Fills sparseWeight "int8_t **", Fills sparseWeightDims "int64_t **", Out sparseWeightDimsNum "uint64_t *", Fills index "uint8_t **", Fills indexDims "int64_t **", Out indexDimsNum "uint64_t *") -> Code "aclnnStatus": Harmless;
}}}}
pub(super) use nn;
