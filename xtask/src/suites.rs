//! The test suites and the linters.

use std::path::Path;

use anyhow::Result;

use crate::playground::{self, WASM};
use crate::shell::{cargo, root, run};
use crate::{codegen, fuzz, install, miri, torch};

/// A suite that needs more than Rust and a C compiler, and installs it.
type Suite = (&'static str, fn() -> Result<()>);

const FURTHER_SUITES: &[Suite] = &[
    ("bare-metal and WASM builds", cross_builds),
    ("the playground, the cases and the contract in Chromium and Firefox", playground::test),
    ("Python, CMake and sanitized programs under `aclguard run`", crate::layer::applications),
    ("the command from `cargo install`, and its wheel", crate::dist::test),
    ("aarch64 under QEMU", aarch64),
    // After the suites that use the usual layer, which this one replaces.
    ("H.264 video on the simulated NPU", h264),
    ("the firmware under QEMU", firmware),
];

/// It builds every crate once more, for suites that Chromium has run already.
const WASM_PACK_TEST: &str = "the cases and the contract under `wasm-pack test`";

const BARE_METAL: &str = "thumbv7em-none-eabihf";
const AARCH64: &str = "aarch64-unknown-linux-gnu";

/// The features of aclguard-core that must each work without `std`.
const NO_STD_FEATURES: &[&str] = &["", "--features alloc", "--features defmt", "--features log"];

/// The packages with the feature `onnx`, which the mock's tests turn on for the whole workspace.
const ONNX_PACKAGES: &str = "--package aclguard-model-file --package aclguard-hal-mock";

/// Options for a second build of these packages, where optimizing takes longer than the tests do.
fn unoptimized(packages: &[&str]) -> String {
    let option = |package| format!("--config profile.test.package.{package}.opt-level=0");
    packages.iter().map(option).collect::<Vec<_>>().join(" ")
}

pub fn test(all: bool) -> Result<()> {
    run(&mut cargo("test --workspace --locked"))?;
    // These two have tests for a build without the features that the workspace turns on.
    for package in ["aclguard-hal-ascend --no-default-features", "aclguard-model-file"] {
        run(&mut cargo(&format!("test --locked --profile dev --package {package}")))?;
    }
    codegen::run(true)?;
    if all {
        return test_further(true);
    }
    for name in FURTHER_SUITES.iter().map(|(name, _)| *name).chain([WASM_PACK_TEST, miri::NAME]) {
        eprintln!("not run without --all: {name}");
    }
    eprintln!("not run: {}", torch::NAME);
    Ok(())
}

pub fn test_further(all: bool) -> Result<()> {
    miri::test_beside(all, || {
        FURTHER_SUITES.iter().try_for_each(|(name, suite)| {
            eprintln!("== {name}");
            suite()
        })?;
        eprintln!("not run: {}", torch::NAME);
        if !all {
            eprintln!("not run without --all: {WASM_PACK_TEST}");
            return Ok(());
        }
        eprintln!("== {WASM_PACK_TEST}");
        playground::test_with_wasm_pack()
    })
}

pub fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    run(&mut cargo("clippy --workspace --all-targets --locked -- -D warnings"))?;
    for features in NO_STD_FEATURES {
        run(&mut cargo(&format!(
            "clippy --package aclguard-core --no-default-features {features} -- -D warnings"
        )))?;
    }
    run(&mut cargo(
        "clippy --package aclguard-hal-ascend --no-default-features --all-targets -- -D warnings",
    ))?;
    run(&mut cargo(&format!("clippy --locked {ONNX_PACKAGES} -- -D warnings")))?;
    run(&mut cargo("clippy --locked --package aclguard-model-file --all-targets -- -D warnings"))?;
    fuzz::lint()?;
    let doc = "doc --workspace --no-deps --locked --features aclguard-hal-mock/onnx";
    run(cargo(doc).env("RUSTDOCFLAGS", "-D warnings"))
}

fn cross_builds() -> Result<()> {
    // Nothing of this runs, so it is not optimized.
    let build = |arguments: String| run(&mut cargo(&format!("build --profile tool {arguments}")));
    [BARE_METAL, WASM].into_iter().try_for_each(install::rust_target)?;
    let targets = format!("--target {BARE_METAL} --target {WASM}");
    for features in NO_STD_FEATURES {
        build(format!("--package aclguard-core --no-default-features {features} {targets}"))?;
    }
    build(format!("--package aclguard-hal-ascend --no-default-features --target {BARE_METAL}"))?;
    for features in ["", "--features onnx"] {
        build(format!("{ONNX_PACKAGES} {features} --target {WASM}"))?;
    }
    Ok(())
}

fn h264() -> Result<()> {
    install::debian_packages(&[
        ("g++", install::has_program("c++")),
        ("python3", install::has_program("python3")),
    ])?;
    // With the packages of the first suite, so that few dependencies are built again.
    let features = "--features aclguard-layer/h264,aclguard-hal-contract/h264";
    let tests =
        "--test run --test video --test broken --test cameras -- --include-ignored h264 flaw";
    let rebuilt = unoptimized(&[
        "aclguard",
        "aclguard-checker",
        "aclguard-core",
        "aclguard-hal-contract",
        "aclguard-hal-mock",
        "aclguard-layer",
        "aclguard-report",
        "aclguard-source",
    ]);
    run(&mut cargo(&format!("test --workspace --locked {rebuilt} {features} {tests}")))?;
    run(&mut cargo(&format!("clippy --workspace --locked {features} --test video -- -D warnings")))
}

/// Most Ascend hosts are Arm machines, where `c_char` is unsigned.
fn aarch64() -> Result<()> {
    const SYSROOT: &str = "/usr/aarch64-linux-gnu";
    const LINKER: (&str, &str) =
        ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");

    install::rust_target(AARCH64)?;
    install::debian_packages(&[
        ("gcc-aarch64-linux-gnu", install::has_program("aarch64-linux-gnu-gcc")),
        ("libc6-dev-arm64-cross", Path::new(SYSROOT).join("include/stdio.h").exists()),
        ("qemu-user", install::has_program("qemu-aarch64")),
    ])?;
    let packages =
        "--package aclguard-core --package aclguard-hal-mock --package aclguard-hal-ascend";
    // Optimizing would take longer than the emulated tests do.
    let test = format!("test --tests --locked --profile tool {packages} --target {AARCH64}");
    // These take minutes there, and try nothing that differs by machine.
    let skipped = "--skip random_faults:: --skip every_chip_takes --skip whose_batch_size_changes";
    run(cargo(&format!("{test} -- {skipped}"))
        .envs([LINKER])
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", "qemu-aarch64")
        .env("QEMU_LD_PREFIX", SYSROOT))?;
    crate::layer::under_qemu(AARCH64, LINKER, SYSROOT)
}

fn firmware() -> Result<()> {
    install::rust_target(BARE_METAL)?;
    install::debian_packages(&[("qemu-system-arm", install::has_program("qemu-system-arm"))])?;
    for arguments in [
        "fmt --check --package aclguard-firmware --package aclguard-firmware-runner",
        &format!("clippy --locked --target {BARE_METAL} -- -D warnings"),
        &format!("clippy --locked --target {BARE_METAL} --features failing-tasks -- -D warnings"),
        "clippy --locked --package aclguard-firmware-runner -- -D warnings",
        "emulate",
        "emulate --features failing-tasks",
    ] {
        run(cargo(arguments).current_dir(root().join("firmware")))?;
    }
    Ok(())
}
