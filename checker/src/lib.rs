//! Text in, findings out: the reader of `.acl` files and the renderers behind `aclguard check`.
//!
//! The crate does no I/O of its own, so it also builds for WASM. It serves the `aclguard` command,
//! and its Rust interface is not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod acl;
mod diagnostic;
pub mod explain;
mod lines;
mod model;
mod options;
#[expect(dead_code, reason = "partly for readers of source code")]
mod program;
pub mod render;
#[expect(dead_code, reason = "partly for readers of source code")]
mod sources;
mod suggest;
pub mod timeline;
mod vendor;

pub use acl::{check, check_on};
pub use diagnostic::{Caller, Diagnostic, InputError, Place, Report, Summary, Tally};
pub use options::{FileContents, Files, NoFiles, Options, parse_chip, parse_rule, parse_run_mode};
