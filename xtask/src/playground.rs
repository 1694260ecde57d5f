//! Builds, serves and tests the playground, and packs its checker for npm.

mod cases;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::tools::wasm_pack;
use crate::dist::LICENCES;
use crate::install;
use crate::shell::{command, root, run};

pub const WASM: &str = "wasm32-unknown-unknown";

fn folder() -> PathBuf {
    root().join("wasm-playground")
}

fn generated() -> PathBuf {
    folder().join("generated")
}

fn npm(arguments: &str) -> Result<()> {
    run(command("npm", arguments).current_dir(folder()))
}

fn install_packages() -> Result<()> {
    install::node()?;
    let changed = |file| fs::metadata(folder().join(file)).and_then(|file| file.modified()).ok();
    if changed("node_modules/.package-lock.json") < changed("package-lock.json") {
        npm("ci --ignore-scripts --no-audit --no-fund")?;
    }
    Ok(())
}

/// Leaves the module of the package in that folder in `generated/NAME`.
fn build_module(package: &str, name: &str) -> Result<()> {
    let out = generated().join(name);
    // `wasm-pack` would read the manifest that it wrote last time as a list of dependencies.
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    let mut build = wasm_pack("build")?;
    // `wasm-opt` makes the modules larger once they are compressed.
    build.args([
        "--target",
        "web",
        "--profile",
        "web",
        "--no-opt",
        "--out-name",
        name,
        "--out-dir",
    ]);
    run(build.arg(&out).arg(folder().join(package)).args(["--", "--locked"]))?;
    // The page imports a module for its address, and not for its exports.
    Ok(fs::remove_file(out.join(format!("{name}_bg.wasm.d.ts")))?)
}

/// Writes the whole module, which must have been built, as an npm package.
fn pack_built(destination: &Path) -> Result<()> {
    let package = generated().join("whole");
    for licence in LICENCES {
        fs::copy(root().join(licence), package.join(licence))?;
    }
    let npm = |arguments| {
        let mut npm = command("npm", arguments);
        npm.current_dir(&package);
        npm
    };
    run(&mut npm("pkg set name=aclguard-checker files[]=LICENSE-*"))?;
    run(npm("pack --silent --pack-destination").arg(destination))
}

pub fn pack(destination: &Path) -> Result<()> {
    install::node()?;
    build_module("", "whole")?;
    pack_built(destination)
}

/// Leaves the site in `wasm-playground/dist`.
pub fn build() -> Result<()> {
    install_packages()?;
    for (package, name) in [("starter", "starter"), ("", "whole"), ("contract", "contract")] {
        build_module(package, name)?;
    }
    fs::write(generated().join("cases.data"), cases::with_native_reports().to_string())?;
    fs::write(generated().join("rule-files.data"), cases::files_of_rule_pages().to_string())?;
    npm("run --silent build")
}

pub fn serve(port: u16) -> Result<()> {
    build()?;
    npm(&format!("run --silent serve -- {port}"))
}

/// The type check needs the declarations that the build writes, so the linters run here too.
pub fn test() -> Result<()> {
    build()?;
    npm("run --silent lint")?;
    let has_browser = |variable, names: &[&str]| {
        std::env::var_os(variable).is_some() || names.iter().any(|it| install::has_program(it))
    };
    install::debian_packages(&[
        ("chromium", has_browser("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"])),
        ("firefox-esr", has_browser("FIREFOX", &["firefox", "firefox-esr"])),
    ])?;
    pack_built(&generated())?;
    let mut test = command("npm", "test --silent");
    run(test.current_dir(folder()).env("PERFETTO_UI", tools::install_perfetto()?))
}

/// Runs the self-test's suites in Node.js. It reads the cases that [`build`] writes.
pub fn test_with_wasm_pack() -> Result<()> {
    ["", "contract"].into_iter().try_for_each(|package| {
        let options = ["--lib", "--locked", "--profile", "tool", "--", "--nocapture"];
        run(wasm_pack("test")?.arg("--node").arg(folder().join(package)).args(options))
    })
}
