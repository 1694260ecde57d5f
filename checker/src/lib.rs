//! Text in, findings out: the readers of `.acl` files and of source code, and the renderers behind `aclguard check`.
//!
//! The crate does no I/O of its own, so it also builds for WASM. It serves the `aclguard` command,
//! and its Rust interface is not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]
#![cfg_attr(
    not(feature = "source"),
    expect(dead_code, reason = "the readers of source code use it")
)]

mod acl;
mod diagnostic;
pub mod explain;
mod language;
mod lines;
mod model;
mod options;
mod program;
pub mod recording;
pub mod render;
mod shown;
#[cfg(feature = "source")]
pub mod source;
mod sources;
mod suggest;
pub mod timeline;
mod vendor;

pub use acl::{check, check_on};
pub use diagnostic::{Caller, Diagnostic, InputError, Place, Report, Summary, Tally};
pub use language::Language;
pub use lines::whole_text;
pub use options::{FileContents, Files, NoFiles, Options, parse_chip, parse_rule, parse_run_mode};
