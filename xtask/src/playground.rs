//! Builds, serves and tests the playground.

mod cases;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::install;
use crate::shell::{cargo, command, output_of, root, run};

pub const WASM: &str = "wasm32-unknown-unknown";

/// Each package, and the name of its module on the page.
const MODULES: [(&str, &str); 3] = [
    ("aclguard-playground-starter", "starter"),
    ("aclguard-playground", "whole"),
    ("aclguard-playground-contract", "contract"),
];
const BINDGEN: &str = "--locked --package aclguard-bindgen --features tool";

fn folder() -> PathBuf {
    root().join("wasm-playground")
}

fn npm(arguments: &str) -> Result<()> {
    run(command("npm", arguments).current_dir(folder()))
}

fn metadata() -> Result<Value> {
    let arguments = format!("metadata --locked --format-version 1 --filter-platform {WASM}");
    Ok(serde_json::from_str(&output_of(&mut cargo(&arguments))?)?)
}

/// A `cargo` command that can build the checker for WASM. Installs what that takes.
fn cargo_for_wasm(arguments: &str) -> Result<Command> {
    install::rust_target(WASM)?;
    install::debian_packages(&[
        ("clang", install::has_program("clang")),
        ("llvm", install::has_program("llvm-ar")),
    ])?;
    let metadata = metadata()?;
    let manifest = (metadata["packages"].as_array().into_iter().flatten())
        .find(|package| package["name"] == "tree-sitter-language")
        .and_then(|package| package["manifest_path"].as_str())
        .context("the workspace does not use tree-sitter-language")?;
    // The grammars are C, and the target has no libc: they borrow tree-sitter's headers. Those lack
    // `static_assert`, which would be left as an import that no page supplies.
    let headers = PathBuf::from(manifest).with_file_name("wasm").join("include");
    let flags =
        format!("'-I{}' -include stddef.h -Dstatic_assert=_Static_assert", headers.display());
    let mut command = cargo(&format!("{arguments} --target {WASM}"));
    command.env("CFLAGS_wasm32_unknown_unknown", flags).env("CC_SHELL_ESCAPED_FLAGS", "1");
    Ok(command)
}

fn install_packages() -> Result<()> {
    install::node()?;
    let changed = |file| fs::metadata(folder().join(file)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") < changed("package-lock.json") {
        npm("ci --ignore-scripts --no-audit --no-fund")?;
    }
    Ok(())
}

/// Builds the checker, the simulated NPU and the contract for WASM.
pub fn build_modules() -> Result<()> {
    // Built with the others, the starter would get their features.
    for modules in [&MODULES[..1], &MODULES[1..]] {
        let packages = modules.iter().flat_map(|(package, _)| ["--package", package]);
        run(cargo_for_wasm("build --locked --profile web")?.args(packages))?;
    }
    Ok(())
}

/// Leaves the site in `wasm-playground/dist`.
pub fn build() -> Result<()> {
    install_packages()?;
    build_modules()?;
    let target = metadata()?["target_directory"].as_str().map(PathBuf::from);
    let built = target.context("cargo names no target folder")?.join(WASM).join("web");
    let generated = folder().join("generated");
    for (package, name) in MODULES {
        let module = built.join(package.replace('-', "_")).with_extension("wasm");
        let mut bindgen = cargo(&format!("run --quiet --profile tool {BINDGEN} --"));
        run(bindgen.arg(module).arg(name).arg(&generated))?;
        // The page imports a module for its address, and not for its exports.
        fs::remove_file(generated.join(format!("{name}_bg.wasm.d.ts")))?;
    }
    fs::write(generated.join("cases.data"), cases::with_native_reports().to_string())?;
    npm("run --silent build")
}

pub fn serve(port: u16) -> Result<()> {
    build()?;
    npm(&format!("run --silent serve -- {port}"))
}

/// The type check needs the declarations that the build writes, so the linters run here too.
pub fn test() -> Result<()> {
    build()?;
    run(&mut cargo(&format!("clippy --profile tool {BINDGEN} -- -D warnings")))?;
    npm("run --silent lint")?;
    let has_browser = std::env::var_os("CHROMIUM").is_some()
        || ["chromium", "chromium-browser", "google-chrome"].into_iter().any(install::has_program);
    install::debian_packages(&[("chromium", has_browser)])?;
    npm("test --silent")
}
