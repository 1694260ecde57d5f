//! HCCL: communicators, and the operations between their ranks.

mod communicator;
mod operations;

pub use communicator::Communicator;
pub use operations::Collectives;
