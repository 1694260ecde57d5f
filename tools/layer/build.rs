//! Lists the table's functions for the macros that export them.

use std::path::PathBuf;
use std::{env, fs};

use aclguard_hal::table::{Declaration, Function, OPERATORS};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Its threads and its exit handler outlive any `dlclose`.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    let row =
        |function: &Function| format!("export!({0}, Function::{0} as u32);\n", function.name());
    let rows: String = Function::ALL.iter().map(row).collect();
    let operator = |Declaration { name, parameters, .. }: &Declaration| {
        format!("{name} {}\n", parameters.iter().filter(|(_, c_type)| *c_type != "float").count())
    };
    let operators: String = OPERATORS.iter().map(operator).collect();
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(folder.join("operators.rs"), format!("operators! {{ {operators} }}"))?;
    Ok(fs::write(folder.join("exports.rs"), rows)?)
}
