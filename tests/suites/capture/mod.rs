//! Capture modes, the stream budget, and arbitrary calls on graphs.
#![expect(clippy::result_large_err, reason = "the validator returns a finding by value")]

mod arbitrary;
mod budget;
mod caller;
mod modes;
