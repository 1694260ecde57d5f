//! Translates the table's C signatures to Rust, for the functions that `functions.txt` lists.
//! An operator's name there stands for both of its phases.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use aclguard_hal::table::{Function, Operator, Returns, Shape, Signature, TYPES};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=functions.txt");
    let mut text = "functions! {\n".to_owned();
    for name in include_str!("functions.txt").split_whitespace() {
        let function = if let Some(operator) = Operator::named(name) {
            let preparation = operator.preparation();
            writeln!(text, "    {}", declaration(preparation.name, preparation)?)?;
            Function::aclnnLaunch
        } else {
            Function::named(name).ok_or(format!("{name} is not in the table"))?
        };
        writeln!(text, "    {}", declaration(name, function.signature())?)?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("functions.rs"), text + "}\n")?)
}

fn declaration(name: &str, signature: &Signature) -> Result<String> {
    let mut parameters = Vec::new();
    for parameter in signature.parameters {
        let rust = match rust_type(parameter.c_type) {
            Err(_) if parameter.role.is_integer() => "c_int".to_owned(),
            other => other?,
        };
        // The suffix sets a name such as `self` or `type` apart from Rust's keywords.
        parameters.push(format!("{}_: {rust}", parameter.name));
    }
    let returns = match signature.returns {
        Returns::Code => "Status".to_owned(),
        Returns::Nothing => "()".to_owned(),
        _ => rust_type(signature.return_type)?,
    };
    Ok(format!("{name}({}) -> {returns};", parameters.join(", ")))
}

fn rust_type(c_type: &str) -> Result<String> {
    if let Some(pointee) = c_type.strip_suffix('*').map(str::trim_end) {
        let is_const = pointee.starts_with("const ") && !pointee.ends_with('*');
        let mutability = if is_const { "const" } else { "mut" };
        // The callers pass the address of a structure as a plain pointer.
        let pointee = rust_type(pointee).unwrap_or_else(|_| "c_void".to_owned());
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
