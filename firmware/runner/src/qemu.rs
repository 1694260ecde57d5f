//! Runs an image on an emulated Cortex-M4.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

pub const TIME_LIMIT: Duration = Duration::from_secs(30);

pub struct Run {
    /// `None` if it was stopped at the time limit.
    pub status: Option<ExitStatus>,
    /// What it wrote through semihosting.
    pub output: Vec<u8>,
}

pub fn run(image: &Path) -> Result<Run> {
    // A file, since a pipe that nobody reads would stall the firmware.
    let output = NamedTempFile::new()?;
    let mut qemu = Command::new("qemu-system-arm")
        .args(["-machine", "mps2-an386", "-display", "none", "-serial", "none", "-monitor", "none"])
        .args(["-semihosting-config", "enable=on,target=native", "-kernel"])
        .arg(image)
        .stdin(Stdio::null())
        .stdout(output.reopen()?)
        .spawn()
        .context("cannot start qemu-system-arm; is it installed?")?;
    let status = qemu.wait_timeout(TIME_LIMIT)?;
    if status.is_none() {
        qemu.kill()?;
        qemu.wait()?;
    }
    Ok(Run { status, output: std::fs::read(output.path())? })
}
