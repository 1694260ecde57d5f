//! The fuzzers, which have a workspace of their own.

use anyhow::Result;
use clap::ValueEnum;

use crate::install;
use crate::shell::{cargo, root, run, target_folder};

#[derive(Clone, Copy, ValueEnum)]
pub enum Target {
    Acl,
    Kernels,
    Log,
    Om,
    Source,
    Validator,
}

impl Target {
    /// The inputs are small, so a large allocation is one that a size in them asked for.
    fn name_and_limits(self) -> (&'static str, &'static str) {
        match self {
            Self::Acl => ("acl", "-max_len=4096 -malloc_limit_mb=64"),
            Self::Kernels => ("kernels", "-max_len=64 -len_control=0 -malloc_limit_mb=64"),
            Self::Log => ("log", "-max_len=2048 -malloc_limit_mb=64"),
            Self::Om => ("om", "-max_len=16384 -malloc_limit_mb=64"),
            Self::Source => ("source", "-max_len=4096 -malloc_limit_mb=512"),
            Self::Validator => ("validator", "-max_len=4096 -len_control=0 -malloc_limit_mb=64"),
        }
    }
}

pub fn start(targets: &[Target], seconds: u32) -> Result<()> {
    install::debian_packages(&[("g++", install::has_program("c++"))])?;
    if !install::has_program("cargo-fuzz") {
        // Its newest dependencies may need a newer Rust than this one.
        run(&mut cargo("install --locked cargo-fuzz"))?;
    }
    in_workspace("run --locked --no-default-features --example seeds")?;
    for target in if targets.is_empty() { Target::value_variants() } else { targets } {
        let (name, limits) = target.name_and_limits();
        // Source that uses up its bound on steps takes about 15 seconds in this build.
        let options =
            format!("{limits} -max_total_time={seconds} -timeout=60 -print_final_stats=1");
        // With the checks for overflow. Our readers have no `unsafe` for a sanitizer to watch.
        let build = "--release --debug-assertions --sanitizer none --codegen-units 16";
        run(&mut cargo(&format!("fuzz run --fuzz-dir tests/fuzz {build} {name} -- {options}")))?;
    }
    Ok(())
}

pub fn lint() -> Result<()> {
    in_workspace("fmt --check")?;
    in_workspace("clippy --locked --no-default-features --all-targets -- -D warnings")
}

fn in_workspace(arguments: &str) -> Result<()> {
    run(cargo(arguments)
        .current_dir(root().join("tests/fuzz"))
        .env("CARGO_TARGET_DIR", target_folder()))
}
