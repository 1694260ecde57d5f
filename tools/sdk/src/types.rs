//! The constants and types of the table, in C.

use std::collections::BTreeSet;
use std::fmt::Write;

use aclguard_hal::table::{CODES, CONSTANTS, ENUMS, Function, Shape, TYPES, hccl, known};

/// The suffix of the macros whose names start so; the first match holds. A program that prints or
/// compares one builds without warnings only if its type is the vendor's.
const SUFFIXES: &[(&str, &[&str])] = &[
    ("", &["ACL_PROF_EVENT_", "ACL_PROF_MAX_", "ACL_PROF_TENSOR_", "ACL_RT_IPC_MEM_ATTR_"]),
    ("ULL", &["ACL_PROF_", "ACL_RT_DEVS_"]),
    ("UL", &["ACL_HOST_REG_", "ACL_MDLRI_", "ACL_RT_IPC_", "ACL_RT_NOTIFY_", "ACL_RT_VMM_"]),
    ("UL", &["ACL_UNKNOWN_RANK"]),
    ("U", &["ACL_EVENT_", "ACL_IPC_", "ACL_MODEL_STREAM_", "ACL_NOTIFY_", "ACL_STREAM_"]),
    ("U", &["ACL_CONTINUE_", "ACL_STOP_", "ACL_INVALID_NODE_", "ACL_RT_BINARY_", "ACL_RT_CMO_"]),
    ("U", &["ACL_RT_MAX_", "ACL_RT_MEM_ATTACH_", "ACL_RT_MEM_LINK_", "ACL_RT_MEM_TYPE_"]),
];

/// `c_type name`, wherever C wants the name.
pub fn declarator(c_type: &str, name: &str) -> String {
    if let Some((before, after)) = c_type.split_once("(*)") {
        return format!("{before}(*{name}){after}");
    }
    let (element, bounds) = c_type.split_at(c_type.find('[').unwrap_or(c_type.len()));
    let space = if element.ends_with('*') { "" } else { " " };
    format!("{element}{space}{name}{bounds}")
}

pub fn constants() -> String {
    let mut text = String::new();
    for &(value, name) in CODES {
        _ = match name {
            _ if name.starts_with("ACL_ERROR_RT_") => writeln!(text, "#define {name} {value}"),
            _ if name.starts_with("ACL_ERROR_GE_") => {
                writeln!(text, "static const uint32_t {name} = {value};")
            }
            _ => writeln!(text, "static const int {name} = {value};"),
        };
    }
    let enumerators: BTreeSet<_> = ENUMS.iter().flat_map(|it| it.1.split_whitespace()).collect();
    let macros = CONSTANTS.iter().filter(|it| !enumerators.contains(it.0) && !hccl::owns(it.0));
    for (name, value) in macros {
        let row = SUFFIXES.iter().find(|(_, starts)| starts.iter().any(|it| name.starts_with(it)));
        _ = match row.map_or("", |row| row.0) {
            "" if *value < 0 => writeln!(text, "#define {name} ({value})"),
            suffix => writeln!(text, "#define {name} {}{suffix}", *value as u64),
        };
    }
    text
}

#[derive(Default)]
struct Declared {
    names: BTreeSet<&'static str>,
    text: String,
}

impl Declared {
    /// Declares each type that `c_type` names, after those that it is made of.
    fn need(&mut self, c_type: &'static str) {
        let words = c_type.split(|it: char| !it.is_alphanumeric() && it != '_');
        for name in words.filter(|word| word.starts_with("acl") || *word == "dim3") {
            if self.names.insert(name) {
                let declaration = self.declaration(name);
                _ = writeln!(self.text, "typedef {declaration};");
            }
        }
    }

    fn declaration(&mut self, name: &'static str) -> String {
        if let Some((_, members)) = ENUMS.iter().find(|(listed, _)| *listed == name) {
            let member = |member| format!("    {member} = {}", known(member));
            let members: Vec<_> = members.split_whitespace().map(member).collect();
            return format!("enum {name} {{\n{}\n}} {name}", members.join(",\n"));
        }
        let (keyword, fields) = match TYPES.iter().find(|(listed, _)| *listed == name) {
            Some((_, Shape::Alias(target))) => {
                self.need(target);
                return declarator(target, name);
            }
            Some((_, Shape::Struct(_, fields))) => ("struct", fields),
            Some((_, Shape::Union(_, fields))) => ("union", fields),
            Some((_, Shape::Enum)) | None => return format!("struct {name} {name}"),
        };
        let mut body = String::new();
        for &(field, c_type, _) in *fields {
            self.need(c_type);
            _ = writeln!(body, "    {};", declarator(c_type, field));
        }
        format!("{keyword} {name} {{\n{body}}} {name}")
    }
}

/// A structure whose fields the table does not have is left incomplete.
pub fn types() -> String {
    let mut declared = Declared::default();
    ENUMS.iter().for_each(|(name, _)| declared.need(name));
    TYPES.iter().for_each(|(name, _)| declared.need(name));
    let signatures = Function::ALL.iter().map(|function| function.signature());
    for signature in signatures.filter(|it| it.header.path().is_some()) {
        declared.need(signature.return_type);
        signature.parameters.iter().for_each(|parameter| declared.need(parameter.c_type));
    }
    declared.text
}

pub fn hccl_types() -> String {
    let mut declared = Declared::default();
    let names = ENUMS.iter().map(|it| it.0).chain(TYPES.iter().map(|it| it.0));
    for name in names.filter(|name| hccl::owns(name)) {
        let declaration = declared.declaration(name);
        _ = writeln!(declared.text, "typedef {declaration};");
    }
    format!("#define HCCL_ROOT_INFO_BYTES {}U\n\n{}", hccl::ROOT_INFO_BYTES, declared.text)
}
