//! The test suites and the linters.

use anyhow::Result;

use crate::codegen;
use crate::shell::{cargo, command, run};

/// A suite that needs more than Rust and a C compiler, and installs it.
type Suite = (&'static str, fn() -> Result<()>);

const FURTHER_SUITES: &[Suite] = &[("bare-metal and WASM builds", cross_builds)];

pub fn test(all: bool) -> Result<()> {
    run(&mut cargo("test --workspace --locked"))?;
    codegen::run(true)?;
    for (name, suite) in FURTHER_SUITES {
        if all {
            eprintln!("== {name}");
            suite()?;
        } else {
            eprintln!("not run without --all: {name}");
        }
    }
    Ok(())
}

pub fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --locked -- -D warnings"))?;
    for features in ["", "--features alloc"] {
        run(&mut cargo(&format!(
            "clippy --package aclguard-core --no-default-features {features} -- -D warnings"
        )))?;
    }
    run(cargo("doc --workspace --no-deps --locked").env("RUSTDOCFLAGS", "-D warnings"))
}

fn cross_builds() -> Result<()> {
    for target in ["thumbv7em-none-eabihf", "wasm32-unknown-unknown"] {
        run(&mut command("rustup", &format!("target add {target}")))?;
        run(&mut cargo(&format!(
            "build --package aclguard-hal --package aclguard-core --no-default-features --target {target}"
        )))?;
    }
    run(&mut cargo(
        "build --package aclguard-checker --package aclguard-hal-mock --target wasm32-unknown-unknown",
    ))
}
