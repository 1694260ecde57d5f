//! Lists the table's functions for the macro that exports them.

use std::path::PathBuf;
use std::{env, fs};

use aclguard_hal::table::{Function, Operator};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Its threads and its exit handler outlive any `dlclose`.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    // `Callee::of` knows this order.
    let functions = Function::ALL.iter().map(|function| function.name());
    let operators = Operator::all().flat_map(|it| [it.preparation().name, it.name()]);
    let row = |(id, name)| format!("export!({name}, {id});\n");
    let rows: String = functions.chain(operators).enumerate().map(row).collect();
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("exports.rs"), rows)?)
}
