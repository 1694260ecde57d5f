//! The headers, under the vendor's names. All constants and types stand in one of our own.

use std::collections::BTreeMap;

use aclguard_hal::table::{Function, Header, Operator, Parameter, Role, Signature};

use crate::types::{constants, declarator, hccl_types, types};

const COMMON: &str = "acl/aclguard_types.h";
/// HCCL's stand apart, since programs that bring their own copy of them include `acl.h` too.
const HCCL_TYPES: &str = "hccl/hccl_types.h";

/// Each header with those that it includes.
const HEADERS: &[(&str, &[&str])] = &[
    (COMMON, &[]),
    ("acl/acl.h", &["acl/acl_rt.h", "acl/acl_op.h", "acl/acl_mdl.h"]),
    ("acl/acl_base.h", &["acl/acl_base_rt.h", "acl/acl_base_mdl.h"]),
    ("acl/acl_base_mdl.h", &[COMMON]),
    ("acl/acl_base_rt.h", &[COMMON]),
    ("acl/acl_mdl.h", &["acl/acl_rt.h"]),
    ("acl/acl_op.h", &["acl/acl_rt.h"]),
    ("acl/acl_op_compiler.h", &["acl/acl_op.h"]),
    ("acl/acl_prof.h", &["acl/acl_base.h"]),
    ("acl/acl_rt.h", &["acl/acl_base.h"]),
    ("acl/error_codes/ge_error_codes.h", &[COMMON]),
    ("acl/error_codes/rt_error_codes.h", &[COMMON]),
    ("acl/ops/acl_cblas.h", &["acl/acl.h"]),
    ("acl/ops/acl_dvpp.h", &["acl/acl.h"]),
    ("aclnn/acl_meta.h", &["acl/acl_base.h"]),
    ("aclnn/aclnn_base.h", &["aclnn/acl_meta.h"]),
    ("aclnn/opdev/op_errno.h", &[COMMON]),
    ("aclnnop/aclnn_util.h", &[COMMON]),
    ("hccl/hccl.h", &[HCCL_TYPES, "acl/acl.h"]),
    ("hccl/hccl_comm.h", &["hccl/hccl.h"]),
    (HCCL_TYPES, &[]),
];

/// Headers of the C++ library, with the operators' headers that include them. Programs rely on that.
const STANDARD: &[(&str, &str)] = &[
    (
        "array",
        "adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d
         batch_norm_backward fast_batch_norm_backward group_norm_backward logsigmoid_backward
         logsoftmax_backward softmax_backward",
    ),
    (
        "string",
        "all_gather_matmul all_to_all_all_gather_batch_matmul allto_allv_grouped_mat_mul
         batch_matmul_reduce_scatter_all_to_all distribute_barrier distribute_barrier_v2 einsum
         elastic_receivable_info_collect elastic_receivable_test fused_quant_matmul
         fused_quant_matmul_weight_nz grouped_mat_mul_allto_allv matmul_all_reduce
         matmul_all_reduce_add_rms_norm matmul_all_reduce_v2 matmul_reduce_scatter
         moe_distribute_buffer_reset moe_distribute_combine moe_distribute_combine_add_rms_norm
         moe_distribute_combine_add_rms_norm_v2 moe_distribute_combine_v2
         moe_distribute_combine_v3 moe_distribute_dispatch moe_distribute_dispatch_v2
         moe_distribute_dispatch_v3 moe_update_expert quant_matmul_all_reduce
         quant_matmul_all_reduce_add_rms_norm quant_matmul_all_reduce_v2
         quant_matmul_all_reduce_v3 quant_matmul_all_reduce_v4 quant_matmul_dequant
         quant_matmul_v5 weight_quant_matmul_all_reduce
         weight_quant_matmul_all_reduce_add_rms_norm",
    ),
];

/// What the vendor's `acl_meta.h` gives to C++ besides its functions.
const META: &str = "#include <cstdint>\n#include <cstdlib>\nstatic const aclnnStatus OK = 0;\n";

const MACROS: &str = r#"#define ACL_FUNC_VISIBILITY
#define ACLNN_API
#define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"
#define ACL_DYNAMIC_AIPP_NAME "ascend_dynamic_aipp_data"
#define ACL_APP_LOG(level, ...) aclAppLog(level, __func__, __FILE__, __LINE__, __VA_ARGS__)
"#;

fn prototype(name: &str, signature: &Signature) -> String {
    let parameter = |it: &Parameter| match it.role {
        Role::Variadic => it.c_type.into(),
        _ => declarator(it.c_type, it.name),
    };
    let parameters: Vec<_> = signature.parameters.iter().map(parameter).collect();
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    format!("{}({parameters});\n", declarator(signature.return_type, name))
}

fn prototypes(path: &str) -> String {
    let signatures = Function::ALL.iter().map(|function| function.signature());
    signatures
        .filter(|it| it.header.path() == Some(path))
        .map(|it| prototype(it.name, it))
        .collect()
}

/// The part of a header that only C++ sees.
fn for_cpp(path: &str) -> String {
    if path == "aclnn/acl_meta.h" {
        return META.to_owned();
    }
    let name = path.strip_prefix("aclnnop/aclnn_").and_then(|it| it.strip_suffix(".h"));
    let included =
        STANDARD.iter().filter(|(_, by)| by.split_whitespace().any(|it| Some(it) == name));
    included.map(|(header, _)| format!("#include <{header}>\n")).collect()
}

fn header(path: &str, included: &[&str], prototypes: String) -> String {
    let guard = format!("ACLGUARD_{}", path.to_uppercase().replace(['/', '.'], "_"));
    // Relative, since some projects search only `include/acl`.
    let up = "../".repeat(path.matches('/').count());
    let (includes, body) = match path {
        COMMON => (
            "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n".to_owned(),
            [MACROS, &constants(), &types()].join("\n"),
        ),
        HCCL_TYPES => (
            "#include <stdint.h>\n".to_owned(),
            [&hccl_types(), include_str!("../files/hccl_config.h")].join("\n"),
        ),
        _ => (included.iter().map(|it| format!("#include \"{up}{it}\"\n")).collect(), prototypes),
    };
    let cpp = for_cpp(path);
    format!(
        "/* Written by `aclguard sdk`. A stand-in, and not the vendor's header. */
#ifndef {guard}
#define {guard}

{includes}
#ifdef __cplusplus
{cpp}extern \"C\" {{
#endif

{body}
#ifdef __cplusplus
}}
#endif
#endif
"
    )
}

/// The prototypes of each operator's header, by the name that the rows give it.
fn operator_prototypes() -> BTreeMap<&'static str, String> {
    let mut headers = BTreeMap::<_, String>::new();
    for signature in Function::ALL.iter().map(|function| function.signature()) {
        if let Header::Beside(name) = signature.header {
            *headers.entry(name).or_default() += &prototype(signature.name, signature);
        }
    }
    for operator in Operator::all() {
        let launch = Function::named(operator.name()).unwrap_or(Function::aclnnLaunch);
        let text = headers.entry(operator.header()).or_default();
        *text += &prototype(operator.preparation().name, operator.preparation());
        *text += &prototype(operator.name(), launch.signature());
    }
    headers
}

/// Each header's path and text.
pub fn all() -> impl Iterator<Item = (String, String)> {
    let operators = operator_prototypes().into_iter().flat_map(|(name, prototypes)| {
        let path = format!("aclnnop/aclnn_{name}.h");
        let text = header(&path, &["aclnn/aclnn_base.h", "aclnnop/aclnn_util.h"], prototypes);
        // Older programs include it from this folder.
        let former = format!("aclnnop/level2/aclnn_{name}.h");
        [(path, text), (former, format!("#include \"../aclnn_{name}.h\"\n"))]
    });
    let others = HEADERS
        .iter()
        .map(|&(path, included)| (path.into(), header(path, included, prototypes(path))));
    others.chain(operators)
}
