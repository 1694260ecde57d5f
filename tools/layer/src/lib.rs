//! The AscendCL C interface with the validator behind it, as a shared library for `aclguard run`.
//!
//! Every export is a stub that saves its registers and joins one path, in `entry`. That hands the call
//! to the vendor's function or to `mock`, and has `record` write it down or `watch` judge it at once.
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod abi;
mod backend;
mod background;
mod callbacks;
mod callee;
mod entry;
mod frames;
mod judging;
mod loader;
mod machine;
mod mock;
mod print;
mod process;
mod program;
mod python;
mod record;
mod results;
mod sanitizers;
mod scripts;
mod system;
mod threads;
mod torch;
mod trap;
mod unwind;
mod watch;
