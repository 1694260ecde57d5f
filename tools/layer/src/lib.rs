//! The AscendCL C interface with the validator behind it, as a shared library for `aclguard run`.
//!
//! Every export is a stub that saves its registers and joins one path, in `entry`. That has `watch`
//! judge the call, and hands it to the vendor's function or to `mock`.
#![cfg(all(
    target_os = "linux",
    target_env = "gnu",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]

mod abi;
mod background;
mod callbacks;
mod callee;
mod entry;
mod frames;
mod loader;
mod mock;
mod plan;
mod process;
mod python;
mod report;
mod sanitizers;
mod scripts;
mod system;
mod threads;
mod torch;
mod trap;
mod unwind;
mod watch;
