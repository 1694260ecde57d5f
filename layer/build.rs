//! Lists the table's functions for the macro that exports them.

use std::path::Path;
use std::{env, fs};

use aclguard_hal::table::Function;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Its threads and its exit handler outlive any `dlclose`.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    let row =
        |function: &Function| format!("export!({0}, Function::{0} as u32);\n", function.name());
    let rows: String = Function::ALL.iter().map(row).collect();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("exports.rs"), rows)?)
}
