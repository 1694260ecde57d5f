//! The tasks of all streams, in the order in which they were queued.

use core::ffi::c_void;
use core::num::NonZeroU64;

use aclguard_core::hal::{CallbackFn, RawStream};
use heapless::Vec;

const MOST_TASKS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TaskId(NonZeroU64);

#[derive(Clone, Copy)]
pub enum Task {
    Copy { target: *mut u8, source: *const u8, count: usize },
    Fill { target: *mut u8, value: u8, count: usize },
    Call { function: CallbackFn, data: *mut c_void },
    Fail { stream: Option<RawStream> },
    Record,
    Wait { record: TaskId },
}

impl Task {
    /// # Safety
    ///
    /// Its ranges must be valid, apart and otherwise unused, and its call must be sound.
    pub unsafe fn run(self) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Copy { target, source, count } => {
                    target.copy_from_nonoverlapping(source, count)
                }
                Self::Fill { target, value, count } => target.write_bytes(value, count),
                Self::Call { function, data } => function(data),
                Self::Fail { .. } | Self::Record | Self::Wait { .. } => {}
            }
        }
    }
}

struct Entry {
    id: TaskId,
    stream: Option<RawStream>,
    task: Task,
}

pub struct Queue {
    entries: Vec<Entry, MOST_TASKS>,
    next_id: TaskId,
}

impl Queue {
    pub const fn new() -> Self {
        Self { entries: Vec::new(), next_id: TaskId(NonZeroU64::MIN) }
    }

    /// `None` if it is full.
    pub fn push(&mut self, stream: Option<RawStream>, task: Task) -> Option<TaskId> {
        let id = self.next_id;
        self.entries.push(Entry { id, stream, task }).ok()?;
        self.next_id = TaskId(id.0.saturating_add(1));
        Some(id)
    }

    pub fn oldest(&self) -> Option<TaskId> {
        self.entries.first().map(|entry| entry.id)
    }

    pub fn newest_on(&self, stream: Option<RawStream>) -> Option<TaskId> {
        self.entries.iter().rfind(|entry| entry.stream == stream).map(|entry| entry.id)
    }

    /// Removes a task that can run now and that `goal` needs, and at last `goal` itself.
    pub fn pop_towards(&mut self, goal: TaskId) -> Option<Task> {
        let mut head = self.head_of_stream_with(goal)?;
        // A record is older than the waits for it, so this ends.
        while let Task::Wait { record } = self.entries[head].task
            && let Some(earlier) = self.head_of_stream_with(record)
        {
            head = earlier;
        }
        Some(self.entries.remove(head).task)
    }

    /// `None` if that task has run.
    fn head_of_stream_with(&self, id: TaskId) -> Option<usize> {
        let stream = self.entries.iter().find(|entry| entry.id == id)?.stream;
        self.entries.iter().position(|entry| entry.stream == stream)
    }
}
