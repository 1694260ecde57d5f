//! The headers, under the vendor's names. All constants and types stand in one of our own.

use aclguard_hal::table::{Function, OPERATORS};

use crate::types::{constants, declarator, types};

const COMMON: &str = "acl/aclguard_types.h";

/// Each header with those that it includes.
const HEADERS: &[(&str, &[&str])] = &[
    (COMMON, &[]),
    ("acl/acl.h", &["acl/acl_rt.h", "acl/acl_op.h", "acl/acl_mdl.h"]),
    ("acl/acl_base.h", &["acl/acl_base_rt.h", "acl/acl_base_mdl.h"]),
    ("acl/acl_base_mdl.h", &[COMMON]),
    ("acl/acl_base_rt.h", &[COMMON]),
    ("acl/acl_mdl.h", &["acl/acl_rt.h"]),
    ("acl/acl_op.h", &["acl/acl_rt.h"]),
    ("acl/acl_prof.h", &["acl/acl_base.h"]),
    ("acl/acl_rt.h", &["acl/acl_base.h"]),
    ("acl/error_codes/ge_error_codes.h", &[COMMON]),
    ("acl/error_codes/rt_error_codes.h", &[COMMON]),
    ("acl/ops/acl_dvpp.h", &["acl/acl.h"]),
    ("aclnn/acl_meta.h", &["acl/acl_base.h"]),
    ("aclnn/aclnn_base.h", &["aclnn/acl_meta.h"]),
    ("aclnnop/aclnn_add.h", &["aclnn/aclnn_base.h"]),
    ("aclnnop/aclnn_mul.h", &["aclnn/aclnn_base.h"]),
];

const MACROS: &str = r#"#define ACL_FUNC_VISIBILITY
#define ACL_DYNAMIC_TENSOR_NAME "ascend_mbatch_shape_data"
#define ACL_DYNAMIC_AIPP_NAME "ascend_dynamic_aipp_data"
#define ACL_APP_LOG(level, ...) aclAppLog(level, __func__, __FILE__, __LINE__, __VA_ARGS__)
"#;

fn prototype<'a>(
    returns: &str,
    name: &str,
    parameters: impl Iterator<Item = (&'a str, &'a str)>,
) -> String {
    let parameter = |(name, c_type): (&str, &str)| {
        if c_type == "..." { c_type.into() } else { declarator(c_type, name) }
    };
    let parameters: Vec<_> = parameters.map(parameter).collect();
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    format!("{}({parameters});\n", declarator(returns, name))
}

fn prototypes(path: &str) -> String {
    let signatures = Function::ALL.iter().map(|function| function.signature());
    let functions = signatures.filter(|it| it.header.path() == path).map(|it| {
        prototype(it.returns, it.name, it.parameters.iter().map(|it| (it.name, it.c_type)))
    });
    let operators = OPERATORS.iter().filter(|it| it.header == path);
    let operators =
        operators.map(|it| prototype(it.returns, it.name, it.parameters.iter().copied()));
    functions.chain(operators).collect()
}

fn header(path: &str, included: &[&str]) -> String {
    let guard = format!("ACLGUARD_{}", path.to_uppercase().replace(['/', '.'], "_"));
    // Relative, since some projects search only `include/acl`.
    let up = "../".repeat(path.matches('/').count());
    let (includes, body) = match path {
        COMMON => (
            "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n".to_owned(),
            [MACROS, &constants(), &types()].join("\n"),
        ),
        _ => (
            included.iter().map(|it| format!("#include \"{up}{it}\"\n")).collect(),
            prototypes(path),
        ),
    };
    format!(
        "/* Written by `aclguard sdk`. A stand-in, and not the vendor's header. */
#ifndef {guard}
#define {guard}

{includes}
#ifdef __cplusplus
extern \"C\" {{
#endif

{body}
#ifdef __cplusplus
}}
#endif
#endif
"
    )
}

/// Each header's path and text.
pub fn all() -> impl Iterator<Item = (&'static str, String)> {
    HEADERS.iter().map(|&(path, included)| (path, header(path, included)))
}
