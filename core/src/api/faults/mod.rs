//! Follows a failed task to all the bytes that it may have spoilt.
//!
//! The host hears of a failure long after the task was queued, and never which task it was. So each
//! stream keeps a log of the bytes that its tasks read and write. A failure is blamed on every task in
//! that log. Once the host knows that tasks are complete, it *settles* them, in the order in which they
//! ran: one that was blamed, or that read tainted bytes, taints what it wrote, and any other cleans
//! what it overwrote. A task is settled before the validator hears that it is complete, so the taint is
//! up to date for every access that the validator allows.
//!
//! This module is the bookkeeping, and runs under the runtime's lock. `queuing` and `waiting` drive it.

mod graphs;
#[cfg(feature = "std")]
mod history;
mod notices;
mod queues;
mod steps;
mod taint;

pub(super) use self::notices::Listener;
pub(crate) use self::queues::Queue;
pub(super) use self::queues::{Evidence, Opened, Point, QueueId, Settler};
pub(crate) use self::steps::Step;
pub(super) use self::steps::{Action, List, StepId, Use};
pub(crate) use self::taint::Taint;
pub(super) use self::taint::{Extent, Part, Taints};
use crate::api::prelude::*;
use crate::storage::{Backing, Pool};

/// Why some bytes cannot be trusted.
#[derive(Clone, Copy)]
pub(super) struct Fault {
    pub code: AclCode,
    /// Where the task that is blamed was queued.
    pub task: Site,
}

/// The tasks that have not been settled, and those of graphs.
pub(super) struct TaskLog<'s> {
    queues: Pool<'s, Queue>,
    steps: Pool<'s, Step>,
    /// The last tick given out. One counter stamps the tasks of all streams.
    now: u64,
    /// Some graph has held a task that is known to be broken, so no replay can be taken to be harmless.
    has_broken_graph: bool,
    /// The latest bad task of any stream that has been destroyed.
    #[cfg(feature = "std")]
    orphan: Option<(u64, Fault)>,
}

impl<'s> TaskLog<'s> {
    pub fn new(queues: Backing<'s, Queue>, steps: Backing<'s, Step>) -> Self {
        Self {
            queues: Pool::new(queues),
            steps: Pool::new(steps),
            now: 0,
            has_broken_graph: false,
            #[cfg(feature = "std")]
            orphan: None,
        }
    }

    fn tick(&mut self) -> u64 {
        self.now += 1;
        self.now
    }
}
