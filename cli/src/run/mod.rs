//! `aclguard run`

mod arguments;
#[cfg(target_os = "linux")]
mod folder;
#[cfg(target_os = "linux")]
mod judges;
#[cfg(target_os = "linux")]
mod launch;
#[cfg(target_os = "linux")]
mod outputs;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod ranks;
#[cfg(target_os = "linux")]
mod report;

use std::io;

pub use self::arguments::{Arguments, SIMULATION};

pub fn run(arguments: Arguments) -> io::Result<u8> {
    #[cfg(target_os = "linux")]
    let result = launch::run(arguments);
    #[cfg(not(target_os = "linux"))]
    let result =
        Err(format!("`run` needs Linux, as CANN does, to start {:?}", arguments.command[0]));
    result.or_else(|message| crate::refuse(&message))
}
