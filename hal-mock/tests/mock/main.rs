//! The simulated NPU, through its public interface.

mod callbacks;
mod contexts;
mod events;
mod faults;
mod graphs;
mod inspection;
mod kernels;
mod logs;
mod media;
mod memory;
mod models;
mod profiling;
mod pump;
mod rig;
mod scheduling;
mod stream_lock;
mod streams;
mod threads;
mod time;
