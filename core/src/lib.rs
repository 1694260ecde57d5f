//! Knows the rules of AscendCL, the interface to Huawei's Ascend NPUs, and says which call breaks
//! one, which earlier call made it so, and how to fix it.
//!
//! The crate is `no_std` and needs no allocator. Its features:
//!
//! | Feature | Adds |
//! |---|---|
//! | `alloc` | Tables that grow, in place of [`storage!`] |
//! | `std` (default) | `alloc`, a lock for many threads, and reading of `aclInit`'s configuration |
#![no_std]
#![expect(
    clippy::result_large_err,
    reason = "a finding is plain data, and there may be no allocator to box it"
)]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod chip;
#[allow(missing_docs, reason = "mostly internal")]
mod config;
#[allow(missing_docs, reason = "mostly internal")]
mod finding;
mod order;
mod platform;
mod rules;
#[allow(missing_docs, reason = "mostly internal")]
mod runtime;
#[allow(missing_docs, reason = "mostly internal")]
mod storage;
#[allow(missing_docs, reason = "mostly internal")]
mod validator;

pub use chip::Chip;
pub use finding::{Finding, Site};
pub use rules::{Rule, Severity};
pub use storage::{Full, Storage, TableKind};

/// What the other crates of the workspace build on. Not part of the public API.
#[doc(hidden)]
pub mod internal {
    pub use crate::config::{ConfigFile, MOST_CONFIG_BYTES};
    pub use crate::finding::{Names, Object, ObjectKind, Sink, SiteNames, Text};
    pub use crate::platform::*;
    pub use crate::runtime::{CallError, Checked, Output};
    pub use crate::storage::{Capacities, FixedStorage, Lent};
    pub use crate::validator::call::*;
    pub use crate::validator::decode::{Arg, Decoder, is_modelled};
    pub use crate::validator::{Halt, Origin, Outcome, Policy, Settings, Ticket, Validator};
}
