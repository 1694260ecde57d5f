//! The older interface to single operators: `acl_op.h`, `acl_op_compiler.h` and `acl_cblas.h`.

#[rustfmt::skip]
macro_rules! op { ($next:ident $($rest:tt)*) => { $next! { $($rest)* {
    OpCompiler aclCreateGraphDumpOpt() -> Creates(Other) "aclGraphDumpOption *";
    OpCompiler aclDestroyGraphDumpOpt(Releases(Other) graphDumpOpt "const aclGraphDumpOption *");
    OpCompiler aclGenGraphAndDumpForOp(Text opType "const char *", Length numInputs "int", Data inputDesc "const aclTensorDesc *const *", InputBuffers inputs[numInputs] "const aclDataBuffer *const *", Length numOutputs "int", Data outputDesc "const aclTensorDesc *const *", OutputBuffers outputs[numOutputs] "aclDataBuffer *const *", Uses(Other) attr "const aclopAttr *", Int engineType "aclopEngineType", Text graphDumpPath "const char *", Uses(Other) graphDumpOpt "const aclGraphDumpOption *");
    OpCompiler aclGetCompileopt(Int opt "aclCompileOpt", Fills value "char *", Int length "size_t"): Harmless;
    OpCompiler aclGetCompileoptSize(Int opt "aclCompileOpt") -> Int "size_t": Harmless;
    OpCompiler aclSetCompileopt(Int opt "aclCompileOpt", Text value "const char *"): Harmless;
    Blas aclblasCreateHandleForGemmEx(Int transA "aclTransType", Int transB "aclTransType", Int transC "aclTransType", Int m "int", Int n "int", Int k "int", Int dataTypeA "aclDataType", Int dataTypeB "aclDataType", Int dataTypeC "aclDataType", Int type "aclComputeType", Gives(Other) handle "aclopHandle **");
    Blas aclblasCreateHandleForGemvEx(Int transA "aclTransType", Int m "int", Int n "int", Int dataTypeA "aclDataType", Int dataTypeX "aclDataType", Int dataTypeY "aclDataType", Int type "aclComputeType", Gives(Other) handle "aclopHandle **");
    Blas aclblasCreateHandleForHgemm(Int transA "aclTransType", Int transB "aclTransType", Int transC "aclTransType", Int m "int", Int n "int", Int k "int", Int type "aclComputeType", Gives(Other) handle "aclopHandle **");
    Blas aclblasCreateHandleForHgemv(Int transA "aclTransType", Int m "int", Int n "int", Int type "aclComputeType", Gives(Other) handle "aclopHandle **");
    Blas aclblasCreateHandleForS8gemm(Int transA "aclTransType", Int transB "aclTransType", Int transC "aclTransType", Int m "int", Int n "int", Int k "int", Int type "aclComputeType", Gives(Other) handle "aclopHandle **");
    Blas aclblasCreateHandleForS8gemv(Int transA "aclTransType", Int m "int", Int n "int", Int type "aclComputeType", Gives(Other) handle "aclopHandle **");
    Blas aclblasGemmEx(Int transA "aclTransType", Int transB "aclTransType", Int transC "aclTransType", Int m "int", Int n "int", Int k "int", Reads(Memory) alpha "const void *", Reads(Memory) matrixA "const void *", Int lda "int", Int dataTypeA "aclDataType", Reads(Memory) matrixB "const void *", Int ldb "int", Int dataTypeB "aclDataType", Reads(Memory) beta "const void *", Writes(Memory) matrixC "void *", Int ldc "int", Int dataTypeC "aclDataType", Int type "aclComputeType", Uses(Stream) stream "aclrtStream"): Executes;
    Blas aclblasGemvEx(Int transA "aclTransType", Int m "int", Int n "int", Reads(Memory) alpha "const void *", Reads(Memory) a "const void *", Int lda "int", Int dataTypeA "aclDataType", Reads(Memory) x "const void *", Int incx "int", Int dataTypeX "aclDataType", Reads(Memory) beta "const void *", Writes(Memory) y "void *", Int incy "int", Int dataTypeY "aclDataType", Int type "aclComputeType", Uses(Stream) stream "aclrtStream"): Executes;
    Blas aclblasHgemm(Int transA "aclTransType", Int transB "aclTransType", Int transC "aclTransType", Int m "int", Int n "int", Int k "int", Reads(Memory) alpha "const aclFloat16 *", Reads(Memory) matrixA "const aclFloat16 *", Int lda "int", Reads(Memory) matrixB "const aclFloat16 *", Int ldb "int", Reads(Memory) beta "const aclFloat16 *", Writes(Memory) matrixC "aclFloat16 *", Int ldc "int", Int type "aclComputeType", Uses(Stream) stream "aclrtStream"): Executes;
    Blas aclblasHgemv(Int transA "aclTransType", Int m "int", Int n "int", Reads(Memory) alpha "const aclFloat16 *", Reads(Memory) a "const aclFloat16 *", Int lda "int", Reads(Memory) x "const aclFloat16 *", Int incx "int", Reads(Memory) beta "const aclFloat16 *", Writes(Memory) y "aclFloat16 *", Int incy "int", Int type "aclComputeType", Uses(Stream) stream "aclrtStream"): Executes;
    Blas aclblasS8gemm(Int transA "aclTransType", Int transB "aclTransType", Int transC "aclTransType", Int m "int", Int n "int", Int k "int", Reads(Memory) alpha "const int32_t *", Reads(Memory) matrixA "const int8_t *", Int lda "int", Reads(Memory) matrixB "const int8_t *", Int ldb "int", Reads(Memory) beta "const int32_t *", Writes(Memory) matrixC "int32_t *", Int ldc "int", Int type "aclComputeType", Uses(Stream) stream "aclrtStream"): Executes;
    Blas aclblasS8gemv(Int transA "aclTransType", Int m "int", Int n "int", Reads(Memory) alpha "const int32_t *", Reads(Memory) a "const int8_t *", Int lda "int", Reads(Memory) x "const int8_t *", Int incx "int", Reads(Memory) beta "const int32_t *", Writes(Memory) y "int32_t *", Int incy "int", Int type "aclComputeType", Uses(Stream) stream "aclrtStream"): Executes;
    Op aclopCast(Uses(TensorDesc) srcDesc "const aclTensorDesc *", Reads(DataBuffer) srcBuffer "const aclDataBuffer *", Uses(TensorDesc) dstDesc "const aclTensorDesc *", Writes(DataBuffer) dstBuffer "aclDataBuffer *", Int truncate "uint8_t", Uses(Stream) stream "aclrtStream"): Executes;
    OpCompiler aclopCompile(Text opType "const char *", Length numInputs "int", Data inputDesc "const aclTensorDesc *const *", Length numOutputs "int", Data outputDesc "const aclTensorDesc *const *", Uses(Other) attr "const aclopAttr *", Int engineType "aclopEngineType", Int compileFlag "aclopCompileType", Text opPath "const char *");
    OpCompiler aclopCompileAndExecute(Text opType "const char *", Length numInputs "int", Data inputDesc "const aclTensorDesc *const *", InputBuffers inputs[numInputs] "const aclDataBuffer *const *", Length numOutputs "int", Data outputDesc "const aclTensorDesc *const *", OutputBuffers outputs[numOutputs] "aclDataBuffer *const *", Uses(Other) attr "const aclopAttr *", Int engineType "aclopEngineType", Int compileFlag "aclopCompileType", Text opPath "const char *", Uses(Stream) stream "aclrtStream"): Executes;
    OpCompiler aclopCompileAndExecuteV2(Text opType "const char *", Length numInputs "int", Data inputDesc "aclTensorDesc **", InputBuffers inputs[numInputs] "aclDataBuffer **", Length numOutputs "int", Data outputDesc "aclTensorDesc **", OutputBuffers outputs[numOutputs] "aclDataBuffer **", Uses(Other) attr "aclopAttr *", Int engineType "aclopEngineType", Int compileFlag "aclopCompileType", Text opPath "const char *", Uses(Stream) stream "aclrtStream"): Executes;
    Op aclopCreateAttr() -> Creates(Other) "aclopAttr *";
    Op aclopCreateHandle(Text opType "const char *", Length numInputs "int", Data inputDesc "const aclTensorDesc *const *", Length numOutputs "int", Data outputDesc "const aclTensorDesc *const *", Uses(Other) opAttr "const aclopAttr *", Gives(Other) handle "aclopHandle **");
    Op aclopCreateHandleForCast(Uses(TensorDesc) srcDesc "aclTensorDesc *", Uses(TensorDesc) dstDesc "aclTensorDesc *", Int truncate "uint8_t", Gives(Other) handle "aclopHandle **");
    Op aclopCreateKernel(Text opType "const char *", Text kernelId "const char *", Text kernelName "const char *", Data binData "void *", Int binSize "int", Int enginetype "aclopEngineType", Callback deallocator "aclDataDeallocator");
    Op aclopDestroyAttr(Releases(Other) attr "const aclopAttr *") -> Nothing "void";
    Op aclopDestroyHandle(Releases(Other) handle "aclopHandle *") -> Nothing "void";
    Op aclopExecWithHandle(Uses(Other) handle "aclopHandle *", Length numInputs "int", InputBuffers inputs[numInputs] "const aclDataBuffer *const *", Length numOutputs "int", OutputBuffers outputs[numOutputs] "aclDataBuffer *const *", Uses(Stream) stream "aclrtStream"): Executes;
    Op aclopExecute(Text opType "const char *", Length numInputs "int", Data inputDesc "const aclTensorDesc *const *", InputBuffers inputs[numInputs] "const aclDataBuffer *const *", Length numOutputs "int", Data outputDesc "const aclTensorDesc *const *", OutputBuffers outputs[numOutputs] "aclDataBuffer *const *", Uses(Other) attr "const aclopAttr *", Uses(Stream) stream "aclrtStream"): Executes;
    Op aclopExecuteV2(Text opType "const char *", Length numInputs "int", Data inputDesc "aclTensorDesc **", InputBuffers inputs[numInputs] "aclDataBuffer **", Length numOutputs "int", Data outputDesc "aclTensorDesc **", OutputBuffers outputs[numOutputs] "aclDataBuffer **", Uses(Other) attr "aclopAttr *", Uses(Stream) stream "aclrtStream"): Executes;
    Op aclopInferShape(Text opType "const char *", Length numInputs "int", Data inputDesc "aclTensorDesc **", InputBuffers inputs[numInputs] "aclDataBuffer **", Length numOutputs "int", Data outputDesc "aclTensorDesc **", Uses(Other) attr "aclopAttr *");
    Op aclopLoad(Reads(Memory) model "const void *", Int modelSize "size_t");
    Op aclopRegisterCompileFunc(Text opType "const char *", Callback func "aclopCompileFunc");
    Op aclopSetAttrBool(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Int attrValue "uint8_t");
    Op aclopSetAttrDataType(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Int attrValue "aclDataType");
    Op aclopSetAttrFloat(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Float attrValue "float");
    Op aclopSetAttrInt(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Int attrValue "int64_t");
    Op aclopSetAttrListBool(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Length numValues "int", Data values "const uint8_t *");
    Op aclopSetAttrListDataType(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Length numValues "int", Data values "const aclDataType *");
    Op aclopSetAttrListFloat(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Length numValues "int", Data values "const float *");
    Op aclopSetAttrListInt(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Length numValues "int", Data values "const int64_t *");
    Op aclopSetAttrListListInt(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Length numLists "int", Data numValues "const int *", Data values "const int64_t *const *");
    Op aclopSetAttrListString(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Length numValues "int", Data values "const char **");
    Op aclopSetAttrString(Uses(Other) attr "aclopAttr *", Text attrName "const char *", Text attrValue "const char *");
    OpCompiler aclopSetCompileFlag(Int flag "aclOpCompileFlag");
    Op aclopSetKernelArgs(Uses(Other) kernelDesc "aclopKernelDesc *", Text kernelId "const char *", Int blockDim "uint32_t", Data args "const void *", Int argSize "uint32_t");
    Op aclopSetKernelWorkspaceSizes(Uses(Other) kernelDesc "aclopKernelDesc *", Int numWorkspaces "int", Data workspaceSizes "size_t *");
    Op aclopSetMaxOpQueueNum(Int maxOpNum "uint64_t");
    Op aclopSetModelDir(Text modelDir "const char *");
    Op aclopUnregisterCompileFunc(Text opType "const char *");
    Op aclopUpdateParams(Text opType "const char *", Length numInputs "int", Data inputDesc "const aclTensorDesc *const *", Length numOutputs "int", Data outputDesc "const aclTensorDesc *const *", Uses(Other) attr "const aclopAttr *");
}}}}
pub(super) use op;
