//! What a callback is told of the work before it.
//!
//! A task is *bad* if it was blamed, or if it read tainted bytes. A callback hears of those since the
//! stream's previous callback. Through an event, it hears of those since that stream's previous record.

use crate::api::prelude::*;
use crate::platform;

/// The tasks with a tick after `since`, up to `last`.
#[derive(Clone, Copy, Default)]
struct Batch {
    since: u64,
    last: u64,
}

#[derive(Default)]
pub(super) struct History {
    opened_at: u64,
    last_task: u64,
    last_bad: Option<(u64, Fault)>,
    before_record: Batch,
    before_callback: Batch,
    /// The thread that last got an error for a bad task, and that task's tick.
    told: (u64, u64),
}

impl History {
    pub fn new(now: u64) -> Self {
        let empty = Batch { since: now, last: now };
        Self { opened_at: now, before_record: empty, before_callback: empty, ..Self::default() }
    }

    #[inline]
    pub fn note_task(&mut self, tick: u64) {
        self.last_task = tick;
    }

    pub fn note_result(&mut self, tick: u64, fault: Option<Fault>) {
        self.last_bad = fault.map(|fault| (tick, fault)).or(self.last_bad);
    }
}

impl TaskLog<'_> {
    /// The point of a record or a callback that is about to be queued. Two with no task between them
    /// stand for the same work.
    pub fn end_batch(&mut self, id: QueueId, is_callback: bool) -> Point {
        let end = self.end_of(id);
        let History { last_task, before_record, before_callback, told, .. } =
            &mut self.queues[id].history;
        let batch = if is_callback { before_callback } else { before_record };
        if *last_task > batch.last {
            *batch = Batch { since: batch.last, last: *last_task };
        }
        let known = if told.0 == platform::thread() { told.1 } else { 0 };
        Point { since: batch.since.max(known), ..end }
    }

    /// This thread has got an error with `code`, so its later callbacks need not hear of that again.
    pub fn note_told(&mut self, id: QueueId, code: AclCode) {
        let history = &mut self.queues[id].history;
        if let Some((tick, _)) = history.last_bad.filter(|(_, fault)| fault.code == code) {
            history.told = (platform::thread(), tick);
        }
    }

    /// The fault of a bad task before a point that has been settled. A later one may hide an earlier
    /// one, and so counts too.
    pub fn fault_before(&self, point: Point) -> Option<Fault> {
        let history = &self.queues[point.queue].history;
        let bad = if history.opened_at <= point.tick { history.last_bad } else { self.orphan };
        bad.filter(|(tick, _)| *tick > point.since).map(|(_, fault)| fault)
    }

    /// Keeps what a wait for one of the stream's events may yet need, since its slot will be used again.
    pub(super) fn adopt_history(&mut self, id: QueueId) {
        self.orphan = self.queues[id].history.last_bad.or(self.orphan);
    }
}
