//! The page of the functions that `aclguard run` covers, and its further suites.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::process::Command;
use std::{env, fs};

use aclguard_core::internal::is_modelled;
use aclguard_hal::table::Function;
use anyhow::Result;

use crate::install;
use crate::shell::{cargo, command, root, run, target_folder};

/// The names that start the rows of each `handlers!`. A test holds the page against the library.
fn simulated() -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for file in fs::read_dir(root().join("tools/layer/src/mock"))? {
        let source = fs::read_to_string(file?.path())?;
        let rows = source.split_once("\nhandlers! {").map_or("", |(_, rows)| rows).lines();
        let heads =
            rows.filter(|row| row.starts_with("    acl")).filter_map(|row| row.split('(').next());
        names.extend(heads.flat_map(|head| head.split('|')).map(|name| name.trim().to_owned()));
    }
    Ok(names)
}

pub fn functions_page() -> Result<String> {
    let simulated = simulated()?;
    let checked = Function::ALL.iter().filter(|&&function| is_modelled(function)).count();
    let mut text = format!(
        "<!-- Written by `cargo xtask codegen`, from hal/src/table and tools/layer/src/mock. -->

# Functions under `aclguard run`

The layer exports all {} functions of CANN 9.1's AscendCL headers. The rules know {checked} of them, and the simulated NPU
carries out {}. [Operators and kernel launches](run.md#operators-and-kernels) are not in these headers.

| Word | Meaning |
|---|---|
| checked | Judged by the rules, and then made |
| passed through | Made and counted as not modelled. Only its stream, event and notify handles are judged |
| missing | Fails with 200006, or NULL or 0 if it returns no code, and `aclGetRecentErrMsg` says that it is not supported |

| Function | On the installed CANN | With `--mock` |
|---|---|---|
",
        Function::ALL.len(),
        simulated.len(),
    );
    for &function in Function::ALL {
        let observed = if is_modelled(function) { "checked" } else { "passed through" };
        let mocked = if simulated.contains(function.name()) { observed } else { "missing" };
        writeln!(text, "| `{}` | {observed} | {mocked} |", function.name())?;
    }
    Ok(text)
}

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
    // QEMU cannot fork a program that has threads. The others try nothing that differs by machine.
    let skipped = "--skip processes:: --skip command:: --skip sdk:: --skip traces:: --skip outputs:: \
        --skip verdict:: --skip whole::";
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
    let linted = "--config pyproject.toml . ../../layer/tests ../../../tests/install ../../../model-file/tests";
    for arguments in
        [&format!("ruff format --check {linted}"), &format!("ruff check {linted}"), "mypy"]
    {
        let mut python = command("python3", &format!("-m {arguments}"));
        run(python.env("PATH", &path).current_dir(root().join("tools/sdk/python")))?;
    }
    // With the packages of the first suite, so that nothing is built again.
    run(cargo("test --workspace --locked --test run -- --ignored --skip h264").env("PATH", &path))
}
