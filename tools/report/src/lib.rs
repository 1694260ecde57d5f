//! Findings, codes and logs in words: the renderers, and what is behind `aclguard explain`.
//!
//! Its Rust interface is not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]

pub mod explain;
pub mod identity;
pub mod render;
