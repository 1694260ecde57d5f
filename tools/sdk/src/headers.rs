//! The headers, under the vendor's names. All constants and types stand in one of our own.

use std::collections::BTreeMap;

use aclguard_hal::table::{Function, Operator, Parameter, Role, Signature};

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
];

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

fn header(path: &str, included: &[&str], prototypes: String) -> String {
    let guard = format!("ACLGUARD_{}", path.to_uppercase().replace(['/', '.'], "_"));
    // Relative, since some projects search only `include/acl`.
    let up = "../".repeat(path.matches('/').count());
    let (includes, body) = match path {
        COMMON => (
            "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n".to_owned(),
            [MACROS, &constants(), &types()].join("\n"),
        ),
        _ => (included.iter().map(|it| format!("#include \"{up}{it}\"\n")).collect(), prototypes),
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
pub fn all() -> impl Iterator<Item = (String, String)> {
    let mut operators = BTreeMap::<_, String>::new();
    for operator in Operator::all() {
        let text = operators.entry(format!("aclnnop/aclnn_{}.h", operator.header())).or_default();
        *text += &prototype(operator.preparation().name, operator.preparation());
        *text += &prototype(operator.name(), Function::aclnnLaunch.signature());
    }
    let operators = operators.into_iter().map(|(path, prototypes)| {
        let text = header(&path, &["aclnn/aclnn_base.h"], prototypes);
        (path, text)
    });
    let others = HEADERS
        .iter()
        .map(|&(path, included)| (path.into(), header(path, included, prototypes(path))));
    others.chain(operators)
}
