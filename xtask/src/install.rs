//! Installs what a suite needs, if it is missing.

use anyhow::{Result, ensure};

use crate::shell::{command, output_of, run};

pub fn has_program(name: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(name).is_file())
}

pub fn rust_target(target: &str) -> Result<()> {
    if !rustup_lists("target list --installed", target)? {
        run(&mut command("rustup", &format!("target add {target}")))?;
    }
    Ok(())
}

/// A nightly toolchain that is there already is not updated.
pub fn nightly_with(components: &[&str]) -> Result<()> {
    let has_nightly = command("rustup", "run nightly rustc --version")
        .env("RUSTUP_AUTO_INSTALL", "0")
        .output()
        .is_ok_and(|output| output.status.success());
    if !has_nightly {
        // Naming the components makes rustup pick a nightly that has them.
        return run(command(
            "rustup",
            "toolchain install nightly --profile minimal --no-self-update",
        )
        .args(["--component", &components.join(",")]));
    }
    for component in components {
        if !rustup_lists("component list --installed --toolchain nightly", component)? {
            run(&mut command("rustup", &format!("component add --toolchain nightly {component}")))?;
        }
    }
    Ok(())
}

pub fn node() -> Result<()> {
    const OLDEST: u32 = 20;

    debian_packages(&[("nodejs", has_program("node")), ("npm", has_program("npm"))])?;
    let version = output_of(&mut command("node", "--version"))?;
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    ensure!(
        major >= Some(OLDEST),
        "this needs Node.js {OLDEST} or newer, and `node` is {}",
        version.trim()
    );
    Ok(())
}

/// Takes each package with whether what it provides is there, however that was installed.
pub fn debian_packages(packages: &[(&str, bool)]) -> Result<()> {
    let missing: Vec<_> =
        packages.iter().filter(|(_, is_present)| !is_present).map(|(name, _)| *name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let missing = missing.join(" ");
    ensure!(
        has_program("apt-get"),
        "there is no apt-get here: install your system's equivalent of the Debian packages `{missing}`"
    );
    let is_root = output_of(&mut command("id", "-u"))?.trim() == "0";
    ensure!(
        is_root || has_program("sudo"),
        "there is no sudo here: as root, run `apt-get install {missing}`"
    );
    for task in ["update", &format!("install --yes --no-install-recommends {missing}")] {
        let launcher = if is_root { "env" } else { "sudo" };
        run(&mut command(launcher, &format!("DEBIAN_FRONTEND=noninteractive apt-get {task}")))?;
    }
    Ok(())
}

/// Components are listed with the host's triple after their name.
fn rustup_lists(arguments: &str, name: &str) -> Result<bool> {
    let list = output_of(&mut command("rustup", arguments))?;
    Ok(list.lines().any(|line| line == name || line.starts_with(&format!("{name}-"))))
}
