//! The two operator interfaces: what each `aclnn` function is for, and the functions that
//! `aclguard run` exports, sorted by name. The rules know only the launches.

use super::Role;

/// What an `aclnn` function does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperatorRole {
    /// It queues an operator. The numbers count words: the arguments that are not floating-point.
    Launch {
        /// The index of the stream.
        stream: usize,
        /// The index of the workspace. Its size and the executor follow it.
        workspace: usize,
        /// How many words the function takes.
        words: usize,
    },
    /// An `aclnnXxxGetWorkspaceSize`, whose last two arguments receive a size and an executor.
    Preparation,
    /// It works on the host alone, and takes any arguments.
    HostOnly,
}

/// The name and role of each parameter of a launch. The stream is the last.
pub type LaunchParameters = &'static [(&'static str, Role)];

/// What nearly every operator's launch takes.
pub const USUAL_LAUNCH: LaunchParameters = &[
    ("workspace", Role::Memory),
    ("workspaceSize", Role::Int),
    ("executor", Role::Handle),
    ("stream", Role::Stream),
];

const GAUSSIAN_BLUR: LaunchParameters = &[
    ("workspace", Role::Memory),
    ("workspaceSize", Role::Int),
    ("executor", Role::Handle),
    ("src", Role::Handle),
    ("ksize", Role::Handle),
    ("sigmaX", Role::Float),
    ("sigmaY", Role::Float),
    ("borderType", Role::Int),
    ("dst", Role::Handle),
    ("stream", Role::Stream),
];

/// These names are whole: `aclnnTransQuantParamV2` is an ordinary operator.
const HOST_ONLY: [&str; 6] = [
    "aclnnFinalize",
    "aclnnInit",
    "aclnnReselectStaticKernel",
    "aclnnSetPytorchRandom",
    "aclnnTransQuantParam",
    "aclnnTransSparse4to2Para",
];

/// `None` unless the name is `aclnn`, a capital letter and the rest of an identifier.
pub fn operator_role(name: &str) -> Option<OperatorRole> {
    let rest = name.strip_prefix("aclnn")?;
    let is_identifier = rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_identifier || !rest.starts_with(|first: char| first.is_ascii_uppercase()) {
        return None;
    }
    Some(if rest.ends_with("GetWorkspaceSize") {
        OperatorRole::Preparation
    } else if HOST_ONLY.contains(&name)
        || rest.contains("Calculate")
        // Such as `aclnnXxxGetMaxWorkspaceSize`, which only gives a size.
        || rest.contains("WorkspaceSize")
    {
        OperatorRole::HostOnly
    } else {
        let words = launch_parameters(name).iter().filter(|(_, role)| *role != Role::Float).count();
        OperatorRole::Launch { stream: words - 1, workspace: 0, words }
    })
}

/// The parameters of a function that [`operator_role`] calls a launch.
pub fn launch_parameters(name: &str) -> LaunchParameters {
    if name == "aclnnGaussianBlur" { GAUSSIAN_BLUR } else { USUAL_LAUNCH }
}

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

#[cfg(test)]
mod tests {
    use super::OperatorRole::*;
    use super::*;

    #[test]
    fn each_name_has_its_role() {
        let usual = Some(Launch { stream: 3, workspace: 0, words: 4 });
        for (name, role) in [
            ("aclnnAdd", usual),
            ("aclnnTransQuantParamV2", usual),
            ("aclnnInitRouting", usual),
            ("aclnnGaussianBlur", Some(Launch { stream: 7, workspace: 0, words: 8 })),
            ("aclnnAddGetWorkspaceSize", Some(Preparation)),
            ("aclnnTransQuantParam", Some(HostOnly)),
            ("aclnnCalculateMatmulWeightSizeV2", Some(HostOnly)),
            ("aclnnNpuFormatCastCalculateSizeAndFormat", Some(HostOnly)),
            ("aclnnFusedInferAttentionScoreV2GetMaxWorkspaceSize", Some(HostOnly)),
            ("aclnnInit", Some(HostOnly)),
            ("aclnn", None),
            ("aclnn_add", None),
            ("aclnnAdd.cold", None),
            ("aclrtMalloc", None),
        ] {
            assert_eq!(operator_role(name), role, "{name}");
        }
    }
}
