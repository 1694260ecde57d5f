//! Picks the next task, and runs what of it can run under the lock.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;

use super::cost;
use super::graphs::Role;
use super::reports::{Due, Report};
use super::streams::{Queued, Running, Stream};
use crate::kernel::Kernel;
use crate::prelude::*;

/// A ranking lapses after this many tasks, so that a stream that refills itself starves no other.
const TASKS_PER_DRAW: u32 = 4096;

/// A task is picked among at most this many streams, so that its cost does not grow with their number.
const MOST_CANDIDATES: usize = 16;

pub(crate) struct Scheduler {
    /// The streams with a queued task, so that idle ones cost nothing.
    busy: BTreeSet<RawStream>,
    random: Rng,
    tasks_started: u64,
}

impl Default for Scheduler {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Scheduler {
    pub(super) fn new(seed: u64) -> Self {
        Self { busy: BTreeSet::new(), random: Rng::with_seed(seed), tasks_started: 0 }
    }

    pub(super) fn mark_busy(&mut self, stream: RawStream) {
        self.busy.insert(stream);
    }

    pub(super) fn mark_idle(&mut self, stream: RawStream) {
        self.busy.remove(&stream);
    }

    /// A number that stays the same for as long as no task starts, or `None` if no task is queued.
    #[cfg(not(target_family = "wasm"))]
    pub fn backlog(&self) -> Option<u64> {
        (!self.busy.is_empty()).then_some(self.tasks_started)
    }
}

/// How one wait chooses among the streams that can run.
///
/// A fresh draw for each task interleaves streams finely, but almost never lets a long stream finish
/// before a short one starts. So half of all waits rank the streams instead, and always take the best.
#[derive(Clone, Copy, Default)]
pub(crate) struct Order {
    ranking: Option<u64>,
    tasks_left: u32,
}

impl Order {
    /// The seed of the ranking for the next task.
    fn next_ranking(&mut self, random: &mut Rng) -> u64 {
        if self.tasks_left == 0 {
            self.ranking = random.bool().then(|| random.u64(..));
            self.tasks_left = TASKS_PER_DRAW;
        }
        self.tasks_left -= 1;
        self.ranking.unwrap_or_else(|| random.u64(..))
    }
}

/// A task that has left its queue. If it has a job, it holds its stream until that is done.
#[must_use]
pub(crate) struct Started {
    pub stream: RawStream,
    pub job: Option<Job>,
}

/// The caller's code, to run with the lock released.
pub(crate) enum Job {
    Kernel(Kernel),
    Model(Box<Run>),
    HostFunction(Callback),
}

impl State {
    /// The virtual time at which the stream's next task would start; `None` if none can.
    fn next_start(&self, handle: RawStream) -> Option<Duration> {
        let stream = self.streams.get(&handle)?;
        let next = stream.queue.front().filter(|_| stream.running.is_none())?;
        if let Task::WaitForValue { address, flag, value } = next.task
            && let Ok(word) = self.word_at(handle, address)
            && !aclguard_hal::table::ends_value_wait(word, flag, value)
        {
            return None;
        }
        Some(next.task.released_at()?.max(next.queued_at).max(stream.clock))
    }

    fn word_at(&self, stream: RawStream, address: usize) -> Outcome<u64> {
        let word = self.kernel_memory(stream, address, size_of::<u64>());
        // SAFETY: the lock keeps those bytes valid.
        let word = word.map(|word| unsafe { word.cast::<u64>().read_unaligned() });
        // Our filling of fresh memory is a negative number, which would hold even a wait for 0.
        word.map(|word| if word.to_ne_bytes() == [super::heap::FRESH_BYTE; 8] { 0 } else { word })
            .map_err(|reason| {
                Failure::new(
                    AclCode::RT_AICORE_EXCEPTION,
                    format!("a wait used a bad address: {reason}"),
                )
            })
    }

    /// Starts a task if any can start, or else ends one that has waited for other ranks.
    pub fn start_task(&mut self, order: &mut Order) -> Option<Started> {
        let Some((handle, start)) = self.pick_stream(order) else {
            return self.advance_exchanges().map(|stream| Started { stream, job: None });
        };
        self.exchanges.note_work();
        let stream = self.streams.get_mut(&handle)?;
        let Queued { task, mark, .. } = stream.queue.pop_front()?;
        if stream.queue.is_empty() {
            self.scheduler.busy.remove(&handle);
        }
        stream.clock = start;
        stream.running = Some(Running::new(mark, &task));
        self.scheduler.tasks_started += 1;
        self.note_progress();
        Some(Started { stream: handle, job: self.execute(handle, task, start) })
    }

    fn pick_stream(&mut self, order: &mut Order) -> Option<(RawStream, Duration)> {
        let (busy, mut random) = (&self.scheduler.busy, self.scheduler.random.clone());
        let mut next_order = *order;
        let ranking = next_order.next_ranking(&mut random);
        // The ranking also says where the candidates begin, so any stream may come first.
        let (first, last) = (busy.first()?.0, busy.last()?.0);
        let gap = (last.get() - first.get()) as u64;
        let pivot = RawStream(first.saturating_add((ranking % (gap + 1)) as usize));
        let picked = (busy.range(pivot..).chain(busy.range(..pivot)))
            .filter_map(|handle| Some((*handle, self.next_start(*handle)?)))
            .take(MOST_CANDIDATES)
            .max_by_key(|(handle, _)| rank(ranking, *handle))?;
        // Drawing only for a real choice keeps idle polls from changing the order of later work.
        (self.scheduler.random, *order) = (random, next_order);
        Some(picked)
    }

    /// Runs the task and ends it, unless it needs the caller's code or a thread of the caller's.
    fn execute(&mut self, stream: RawStream, task: Task, start: Duration) -> Option<Job> {
        let (mut duration, mut outcome) = (Duration::ZERO, Ok(()));
        match task {
            Task::Kernel(kernel) => return Some(Job::Kernel(kernel)),
            Task::HostFunction(callback) => return Some(Job::HostFunction(callback)),
            Task::Model(run) => return Some(Job::Model(run)),
            Task::Exchange(parts) => {
                self.start_exchange(stream, parts);
                return None;
            }
            Task::Stamp(text) => self.trace_stamp(stream, text),
            Task::Grouped { group, slot } => {
                return self.execute(stream, self.grouped_kernel(group, slot), start);
            }
            Task::Replay(replay) => {
                self.start_replay(stream, *replay, start);
                return None;
            }
            Task::Update { group, slot, kernel } => {
                (duration, outcome) = (cost::TASK, self.run_update(group, slot, kernel));
            }
            Task::Report { callback, blocking } => {
                let report = Report { callback: Due::Launched(callback), blocking, due_at: start };
                self.streams.get_mut(&stream)?.reports.push_back(report);
                if blocking {
                    return None;
                }
            }
            Task::Media(work) => {
                (duration, outcome) = self.run_media(self.streams.get(&stream)?.device, *work);
            }
            Task::Frame(frame) => {
                let Stream { context, device, .. } = *self.streams.get(&stream)?;
                let callback = Due::Frame(self.deliver_frame(context, device, *frame));
                let report = Report { callback, blocking: true, due_at: start };
                self.streams.get_mut(&stream)?.reports.push_back(report);
                return None;
            }
            Task::Transfer(transfer) => {
                (duration, outcome) = (transfer.cost(), self.run_transfer(&transfer));
            }
            Task::Fault(failure) => (duration, outcome) = (cost::TASK, Err(failure)),
            Task::WaitForValue { address, .. } => outcome = self.word_at(stream, address).map(drop),
            Task::Free(address) => outcome = self.free(address, false),
            Task::Branch(branch) => {
                (duration, outcome) = (cost::TASK, self.branch(stream, *branch))
            }
            Task::Count(counters, change) => counters.apply(change),
            Task::WaitForCount { counters, clears: true, .. } => {
                counters.apply(super::Change::Set(0))
            }
            Task::WaitForCount { .. } => {}
            Task::Raise(signal) => signal.raise(start),
            Task::Clear(signal) | Task::WaitForNotify(signal) => signal.clear(),
            Task::Record | Task::WaitFor(_) | Task::WaitForLatch(_) => {}
        }
        self.end_task(stream, duration, outcome);
        None
    }

    /// Ends the stream's running task, unless the stream was destroyed meanwhile.
    pub fn end_task(&mut self, handle: RawStream, duration: Duration, outcome: Outcome) {
        let Some(stream) = self.streams.get_mut(&handle) else { return };
        let Some(running) = stream.running.take() else { return };
        let time = stream.clock..stream.clock.saturating_add(duration);
        stream.clock = time.end;
        let (end, role, drained) = (End::Ran(stream.clock), stream.role, stream.queue.is_empty());
        if let Some(kind) = running.traced_as.filter(|_| !time.is_empty()) {
            self.trace_task(handle, kind, time);
        }
        if let Err(failure) = outcome {
            self.record_fault(&running.mark, failure);
        }
        running.end(end);
        if let (Role::Lane(graph), true) = (role, drained) {
            self.end_replay_if_done(graph);
        }
        self.note_progress();
    }
}

/// Uses the generator as a hash, in 64 bits so that WebAssembly draws the same order.
fn rank(ranking: u64, stream: RawStream) -> u64 {
    let scattered = Rng::with_seed(stream.0.get() as u64).u64(..);
    Rng::with_seed(ranking ^ scattered).u64(..)
}
