//! Each stream's log, and which of its tasks are blamed for a failure.
//!
//! The vendor's runtime keeps one code for each stream, and the next wait for the stream or its device
//! takes it. A wait for an event, a query and a callback learn nothing. They rely on
//! [`task_failures`](aclguard_hal::Streams::task_failures) instead.

use aclguard_hal::{Streams, TaskFailures};

use super::Action;
use super::notices::Notices;
use crate::api::prelude::*;
use crate::storage::{Link, Pooled};

pub(in crate::api) type QueueId = Link<Queue>;

/// What we know of one stream. Its slot may be used again while a [`Point`] names it, which does no
/// harm, since the new stream's ticks are all later.
pub(crate) struct Queue {
    raw: RawStream,
    context: Option<RawContext>,
    device: i32,
    /// The entries of the ledger that stand for it. A default stream may have several.
    entries: usize,
    /// The tasks that have not been settled.
    log: List,
    /// The tick of the last task or callback.
    pub(super) latest: u64,
    /// A failure of any task up to this tick has been blamed already.
    checked: u64,
    /// The backend's count of failures when no task in the log could have added to it.
    failures: u32,
    /// How many threads are queuing a task. The log gets each when its call returns.
    callers: usize,
    /// Those calls overlap, so the log may not show their order.
    has_overlap: bool,
    /// The tick of the last task that was queued like that.
    last_overlap: u64,
    /// How often the tasks of `callers` were blamed, and the last code.
    blames: (u32, AclCode),
    /// How many threads wait for it. It is not destroyed or captured meanwhile.
    pub(super) waiters: usize,
    /// The `Group` that gets its tasks during a capture or an update.
    pub(super) recording: Option<StepId>,
    pub(super) is_captured: bool,
    pub(super) notices: Notices,
    #[cfg(feature = "std")]
    pub(super) history: super::history::History,
    next: Option<QueueId>,
}

impl Pooled for Queue {
    fn spare_link(&mut self) -> &mut Option<QueueId> {
        &mut self.next
    }
}

impl Queue {
    fn count_failures(&self, hal: &impl Streams) -> Option<TaskFailures> {
        // SAFETY: a queue is closed, under the lock, before its stream is destroyed.
        unsafe { hal.task_failures(self.device, self.raw) }.ok()
    }
}

/// The tasks of a stream up to a tick.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::api) struct Point {
    pub queue: QueueId,
    pub tick: u64,
    /// A callback behind this point is told of the bad tasks after this tick.
    #[cfg(feature = "std")]
    pub since: u64,
}

/// A call that is queuing a task.
#[derive(Clone, Copy)]
pub(in crate::api) struct Opened {
    pub queue: QueueId,
    blames: u32,
}

/// What the host has just learnt of a stream.
#[derive(Clone, Copy)]
pub(in crate::api) enum Evidence {
    /// A wait returned this code.
    Failed(AclCode),
    /// A wait for the stream succeeded, and no other wait can have taken its code.
    Clean,
    /// Its tasks after this tick are held back by a callback, so they have not failed.
    HeldAfter(u64),
    None,
}

/// Who is settling tasks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::api) enum Settler {
    /// A thread that may wait.
    Host,
    /// A thread inside some callback.
    InCallback,
    /// The callback that stands right behind the tasks.
    NextCallback,
}

impl TaskLog<'_> {
    pub fn find(&self, raw: RawStream) -> Option<QueueId> {
        self.queues.slots().find(|&id| self.queues[id].entries > 0 && self.queues[id].raw == raw)
    }

    pub fn open_queue(
        &mut self,
        raw: RawStream,
        context: Option<RawContext>,
        device: i32,
    ) -> Option<QueueId> {
        self.tick();
        let id = self.find(raw).or_else(|| {
            self.queues.insert(Queue {
                raw,
                context,
                device,
                entries: 0,
                log: List::default(),
                latest: self.now,
                checked: self.now,
                failures: 0,
                callers: 0,
                has_overlap: false,
                last_overlap: 0,
                blames: (0, AclCode::SUCCESS),
                waiters: 0,
                recording: None,
                is_captured: false,
                notices: Notices::default(),
                #[cfg(feature = "std")]
                history: super::history::History::new(self.now),
                next: None,
            })
        })?;
        self.queues[id].entries += 1;
        Some(id)
    }

    /// Its tasks must be settled. Returns false to be tried again, once other threads' waits are over.
    pub fn close_queue(&mut self, id: QueueId) -> bool {
        let queue = &mut self.queues[id];
        if queue.entries == 1 && queue.waiters > 0 {
            return false;
        }
        queue.entries -= 1;
        if queue.entries == 0 {
            queue.notices = Notices::default();
            #[cfg(feature = "std")]
            self.adopt_history(id);
            self.queues.remove(id);
        }
        true
    }

    /// Every slot that has held a stream.
    pub fn queue_slots(&self) -> impl Iterator<Item = QueueId> + use<> {
        self.queues.slots()
    }

    /// Whether the slot holds a stream of this context.
    pub fn is_of(&self, id: QueueId, context: Option<RawContext>) -> bool {
        self.queues[id].entries > 0 && self.queues[id].context == context
    }

    pub fn is_captured(&self, id: QueueId) -> bool {
        self.queues[id].is_captured
    }

    /// Whether a task of ours may have failed and not have been checked.
    pub fn is_busy(&self, id: QueueId) -> bool {
        self.queues[id].log.first.is_some() || self.queues[id].callers > 0
    }

    /// All that has been queued so far.
    pub fn end_of(&self, queue: QueueId) -> Point {
        Point {
            queue,
            tick: self.queues[queue].latest,
            #[cfg(feature = "std")]
            since: 0,
        }
    }

    /// The first of the tasks that has not been settled.
    pub fn first_pending(&self, point: Point) -> Option<StepId> {
        self.queues[point.queue].log.first.filter(|&step| self.steps[step].tick <= point.tick)
    }

    /// Call it right before the backend is given a task, and [`end_call`](Self::end_call) right after.
    #[inline]
    pub fn begin_call(&mut self, hal: &impl Streams, id: QueueId) -> Opened {
        let queue = &mut self.queues[id];
        if queue.callers > 0 {
            queue.has_overlap = true;
        } else if queue.log.first.is_none() {
            queue.failures = queue.count_failures(hal).map_or(0, |failures| failures.count);
        }
        queue.callers += 1;
        Opened { queue: id, blames: queue.blames.0 }
    }

    /// Logs the task, which has no steps if it is a callback or was not queued. `code` is that of a
    /// call that failed halfway.
    #[inline]
    pub fn end_call(&mut self, call: Opened, task: List, mut code: AclCode) {
        let (tick, queue) = (self.tick(), &mut self.queues[call.queue]);
        queue.callers -= 1;
        if queue.has_overlap {
            (queue.last_overlap, queue.has_overlap) = (tick, queue.callers > 0);
        }
        if let Some(group) = queue.recording {
            return self.add_to_group(group, task, code);
        }
        if queue.blames.0 != call.blames {
            code = queue.blames.1;
        }
        queue.latest = tick;
        #[cfg(feature = "std")]
        if task.first.is_some() {
            queue.history.note_task(tick);
        }
        let log = queue.log;
        self.stamp(task, tick, code);
        self.queues[call.queue].log = self.concatenate(log, task);
    }

    /// Keeps the stream for a wait, and gives what that will cover.
    pub fn begin_wait(&mut self, id: QueueId) -> (RawStream, Point) {
        self.queues[id].waiters += 1;
        (self.queues[id].raw, self.end_of(id))
    }

    /// `is_alone` says that no wait for a device is in progress.
    pub fn end_wait(&mut self, hal: &impl Streams, point: Point, has_ended: bool, is_alone: bool) {
        let queue = &mut self.queues[point.queue];
        queue.waiters -= 1;
        if has_ended {
            let is_alone = is_alone && queue.waiters == 0;
            self.check(hal, point, if is_alone { Evidence::Clean } else { Evidence::None });
        }
    }

    /// Looks for a failure among tasks that are complete. One that is found later is not theirs.
    pub fn check(&mut self, hal: &impl Streams, point: Point, evidence: Evidence) {
        if point.tick > self.queues[point.queue].checked && self.first_pending(point).is_some() {
            self.blame(hal, point.queue, evidence);
            self.queues[point.queue].checked = point.tick;
        }
    }

    /// If a task of the stream has failed, blames all that can have run and are not known to be good.
    pub fn blame(&mut self, hal: &impl Streams, id: QueueId, evidence: Evidence) {
        let queue = &mut self.queues[id];
        let failures = queue.count_failures(hal);
        let is_exact = failures.is_some_and(|failures| !failures.includes_other_streams);
        let code = match (evidence, failures) {
            (Evidence::Failed(code), _) if !is_exact => code,
            (Evidence::Clean, _) if !is_exact => return,
            (_, Some(failures)) if failures.count != queue.failures => failures.latest,
            _ => return,
        };
        queue.failures = failures.map_or(0, |failures| failures.count);
        let (last, may_be_queuing) = match evidence {
            Evidence::HeldAfter(tick) => (tick.max(queue.last_overlap), queue.has_overlap),
            Evidence::Failed(_) | Evidence::Clean | Evidence::None => (u64::MAX, true),
        };
        let mut has_blamed = may_be_queuing && queue.callers > 0;
        if has_blamed {
            queue.blames = (queue.blames.0.wrapping_add(1), code);
        }
        let mut next = queue.log.first;
        while let Some(step) = next.map(|it| &mut self.steps[it]).filter(|it| it.tick <= last) {
            has_blamed |= step.tick > queue.checked;
            if step.tick > queue.checked && step.code == AclCode::SUCCESS {
                step.code = code;
            }
            next = step.next;
        }
        if has_blamed {
            queue.notices.note_fault(code, queue.checked);
        }
    }

    /// Settles the tasks up to `goal`, which are complete, and those of other streams that they waited for.
    ///
    /// It stops at a stream that is idle and that a wait can tell more about, and returns that. The
    /// caller then waits for it and [checks](Self::check) the point.
    pub fn settle(
        &mut self,
        ledger: &mut Ledger<'_>,
        hal: &impl Streams,
        goal: Point,
        settler: Settler,
    ) -> Option<Point> {
        let mut at = goal;
        loop {
            let Some(first) = self.first_pending(at) else {
                if at == goal {
                    return None;
                }
                at = goal;
                continue;
            };
            let (step, queue) = (&self.steps[first], &self.queues[at.queue]);
            let tick = step.tick;
            if let Action::After(earlier) = step.action
                && self.first_pending(earlier).is_some()
            {
                at = earlier;
            } else if tick > queue.checked {
                let is_idle = queue.latest <= at.tick && queue.callers == 0 && !queue.is_captured;
                let is_surely_good = |failures: TaskFailures| {
                    !failures.includes_other_streams && failures.count == queue.failures
                };
                if settler == Settler::Host
                    && is_idle
                    && !queue.count_failures(hal).is_some_and(is_surely_good)
                {
                    return Some(at);
                }
                let is_held = settler == Settler::NextCallback && at.queue == goal.queue;
                let evidence =
                    if is_held { Evidence::HeldAfter(goal.tick) } else { Evidence::None };
                self.check(hal, at, evidence);
            } else {
                let (next, _fault) = self.settle_task(ledger, first, None);
                self.free(Some(first), next);
                let queue = &mut self.queues[at.queue];
                queue.log.first = next;
                #[cfg(feature = "std")]
                queue.history.note_result(tick, _fault);
            }
        }
    }
}
