//! The part of the two operator interfaces that `aclguard run` exports, sorted by name. The rules know
//! only the launches that these lead to.

/// A function, as its header declares it.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub header: &'static str,
    pub name: &'static str,
    /// Each one's name and C type.
    pub parameters: &'static [(&'static str, &'static str)],
    pub returns: &'static str,
}

const ADD: &str = "aclnnop/aclnn_add.h";
const BASE: &str = "aclnn/aclnn_base.h";
const META: &str = "aclnn/acl_meta.h";
const MUL: &str = "aclnnop/aclnn_mul.h";
const OP: &str = "acl/acl_op.h";

macro_rules! declarations {
    ($($header:ident $name:ident($($parameter:ident $c_type:literal),*) -> $returns:literal;)*) => {
        pub const OPERATORS: &[Declaration] = &[$(Declaration {
            header: $header,
            name: stringify!($name),
            parameters: &[$((stringify!($parameter), $c_type)),*],
            returns: $returns,
        },)*];
    };
}

declarations! {
    META aclCreateBoolArray(values "const bool *", count "uint64_t") -> "aclBoolArray *";
    META aclCreateFloatArray(values "const float *", count "uint64_t") -> "aclFloatArray *";
    META aclCreateIntArray(values "const int64_t *", count "uint64_t") -> "aclIntArray *";
    META aclCreateScalar(value "void *", dataType "aclDataType") -> "aclScalar *";
    META aclCreateScalarList(scalars "const aclScalar *const *", count "uint64_t") -> "aclScalarList *";
    META aclCreateTensor(dims "const int64_t *", rank "uint64_t", dataType "aclDataType", strides "const int64_t *", offset "int64_t", format "aclFormat", storageDims "const int64_t *", storageRank "uint64_t", data "void *") -> "aclTensor *";
    META aclCreateTensorList(tensors "const aclTensor *const *", count "uint64_t") -> "aclTensorList *";
    META aclDestroyAclOpExecutor(executor "aclOpExecutor *") -> "aclnnStatus";
    META aclDestroyBoolArray(array "const aclBoolArray *") -> "aclnnStatus";
    META aclDestroyFloatArray(array "const aclFloatArray *") -> "aclnnStatus";
    META aclDestroyIntArray(array "const aclIntArray *") -> "aclnnStatus";
    META aclDestroyScalar(scalar "const aclScalar *") -> "aclnnStatus";
    META aclDestroyScalarList(list "const aclScalarList *") -> "aclnnStatus";
    META aclDestroyTensor(tensor "const aclTensor *") -> "aclnnStatus";
    META aclDestroyTensorList(list "const aclTensorList *") -> "aclnnStatus";
    META aclSetAclOpExecutorRepeatable(executor "aclOpExecutor *") -> "aclnnStatus";
    ADD aclnnAdd(workspace "void *", workspaceSize "uint64_t", executor "aclOpExecutor *", stream "aclrtStream") -> "aclnnStatus";
    ADD aclnnAddGetWorkspaceSize(left "const aclTensor *", right "const aclTensor *", alpha "const aclScalar *", out "aclTensor *", workspaceSize "uint64_t *", executor "aclOpExecutor **") -> "aclnnStatus";
    BASE aclnnFinalize() -> "aclnnStatus";
    BASE aclnnInit(configPath "const char *") -> "aclnnStatus";
    MUL aclnnMul(workspace "void *", workspaceSize "uint64_t", executor "aclOpExecutor *", stream "aclrtStream") -> "aclnnStatus";
    MUL aclnnMulGetWorkspaceSize(left "const aclTensor *", right "const aclTensor *", out "aclTensor *", workspaceSize "uint64_t *", executor "aclOpExecutor **") -> "aclnnStatus";
    OP aclopCreateAttr() -> "aclopAttr *";
    OP aclopDestroyAttr(attributes "const aclopAttr *") -> "void";
    OP aclopExecute(opType "const char *", inputCount "int", inputDescs "const aclTensorDesc *const *", inputs "const aclDataBuffer *const *", outputCount "int", outputDescs "const aclTensorDesc *const *", outputs "aclDataBuffer *const *", attributes "const aclopAttr *", stream "aclrtStream") -> "aclError";
    OP aclopExecuteV2(opType "const char *", inputCount "int", inputDescs "aclTensorDesc **", inputs "aclDataBuffer **", outputCount "int", outputDescs "aclTensorDesc **", outputs "aclDataBuffer **", attributes "aclopAttr *", stream "aclrtStream") -> "aclError";
    OP aclopSetAttrBool(attributes "aclopAttr *", name "const char *", value "uint8_t") -> "aclError";
    OP aclopSetAttrDataType(attributes "aclopAttr *", name "const char *", value "aclDataType") -> "aclError";
    OP aclopSetAttrFloat(attributes "aclopAttr *", name "const char *", value "float") -> "aclError";
    OP aclopSetAttrInt(attributes "aclopAttr *", name "const char *", value "int64_t") -> "aclError";
    OP aclopSetAttrListFloat(attributes "aclopAttr *", name "const char *", count "int", values "const float *") -> "aclError";
    OP aclopSetAttrListInt(attributes "aclopAttr *", name "const char *", count "int", values "const int64_t *") -> "aclError";
    OP aclopSetAttrString(attributes "aclopAttr *", name "const char *", value "const char *") -> "aclError";
    OP aclopSetModelDir(folder "const char *") -> "aclError";
}
