//! The Python package's plain wrappers, written from the table.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use aclguard_hal::table::{Function, Number, Parameter, Returns, Role, Signature};
use anyhow::{Context, Result, bail};

use crate::shell::root;

/// What stands above this line in a module is written by hand, and takes the place of a wrapper.
const MARKER: &str = "# The rest is written by `cargo xtask codegen`, from hal/src/table.\n";
const MODULES: [(&str, &str); 5] = [
    ("acl", "_top.py"),
    ("acl.mdl", "mdl.py"),
    ("acl.media", "media.py"),
    ("acl.prof", "prof.py"),
    ("acl.rt", "rt.py"),
];

fn snake_case(name: &str) -> String {
    let mut text = String::new();
    for (index, letter) in name.char_indices() {
        if letter.is_uppercase() && name[..index].ends_with(char::is_lowercase) {
            text.push('_');
        }
        text.push(letter.to_ascii_lowercase());
    }
    text
}

fn variable_type(number: Number) -> String {
    let sign = if number.is_signed { "" } else { "u" };
    if number.is_float { "c_float".to_owned() } else { format!("c_{sign}int{}", 8 * number.bytes) }
}

/// The Python type of a result, and the expression that makes the call.
fn result(signature: &Signature, arguments: &str) -> (&'static str, String) {
    let call = |helper| format!("_native.{helper}(\"{}\"{arguments})", signature.name);
    let number = Parameter::new(Role::Int, "", signature.return_type).number();
    match signature.returns {
        Returns::Nothing => ("None", call("word")),
        Returns::Text => ("str | None", call("string")),
        Returns::Creates(_) | Returns::Gives(_) => ("int", call("word")),
        _ if number.bytes == 8 => ("int", call("word")),
        _ if number.is_signed => ("int", call("code")),
        _ => ("int", format!("{} & 0x{}", call("word"), "FF".repeat(number.bytes.into()))),
    }
}

/// Outputs become leading results, and the code comes last.
fn wrapper(name: &str, signature: &Signature) -> Result<String> {
    let (mut parameters, mut arguments, mut body) = (Vec::new(), String::new(), String::new());
    let (mut types, mut values) = (Vec::new(), Vec::new());
    for parameter in signature.parameters {
        let variable = snake_case(parameter.name);
        match parameter.role {
            Role::Callback | Role::Struct | Role::LargeStruct | Role::Variadic | Role::Fills => {
                bail!("{name} must be written by hand")
            }
            Role::Float => {
                parameters.push(format!("{variable}: float"));
                write!(arguments, ", ctypes.c_float({variable})")?;
            }
            role if role.is_output() => {
                let number = parameter.number();
                // An array, since a bare `c_float` is passed by value.
                writeln!(body, "    {variable} = (ctypes.{} * 1)()", variable_type(number))?;
                write!(arguments, ", {variable}")?;
                types.push(if number.is_float { "float" } else { "int" });
                values.push(format!("{variable}[0]"));
            }
            role if role.is_text() => {
                parameters.push(format!("{variable}: str"));
                write!(arguments, ", _native.text({variable})")?;
            }
            _ => {
                parameters.push(format!("{variable}: int"));
                write!(arguments, ", {variable}")?;
            }
        }
    }
    let (returns, call) = result(signature, &arguments);
    let (returns, ending) = match returns {
        _ if !values.is_empty() => (
            format!("tuple[{}, {returns}]", types.join(", ")),
            format!("result = {call}\n    return {}, result", values.join(", ")),
        ),
        "None" => (returns.to_owned(), call),
        _ => (returns.to_owned(), format!("return {call}")),
    };
    Ok(format!("\n\ndef {name}({}) -> {returns}:\n{body}    {ending}\n", parameters.join(", ")))
}

/// Each module's path, and the text that it should have.
pub fn modules() -> Result<Vec<(PathBuf, String)>> {
    let mut signatures: Vec<_> =
        Function::ALL.iter().map(|function| function.signature()).collect();
    signatures.sort_by_key(|it| it.name);
    let module = |(module, file): (&str, &str)| {
        let path = root().join("tools/sdk/python/acl").join(file);
        let former = fs::read_to_string(&path)?;
        let (by_hand, _) = former.split_once(MARKER).context("a module has lost its marker")?;
        let mut text = format!("{by_hand}{MARKER}# fmt: off\n");
        for signature in &signatures {
            if let Some((home, name)) = signature.pyacl.and_then(|it| it.rsplit_once('.'))
                && home == module
                && !by_hand.contains(&format!("\ndef {name}("))
            {
                text += &wrapper(name, signature)?;
            }
        }
        Ok((path, text))
    };
    MODULES.into_iter().map(module).collect()
}
