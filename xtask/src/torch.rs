//! The suite of PyTorch scripts, on the unchanged wheels of torch_npu.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::layer::python_tools;
use crate::shell::{cargo, command, run, target_folder};

pub const NAME: &str =
    "PyTorch scripts on torch_npu's own wheels, which `--torch` downloads and runs";

/// Each release of PyTorch, with that of torch_npu.
const RELEASES: [(&str, &str); 3] =
    [("2.5.1", "2.5.1.post1"), ("2.7.1", "2.7.1"), ("2.10.0", "2.10.0")];

/// `wanted` has releases of PyTorch. With none, all are tried.
pub fn test(wanted: &[String]) -> Result<()> {
    let known = RELEASES.map(|(torch, _)| torch);
    for release in wanted {
        ensure!(known.contains(&&**release), "{release} is none of {}", known.join(", "));
    }
    // That installs what a virtual environment needs.
    python_tools()?;
    let is_wanted = |torch: &str| wanted.is_empty() || wanted.iter().any(|it| it == torch);
    for (torch, backend) in RELEASES.into_iter().filter(|(torch, _)| is_wanted(torch)) {
        eprintln!("== torch {torch} and torch-npu {backend}");
        let folder = target_folder().join(format!("torch-{torch}"));
        let python = folder.join("bin/python");
        if !folder.join("bin/pip").exists() {
            run(command("python3", "-m venv --clear").arg(&folder))?;
        }
        // torch-npu asks for a build of torch that only PyTorch's own index has.
        for packages in [
            format!("torch=={torch} numpy pytest pyyaml setuptools"),
            format!("--no-deps torch-npu=={backend}"),
        ] {
            let pip = format!(
                "-m pip install --quiet --no-compile --disable-pip-version-check {packages}"
            );
            run(Command::new(&python).args(pip.split(' ')))?;
        }
        let tests = "test --workspace --locked --test run -- --ignored torch::wheels::";
        run(cargo(tests).env("ACLGUARD_TEST_TORCH", python))?;
    }
    Ok(())
}
