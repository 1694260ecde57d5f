//! Capture modes, the stream budget, and arbitrary calls on graphs.

mod arbitrary;
mod budget;
mod caller;
mod modes;
