//! Plays calls through the validator, and turns its findings into diagnostics. It also reads `.acl`
//! files, and records timelines.
//!
//! The crate does no I/O of its own, so it also builds for WASM. It serves the `aclguard` command,
//! and its Rust interface is not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod acl;
pub mod allow;
pub mod binder;
mod diagnostic;
pub mod language;
pub mod lines;
pub mod model;
mod options;
pub mod player;
pub mod rank_table;
pub mod ranks;
pub mod recording;
pub mod shown;
pub mod sources;
pub mod timeline;
pub mod vendor;
pub mod words;

pub use acl::{check, check_on, check_text};
pub use diagnostic::{
    Caller, Coverage, Diagnostic, Fix, InputError, Place, Report, Summary, Tally,
};
pub use language::Language;
pub use lines::whole_text;
pub use options::{FileContents, Files, NoFiles, Options, parse_chip, parse_rule, parse_run_mode};
