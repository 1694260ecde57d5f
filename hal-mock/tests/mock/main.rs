//! The simulated NPU, through its public interface.

mod callbacks;
mod contexts;
mod events;
mod faults;
mod inspection;
mod kernels;
mod memory;
mod pump;
mod rig;
mod scheduling;
mod streams;
mod threads;
mod time;
