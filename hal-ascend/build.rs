//! Translates the table's C signatures to Rust, for every function that `src/hal` calls.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use aclguard_hal::table::{Function, Role, Shape, TYPES};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CALLERS: &str = "src/hal";

/// The structures that the headers declare and never define.
const OPAQUE: &[&str] = &[
    "aclDataBuffer",
    "aclTensorDesc",
    "acldvppChannelDesc",
    "acldvppJpegeConfig",
    "acldvppPicDesc",
    "acldvppResizeConfig",
    "acldvppRoiConfig",
    "acldvppStreamDesc",
    "aclmdlDataset",
    "aclmdlDesc",
    "aclprofAicoreEvents",
    "aclprofConfig",
    "aclprofStepInfo",
    "aclprofSubscribeConfig",
    "aclrtExceptionInfo",
    "aclvdecChannelDesc",
    "aclvdecFrameConfig",
    "aclvencChannelDesc",
    "aclvencFrameConfig",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={CALLERS}");
    let mut text = "functions! {\n".to_owned();
    for name in called_names()? {
        let function = Function::named(&name).ok_or(format!("{name} is not in the table"))?;
        writeln!(text, "    {}", declaration(function)?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("functions.rs"), text + "}\n")?)
}

/// The names in method calls such as `.aclInit(`, and in fields whose address is passed on.
fn called_names() -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(CALLERS)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(path)?;
            let methods = source.split('.').filter_map(|rest| Some(rest.split_once(['(', ')'])?.0));
            let is_vendors =
                |name: &&str| name.starts_with("acl") && name.chars().all(char::is_alphanumeric);
            names.extend(methods.filter(is_vendors).map(str::to_owned));
        }
    }
    Ok(names)
}

fn declaration(function: Function) -> Result<String> {
    let signature = function.signature();
    let mut parameters = Vec::new();
    for parameter in signature.parameters {
        let rust = match rust_type(parameter.c_type) {
            Err(_) if parameter.role == Role::Int => "c_int".to_owned(),
            other => other?,
        };
        parameters.push(format!("r#{}: {rust}", parameter.name));
    }
    let returns = match signature.returns {
        "aclError" => "Status".to_owned(),
        "void" => "()".to_owned(),
        other => rust_type(other)?,
    };
    Ok(format!("{}({}) -> {returns};", signature.name, parameters.join(", ")))
}

/// Whether the callers pass this type's address as a plain pointer.
fn is_untyped(c_type: &str) -> bool {
    let name = c_type.trim_start_matches("const ");
    OPAQUE.contains(&name)
        || TYPES.iter().any(|(known, shape)| *known == name && matches!(shape, Shape::Struct(..)))
}

fn rust_type(c_type: &str) -> Result<String> {
    if let Some(pointee) = c_type.strip_suffix('*').map(str::trim_end) {
        let is_const = pointee.starts_with("const ") && !pointee.ends_with('*');
        let mutability = if is_const { "const" } else { "mut" };
        let pointee = if is_untyped(pointee) { "c_void".to_owned() } else { rust_type(pointee)? };
        return Ok(format!("*{mutability} {pointee}"));
    }
    let rust = match c_type.trim_start_matches("const ") {
        "void" => "c_void",
        "char" => "c_char",
        "int" => "c_int",
        "bool" => "bool",
        "float" => "f32",
        "double" => "f64",
        "size_t" => "usize",
        "int8_t" => "i8",
        "int16_t" => "i16",
        "int32_t" => "i32",
        "int64_t" => "i64",
        "uint8_t" => "u8",
        "uint16_t" => "u16",
        "uint32_t" => "u32",
        "uint64_t" => "u64",
        "void (*)(void *)" | "aclrtExceptionInfoCallback" => "CallbackFn",
        "aclvdecCallback" | "aclvencCallback" => "FrameCallback",
        name => match TYPES.iter().find(|(known, _)| *known == name) {
            Some((_, Shape::Alias(target))) => return rust_type(target),
            Some((_, Shape::Enum)) => "c_int",
            _ => return Err(format!("no Rust type for `{name}`: add it to `table::TYPES`").into()),
        },
    };
    Ok(rust.to_owned())
}
