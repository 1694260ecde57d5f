//! The archive: the command, its layer and the manual.

use std::env::consts;
use std::fs;

use anyhow::Result;

use crate::shell::{cargo, command, run, target_folder};

pub fn build() -> Result<()> {
    let target = target_folder();
    let packages = "--package aclguard --package aclguard-layer --features aclguard-layer/onnx";
    run(cargo(&format!("build --release --locked {packages} --target-dir")).arg(&target))?;

    let name = format!("aclguard-{}-{}-{}", env!("CARGO_PKG_VERSION"), consts::ARCH, consts::OS);
    let (dist, archive) = (target.join("dist"), format!("{name}.tar.gz"));
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    for (place, file) in [("bin", "aclguard"), ("lib", "libaclguard_layer.so")] {
        fs::create_dir_all(folder.join(place))?;
        fs::copy(target.join("release").join(file), folder.join(place).join(file))?;
    }
    run(command("cp", "-R README.md LICENSE-MIT LICENSE-APACHE docs").arg(&folder))?;
    run(command("tar", "--owner=0 --group=0 -czf").args([&archive, &name]).current_dir(&dist))?;
    println!("{}", dist.join(archive).display());
    Ok(())
}
