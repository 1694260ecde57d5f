//! The firmware's test, and Cargo's runner for it: runs it under QEMU, and checks its log and its size.

mod findings;
mod footprint;
mod log;
mod qemu;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::footprint::Footprint;
use crate::qemu::TIME_LIMIT;

fn main() -> Result<()> {
    let path: PathBuf =
        std::env::args_os().nth(1).context("expected the path of the firmware's ELF file")?.into();
    let elf = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;

    let run = qemu::run(&path)?;
    let log = log::decode(&elf, &run.output)?;
    log.iter().for_each(|line| println!("{line}"));
    let Some(status) = run.status else { bail!("the firmware still ran after {TIME_LIMIT:?}") };
    ensure!(status.success(), "QEMU ended with {status}");
    findings::check(&log)?;

    let footprint = Footprint::measure(&elf, &log)?;
    println!("\n{footprint}");
    footprint.check()
}
