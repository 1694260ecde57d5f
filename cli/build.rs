//! Builds the layer, so that the command can carry it. Cargo installs nothing but commands, and has
//! no stable way to depend on a shared library.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// `release` leaves the layer out of debug builds, and `never` out of all.
const WHEN: &str = "ACLGUARD_EMBED_LAYER";

fn build_layer(out: &Path, is_release: bool) -> Result<PathBuf, Box<dyn Error>> {
    let (target, profile) = (env::var("TARGET")?, if is_release { "release" } else { "tool" });
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--locked", "--package", "aclguard-layer", "--features", "onnx"])
        .args(["--profile", profile, "--target", &target, "--target-dir"])
        .arg(out)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        // A folder that both builds shared would stay locked by the outer one.
        .env("CARGO_BUILD_BUILD_DIR", out)
        .status()?;
    if !status.success() {
        return Err("cannot build aclguard-layer, which must be in the same workspace".into());
    }
    let layer = out.join(target).join(profile).join("libaclguard_layer.so");
    let rule = fs::read_to_string(layer.with_extension("d"))?.replace("\\ ", "\0");
    for source in rule.split_whitespace().skip(1).filter(|it| !Path::new(it).starts_with(out)) {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
    println!("cargo::rerun-if-changed=../Cargo.lock");
    Ok(layer)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={WHEN}");
    let (out, is_release) =
        (PathBuf::from(env::var("OUT_DIR")?), env::var("PROFILE")? == "release");
    let is_wanted = match env::var(WHEN).as_deref() {
        Ok("never") => false,
        Ok("release") => is_release,
        _ => true,
    };
    let layer = if is_wanted && env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        build_layer(&out, is_release)?
    } else {
        fs::write(out.join("empty"), "")?;
        out.join("empty")
    };
    println!("cargo::rustc-env=ACLGUARD_BUILT_LAYER={}", layer.display());
    Ok(())
}
