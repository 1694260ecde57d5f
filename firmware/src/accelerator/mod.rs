//! A simulated accelerator that shares the CPU's memory. It stands where a board's driver would.
//!
//! Queued work runs only when a wait needs it, so a missing wait would give wrong bytes.

mod arena;
mod hal;
mod queue;

use core::cell::{Cell, RefCell};
use core::num::NonZeroUsize;

use aclguard_core::hal::{AclCode, HalResult, RawEvent, RawStream};
use heapless::LinearMap;

use self::arena::Arena;
use self::queue::{Queue, Task, TaskId};
use crate::TASKS_CAN_FAIL;

const MOST_EVENTS: usize = 16;
/// The code of a task that has failed.
pub const FAULT: AclCode = AclCode::RT_SYS_DMA;

/// One device with one context. It is not `Sync`, so the context is current wherever it is used.
pub struct Accelerator {
    is_initialized: Cell<bool>,
    device_users: Cell<u32>,
    live_streams: Cell<u32>,
    last_handle: Cell<NonZeroUsize>,
    /// Every live event, with its latest record.
    events: RefCell<LinearMap<RawEvent, Option<TaskId>, MOST_EVENTS>>,
    arena: RefCell<Arena>,
    queue: RefCell<Queue>,
    fails_next_fill: Cell<bool>,
    failures: Cell<u32>,
    /// The stream whose next wait returns the fault.
    failed_stream: Cell<Option<RawStream>>,
}

impl Accelerator {
    /// The accelerator, the first time that this is called.
    pub fn take() -> Option<Self> {
        Some(Self {
            is_initialized: Cell::new(false),
            device_users: Cell::new(0),
            live_streams: Cell::new(0),
            last_handle: Cell::new(hal::CONTEXT.0),
            events: RefCell::default(),
            arena: RefCell::new(Arena::take()?),
            queue: RefCell::new(Queue::new()),
            fails_next_fill: Cell::new(false),
            failures: Cell::new(0),
            failed_stream: Cell::new(None),
        })
    }

    /// Makes the next queued fill fail when its turn comes, if tasks can.
    pub fn fail_next_fill(&self) {
        self.fails_next_fill.set(true);
    }

    /// Whether all that was created has been released.
    pub fn is_shut_down(&self) -> bool {
        !self.is_initialized.get()
            && self.device_users.get() == 0
            && self.live_streams.get() == 0
            && self.events.borrow().is_empty()
            && self.arena.borrow().is_unused()
            && self.queue.borrow().oldest().is_none()
    }

    fn new_handle(&self) -> HalResult<NonZeroUsize> {
        let handle = self.last_handle.get().checked_add(1).ok_or(AclCode::RT_INTERNAL_ERROR)?;
        self.last_handle.set(handle);
        Ok(handle)
    }

    fn latest_record(&self, event: RawEvent) -> HalResult<Option<TaskId>> {
        Ok(*self.events.borrow().get(&event).ok_or(AclCode::RT_INVALID_HANDLE)?)
    }

    /// A full queue makes the caller wait for room.
    ///
    /// # Safety
    ///
    /// Running `task` must be sound at any time until a wait has covered it.
    unsafe fn submit(&self, stream: Option<RawStream>, task: Task) -> TaskId {
        loop {
            let pushed = self.queue.borrow_mut().push(stream, task);
            match pushed {
                Some(id) => return id,
                None => self.run_through(Queue::oldest),
            };
        }
    }

    /// Runs the task that `pick` names, after all that must come before it.
    fn run_through(&self, pick: impl FnOnce(&Queue) -> Option<TaskId>) -> bool {
        let Some(goal) = pick(&self.queue.borrow()) else { return false };
        // The queue is not borrowed while a task runs, as that may be a callback.
        let next = || self.queue.borrow_mut().pop_towards(goal);
        while let Some(task) = next() {
            if TASKS_CAN_FAIL && let Task::Fail { stream } = task {
                self.failures.update(|count| count.wrapping_add(1));
                self.failed_stream.set(stream);
            }
            // SAFETY: the caller of `submit` vouched for it, and it has left the queue for good.
            unsafe { task.run() };
        }
        true
    }

    fn drain(&self, stream: Option<RawStream>) {
        self.run_through(|queue| queue.newest_on(stream));
    }
}
