//! What most of the simulator uses: the backend's types, failures, the state and its tasks.

pub(crate) use aclguard_hal::table::Function;
pub(crate) use aclguard_hal::*;

pub(crate) use crate::device::handles::stored;
pub(crate) use crate::device::{
    Buffer, Callback, Collection, End, Heap, Lender, Mark, Order, Pool, Record, Run, Scaling,
    Started, State, Task, Work,
};
pub(crate) use crate::failure::{Failure, Outcome, fail, require};
pub(crate) use crate::shared::Shared;
pub(crate) use crate::thread::{PerThread, Simulating, ThreadKey};
pub(crate) use crate::wait::{Ended, Goal, Limit, Status};
pub(crate) use crate::{Builder, MockNpu};
