//! `aclguard sdk`

#[cfg(target_os = "linux")]
mod toolkit;

use std::path::PathBuf;

use aclguard_checker::parse_chip;
use aclguard_core::Chip;
use clap::Args;

#[derive(Args)]
pub struct Arguments {
    /// A new or empty folder, or one that this command wrote before
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The chip that its `npu-smi` names [default: Ascend910B1]
    #[arg(long, value_name = "NAME", value_parser = parse_chip)]
    soc: Option<Chip>,
}

#[cfg(target_os = "linux")]
pub use self::toolkit::run;

#[cfg(not(target_os = "linux"))]
pub fn run(Arguments { folder, .. }: Arguments) -> Result<String, String> {
    Err(format!("`sdk` needs Linux, as CANN does, to write {}", folder.display()))
}
