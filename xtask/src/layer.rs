//! The further suites of `aclguard run`.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use anyhow::Result;

use crate::install;
use crate::shell::{cargo, command, root, run, target_folder};

/// Makes a virtual environment with the Python tools, and returns a search path that starts with it.
pub fn python_tools() -> Result<OsString> {
    let has_venv = command("python3", "-c").arg("import ensurepip").output();
    install::debian_packages(&[("python3-venv", has_venv.is_ok_and(|it| it.status.success()))])?;
    let folder = target_folder().join("python");
    if !folder.join("bin/pip").exists() {
        run(command("python3", "-m venv --clear").arg(&folder))?;
    }
    let pip =
        "install --quiet --disable-pip-version-check -r tools/sdk/python/requirements-dev.txt";
    run(Command::new(folder.join("bin/pip")).args(pip.split(' ')).current_dir(root()))?;
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([folder.join("bin")].into_iter().chain(env::split_paths(&path)))?)
}

/// The layer's stubs are in assembly, and differ by machine. `linker` also compiles the programs.
pub fn under_qemu(target: &str, linker: (&str, &str), sysroot: &str) -> Result<()> {
    let build = "build --locked --package aclguard-layer --profile tool";
    run(cargo(&format!("{build} --target {target} --target-dir"))
        .arg(target_folder())
        .envs([linker]))?;
    // QEMU cannot fork a program that has threads, and the Rust program is built for this machine.
    // The others try nothing that differs by machine.
    let skipped = "--skip processes:: --skip command:: --skip sdk:: --skip traces:: --skip outputs:: \
        --skip verdict:: --skip whole:: --skip rust:: --skip torch::the_symbols \
        --skip recording::a_process --skip recording::processes \
        --skip collectives::a_mismatch --skip collectives::a_rank --skip collectives::ranks_";
    run(cargo(&format!("test --workspace --locked --test run -- {skipped}"))
        .env("ACLGUARD_TEST_LAYER", target_folder().join(target).join("tool/libaclguard_layer.so"))
        .envs([("ACLGUARD_TEST_EMULATOR", "qemu-aarch64"), ("QEMU_LD_PREFIX", sysroot)])
        .env("ACLGUARD_TEST_CC", linker.1))
}

pub fn applications() -> Result<()> {
    install::debian_packages(&[
        ("cmake", install::has_program("cmake")),
        ("g++", install::has_program("c++")),
        ("make", install::has_program("make")),
    ])?;
    let path = python_tools()?;
    let linted = "--config pyproject.toml . ../../layer/tests ../../../tests/install ../../../tests/torch \
        ../../../model-file/tests ../../../hal-mock/operators/tests";
    for arguments in
        [&format!("ruff format --check {linted}"), &format!("ruff check {linted}"), "mypy"]
    {
        let mut python = command("python3", &format!("-m {arguments}"));
        run(python.env("PATH", &path).current_dir(root().join("tools/sdk/python")))?;
    }
    // With the packages of the first suite, so that nothing is built again.
    let tests = "--test run -- --ignored --skip h264 --skip torch::wheels::";
    run(cargo(&format!("test --workspace --locked {tests}")).env("PATH", &path))
}
