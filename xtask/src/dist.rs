//! What users install: the command as an archive with the manual and as a wheel, and the checker for npm.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::install;
use crate::layer::python_tools;
use crate::shell::{cargo, command, root, run, target_folder};

const NAME: &str = concat!("aclguard-", env!("CARGO_PKG_VERSION"));
pub const LICENCES: [&str; 2] = ["LICENSE-MIT", "LICENSE-APACHE"];
/// The checkout's configuration leaves the layer out of debug builds.
const WITH_LAYER: (&str, &str) = ("ACLGUARD_EMBED_LAYER", "always");

#[derive(Clone, Copy, ValueEnum)]
pub enum Machine {
    #[value(name = "x86_64")]
    X86_64,
    Aarch64,
}

/// Builds the command, and installs a cross compiler if that takes one.
fn build_command(arch: &str, debian_arch: &str) -> Result<PathBuf> {
    let target = format!("{arch}-unknown-linux-gnu");
    let mut build =
        cargo(&format!("build --release --locked --package aclguard --target {target}"));
    if arch != ARCH {
        let compiler = format!("{arch}-linux-gnu-gcc");
        let has_headers = Path::new(&format!("/usr/{arch}-linux-gnu/include/stdio.h")).exists();
        install::rust_target(&target)?;
        install::debian_packages(&[
            (&format!("gcc-{}-linux-gnu", arch.replace('_', "-")), install::has_program(&compiler)),
            (&format!("libc6-dev-{debian_arch}-cross"), has_headers),
        ])?;
        let variable = target.to_uppercase().replace('-', "_");
        build.env(format!("CARGO_TARGET_{variable}_LINKER"), compiler);
    }
    run(build.envs([WITH_LAYER]).arg("--target-dir").arg(target_folder()))?;
    Ok(target_folder().join(target).join("release/aclguard"))
}

fn write_archive(binary: &Path, arch: &str, dist: &Path) -> Result<()> {
    let (name, stage) = (format!("{NAME}-{arch}-linux"), tempfile::tempdir()?);
    let folder = stage.path().join(&name);
    fs::create_dir_all(folder.join("bin"))?;
    fs::copy(binary, folder.join("bin/aclguard"))?;
    run(command("cp", "-R README.md README.zh-CN.md CHANGELOG.md docs")
        .args(LICENCES)
        .arg(&folder))?;
    let archive = dist.join(format!("{name}.tar.gz"));
    run(command("tar", "--owner=0 --group=0 -czf").arg(archive).arg(name).current_dir(&stage))
}

/// The newest `GLIBC_2.N` that the command or the layer within it asks for.
fn newest_glibc(binary: &[u8]) -> Option<u32> {
    let minor = |name: &[u8]| str::from_utf8(name.strip_prefix(b"GLIBC_2.")?).ok()?.parse().ok();
    binary.split(|&byte| byte == 0).filter_map(minor).max()
}

fn write_wheel(binary: &Path, arch: &str, dist: &Path) -> Result<()> {
    let stage = tempfile::tempdir()?;
    let [scripts, about] =
        [".data/scripts", ".dist-info"].map(|it| stage.path().join(format!("{NAME}{it}")));
    fs::create_dir_all(&scripts)?;
    fs::create_dir_all(about.join("licenses"))?;
    fs::copy(binary, scripts.join("aclguard"))?;
    for licence in LICENCES {
        fs::copy(root().join(licence), about.join("licenses").join(licence))?;
    }
    let glibc = newest_glibc(&fs::read(binary)?).context("the command does not use glibc")?;
    let tag = format!("py3-none-manylinux_2_{glibc}_{arch}");
    fs::write(
        about.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    let metadata = [
        "Metadata-Version: 2.4",
        "Name: aclguard",
        concat!("Version: ", env!("CARGO_PKG_VERSION")),
        "Summary: Finds misuse of AscendCL, the interface to Huawei Ascend NPUs, without an NPU",
        concat!("License-Expression: ", env!("CARGO_PKG_LICENSE")),
        &LICENCES.map(|licence| format!("License-File: {licence}")).join("\n"),
        "Description-Content-Type: text/markdown\n",
        &fs::read_to_string(root().join("README.md"))?,
    ];
    fs::write(about.join("METADATA"), metadata.join("\n"))?;
    let mut pack = command("python3", "-m wheel pack --dest-dir");
    run(pack.arg(dist).arg(stage.path()).env("PATH", python_tools()?))
}

pub fn build(machines: &[Machine]) -> Result<()> {
    let dist = target_folder().join("dist");
    fs::create_dir_all(&dist)?;
    for machine in machines {
        let (arch, debian_arch) = match machine {
            Machine::X86_64 => ("x86_64", "amd64"),
            Machine::Aarch64 => ("aarch64", "arm64"),
        };
        let binary = build_command(arch, debian_arch)?;
        write_archive(&binary, arch, &dist)?;
        write_wheel(&binary, arch, &dist)?;
    }
    crate::playground::pack(&dist)?;
    println!("{}", dist.display());
    Ok(())
}

/// Installs the command with Cargo and then its wheel with pip, and tries each outside the checkout.
/// Then a new project there takes the crates by git.
pub fn test() -> Result<()> {
    let place = tempfile::tempdir()?;
    let [by_cargo, by_pip] = ["cargo", "pip"].map(|name| place.path().join(name));
    // Optimizing would take several times as long.
    let mut install = cargo("install --locked --path cli --profile tool --target-dir");
    run(install.arg(target_folder()).arg("--root").arg(&by_cargo).envs([WITH_LAYER]))?;
    write_wheel(&by_cargo.join("bin/aclguard"), ARCH, place.path())?;
    run(command("python3", "-m venv").arg(&by_pip))?;
    let mut pip = command(
        &by_pip.join("bin/pip").to_string_lossy(),
        "install --quiet --no-index aclguard --find-links",
    );
    run(pip.arg(place.path()))?;
    [by_cargo, by_pip].iter().try_for_each(|prefix| {
        let mut script = command("sh", "-eu");
        script.arg(root().join("tests/install/try.sh")).arg(prefix.join("bin/aclguard"));
        run(script.current_dir(prefix).env_remove("ACLGUARD_LAYER").env_remove("LD_LIBRARY_PATH"))
    })?;
    let mut script = command("sh", "-eu");
    script.arg(root().join("tests/install/service.sh")).current_dir(&place);
    run(script.env("CARGO_TARGET_DIR", target_folder()))
}
