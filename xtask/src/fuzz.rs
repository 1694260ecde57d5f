//! The fuzzer for `.om` files, which has a workspace of its own.

use anyhow::Result;

use crate::install;
use crate::shell::{cargo, command, root, run};

pub fn start(seconds: u32) -> Result<()> {
    install::nightly_with(&["rust-src"])?;
    install::debian_packages(&[("g++", install::has_program("c++"))])?;
    if !install::has_program("cargo-fuzz") {
        run(&mut cargo("install cargo-fuzz"))?;
    }
    in_workspace("run --locked --no-default-features --example seeds")?;
    // The inputs are small, so a large allocation is one that a size in the file asked for.
    let limits =
        format!("-max_total_time={seconds} -max_len=16384 -malloc_limit_mb=64 -timeout=10");
    let arguments = format!("run nightly cargo fuzz run om -- {limits} -print_final_stats=1");
    run(command("rustup", &arguments).env_remove("CARGO"))
}

pub fn lint() -> Result<()> {
    in_workspace("fmt --check")?;
    in_workspace("clippy --locked --no-default-features --all-targets -- -D warnings")
}

fn in_workspace(arguments: &str) -> Result<()> {
    run(cargo(arguments).current_dir(root().join("fuzz")))
}
