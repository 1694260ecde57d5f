//! Streams: their queues, and what becomes of tasks that fail or are dropped.

use std::cell::Cell;
use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use aclguard_hal::table::known;

use super::contexts::Health;
use super::graphs::{Grouping, Role};
use super::reports::Report;
use super::unknown_handle;
use crate::prelude::*;

pub(crate) struct Stream {
    pub(super) context: RawContext,
    pub(super) device: i32,
    /// The virtual time at which its latest task ended, or at which the running one began.
    pub(super) clock: Duration,
    pub(super) queue: VecDeque<Queued>,
    pub(super) running: Option<Running>,
    pub(super) subscriber: Option<u64>,
    /// Since its first host function, the runtime serves its callbacks too.
    pub has_host_function: bool,
    /// Callbacks that the stream has reached, and that its subscriber has yet to serve.
    pub(super) reports: VecDeque<Report>,
    pub(super) role: Role,
    pub(super) grouping: Grouping,
    /// The graph whose replay is its running task.
    pub(super) replaying: Option<RawGraph>,
    pub(super) failures: aclguard_hal::TaskFailures,
    pub stops_on_failure: bool,
    pub settings: StreamSettings,
    /// The first fault that no wait has returned yet, with the serial of its task.
    fault: Option<(u64, Failure)>,
}

/// The host's waits pass over a stream with any of these flags.
const NEVER_AWAITED: u32 = (known("ACL_STREAM_PERSISTENT")
    | known("ACL_STREAM_CPU_SCHEDULE")
    | known("ACL_STREAM_DEVICE_USE_ONLY")) as u32;

thread_local! {
    /// The serial of the task that this thread queued last.
    pub(crate) static LAST_TASK: Cell<u64> = const { Cell::new(0) };
}

/// What a program sets and reads back. Only the flags have an effect: on the host's waits.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct StreamSettings {
    pub priority: u32,
    pub flags: u32,
    pub overflow_switch: u32,
    pub tag: u32,
    pub caches_operator_info: u32,
    /// The most cube and vector cores that its kernels may take.
    pub core_limits: [Option<u32>; 2],
}

#[derive(Clone)]
pub(super) struct Queued {
    pub task: Task,
    pub mark: Mark,
    /// The host's time at the launch, before which the task cannot start.
    pub queued_at: Duration,
}

/// A task that has left the queue, and holds the stream until it ends.
pub(super) struct Running {
    pub mark: Mark,
    /// `None` for a model's run, which traces itself and its operators.
    pub traced_as: Option<&'static str>,
    /// Later tasks that were dropped. They end with this one, or a wait for them would end too soon.
    dropped: Vec<(Mark, Failure)>,
}

impl Running {
    pub fn new(mark: Mark, task: &Task) -> Self {
        let traced_as = (!matches!(task, Task::Model(_))).then(|| task.kind());
        Self { mark, traced_as, dropped: Vec::new() }
    }

    pub fn end(self, end: End) {
        self.mark.set_end(end);
        for (mark, failure) in self.dropped {
            mark.set_end(End::Dropped(failure));
        }
    }
}

impl Stream {
    pub(super) fn new(context: RawContext, device: i32) -> Self {
        Self {
            context,
            device,
            clock: Duration::ZERO,
            queue: VecDeque::new(),
            running: None,
            subscriber: None,
            has_host_function: false,
            reports: VecDeque::new(),
            role: Role::Plain,
            grouping: Grouping::None,
            replaying: None,
            failures: super::failures::NONE,
            stops_on_failure: false,
            settings: StreamSettings::default(),
            fault: None,
        }
    }

    pub fn is_lane(&self) -> bool {
        matches!(self.role, Role::Lane(_))
    }

    pub fn pending_tasks(&self) -> usize {
        // A blocking callback is the running task.
        let unserved = self.reports.iter().filter(|report| !report.blocking).count();
        if self.is_lane() {
            return unserved;
        }
        self.queue.len() + usize::from(self.running.is_some()) + unserved
    }

    /// The mark that ends when all that is queued now has ended.
    pub(super) fn tail(&self, handle: RawStream) -> Mark {
        let queued = self.queue.back().map(|queued| &queued.mark);
        let last = queued.or(self.running.as_ref().map(|running| &running.mark));
        last.cloned().unwrap_or_else(|| {
            let idle = Mark::new(self.context, handle, u64::MAX);
            idle.set_end(End::Ran(self.clock));
            idle
        })
    }
}

stored!(RawStream, Stream, "stream", streams);

/// Finding the stream that a call names.
impl State {
    pub(super) fn stream(&self, handle: RawStream) -> Outcome<&Stream> {
        self.streams.get(&handle).ok_or_else(|| unknown_handle("stream", handle.0))
    }

    /// A live stream of any context. Only the default stream needs a current one.
    pub fn live_stream(&self, stream: Option<RawStream>) -> Outcome<RawStream> {
        match stream {
            Some(handle) if self.stream(handle)?.is_lane() => {
                Err(unknown_handle("stream", handle.0))
            }
            Some(handle) => Ok(handle),
            None => self.current_context().map(|(_, context)| context.default_stream),
        }
    }

    pub fn device_of(&self, stream: Option<RawStream>) -> Outcome<i32> {
        Ok(self.stream(self.live_stream(stream)?)?.device)
    }

    /// A stream of the current context.
    pub(super) fn own_stream(&self, stream: Option<RawStream>) -> Outcome<RawStream> {
        let handle = self.live_stream(stream)?;
        if self.stream(handle)?.context != self.current_context()?.0 {
            let reason = format!("stream {:#x} belongs to another context", handle.0);
            return fail(AclCode::RT_STREAM_CONTEXT, reason);
        }
        Ok(handle)
    }

    /// A stream that can take a task.
    pub fn launch_stream(&self, stream: Option<RawStream>) -> Outcome<RawStream> {
        let handle = self.own_stream(stream)?;
        self.check_not_stopped(self.stream(handle)?.context).map(|()| handle)
    }

    /// Checks that the stream is one that the caller may destroy.
    pub fn check_destroyable(&mut self, handle: RawStream) -> Outcome {
        if let Err(failure) = self.stream(handle) {
            return self.invalid_release(failure);
        }
        self.check_not_captured(handle)?;
        if self.own_stream(Some(handle))? == self.live_stream(None)? {
            return fail(AclCode::RT_PARAM_INVALID, "a default stream goes with its context");
        }
        Ok(())
    }

    /// The streams that the caller can name.
    pub(super) fn streams_of(&self, context: RawContext) -> Vec<RawStream> {
        let owned = self.streams.iter().filter(|(_, it)| it.context == context && !it.is_lane());
        owned.map(|(handle, _)| *handle).collect()
    }
}

/// What the host waits for.
impl State {
    /// The end of a stream of any context, though some context must be current.
    pub fn tail_of(&self, stream: Option<RawStream>) -> Outcome<Mark> {
        let handle = self.live_stream(stream)?;
        self.check_not_captured(handle)?;
        self.current_context()?;
        let stream = self.stream(handle)?;
        if stream.settings.flags & NEVER_AWAITED != 0 {
            let mark = self.next_mark(handle)?;
            mark.set_end(End::Ran(Duration::ZERO));
            return Ok(mark);
        }
        Ok(stream.tail(handle))
    }

    pub fn tails_of_current_context(&self) -> Outcome<Vec<Mark>> {
        let streams = self.streams_of(self.current_context()?.0);
        streams.into_iter().map(|stream| self.tail_of(Some(stream))).collect()
    }

    pub fn clock_of(&self, stream: RawStream) -> Duration {
        self.streams.get(&stream).map_or(Duration::ZERO, |stream| stream.clock)
    }

    pub fn catch_up_with(&mut self, stream: RawStream) {
        self.advance_to(self.clock_of(stream));
    }

    /// The result of a wait whose marks have all ended. It uses up every fault that it covers.
    pub fn collect_faults(&mut self, marks: &[Mark]) -> Outcome {
        let mut result = Ok(());
        for mark in marks {
            let stream = self.streams.get_mut(&mark.stream);
            let fault = stream.and_then(|it| it.fault.take_if(|(task, _)| *task <= mark.serial));
            result = result
                .and(self.check_not_stopped(mark.context))
                .and(fault.map_or(Ok(()), |(_, failure)| Err(failure)))
                .and(mark.end().cloned().map_or(Ok(()), |end| end.into_time().map(drop)));
        }
        result
    }
}

/// Changing streams.
impl State {
    pub fn create_stream(&mut self) -> Outcome<RawStream> {
        let (context, _) = self.current_context()?;
        self.create(Stream::new(context, self.current_device()?))
    }

    /// Gives `task` to a stream from [`launch_stream`](Self::launch_stream). It has no mark if a
    /// capture or an update takes it.
    pub fn enqueue(&mut self, handle: RawStream, task: Task) -> Outcome<Option<Mark>> {
        let Some(mut task) = self.divert(handle, task)? else { return Ok(None) };
        self.inject_task_fault(&mut task);
        task.take_turn_among_ranks();
        self.push_task(handle, task).map(Some)
    }

    pub(super) fn inject_task_fault(&mut self, task: &mut Task) {
        if let Some(failure) = task.is_work().then(|| self.injector.task_fault()).flatten() {
            self.discarded.push(mem::replace(task, Task::Fault(failure)));
        }
    }

    /// A mark with the place of the task that is queued next.
    pub(super) fn next_mark(&self, handle: RawStream) -> Outcome<Mark> {
        Ok(Mark::new(self.stream(handle)?.context, handle, self.tasks_queued))
    }

    pub(super) fn push_task(&mut self, handle: RawStream, task: Task) -> Outcome<Mark> {
        let mark = self.next_mark(handle)?;
        let queued = Queued { task, mark: mark.clone(), queued_at: self.now };
        self.get_mut(handle)?.queue.push_back(queued);
        LAST_TASK.set(self.tasks_queued);
        self.tasks_queued += 1;
        self.scheduler.mark_busy(handle);
        self.note_progress();
        Ok(mark)
    }

    pub fn set_failure_mode(&mut self, stream: Option<RawStream>, mode: FailureMode) -> Outcome {
        let handle = self.live_stream(stream)?;
        let stream = self.get_mut(handle)?;
        match mode {
            FailureMode::Continue if !stream.stops_on_failure => Ok(()),
            FailureMode::Stop => {
                stream.stops_on_failure = true;
                let context = stream.context;
                let health = self.contexts.get_mut(&context).map(|context| &mut context.health);
                if let Some(health @ Health::ContinueOnFailure) = health {
                    *health = Health::StopOnFailure;
                }
                Ok(())
            }
            _ => fail(AclCode::RT_FEATURE_NOT_SUPPORT, format!("cannot change to {mode:?} mode")),
        }
    }

    pub fn abort_stream(&mut self, stream: Option<RawStream>) -> Outcome {
        let handle = self.own_stream(stream)?;
        self.drop_tasks(handle, &aborted(handle, "aborted"));
        Ok(())
    }

    /// Drops the work of every stream on the device, and lets its contexts take work again.
    pub fn abort_device(&mut self, device: i32) -> Outcome {
        self.check_device(device)?;
        let own = self.streams.iter().filter(|(_, it)| it.device == device && !it.is_lane());
        for (handle, context) in Vec::from_iter(own.map(|(handle, it)| (*handle, it.context))) {
            self.drop_tasks(handle, &aborted(handle, "aborted"));
            self.get_mut(handle)?.fault = None;
            if let Some(health @ Health::Stopped(_)) =
                self.contexts.get_mut(&context).map(|it| &mut it.health)
            {
                *health = Health::StopOnFailure;
            }
        }
        Ok(())
    }

    /// Another thread may have got there first, while this one waited for the stream.
    pub fn destroy_stream(&mut self, handle: RawStream) -> Outcome {
        if let Err(failure) = self.stream(handle) {
            return self.invalid_release(failure);
        }
        self.hand_over_reports(handle);
        // The vendor's runtime completes the records that it drops.
        let records =
            self.stream(handle)?.queue.iter().filter(|it| matches!(it.task, Task::Record));
        records.for_each(|it| it.mark.set_end(End::Ran(self.now)));
        self.get_mut(handle)?.queue.retain(|it| !matches!(it.task, Task::Record));
        self.remove_stream(handle);
        Ok(())
    }

    /// Destroys the stream, whatever it holds.
    pub(super) fn remove_stream(&mut self, handle: RawStream) {
        let failure = aborted(handle, "destroyed");
        self.drop_tasks(handle, &failure);
        if let Some(running) = self.streams.remove(&handle).and_then(|stream| stream.running) {
            running.end(End::Dropped(failure));
        }
    }

    /// Keeps a task's fault for the next wait, or stops the whole context with it.
    pub(super) fn record_fault(&mut self, task: &Mark, fault: Failure) {
        self.count_failure(task.stream, task.serial, fault.code);
        let reason = format!("a task on stream {:#x} failed: {}", task.stream.0, fault.reason);
        let failure = Failure::new(fault.code, reason);
        let Some(context) = self.contexts.get_mut(&task.context) else { return };
        match context.health {
            Health::ContinueOnFailure => {
                if let Some(stream) = self.streams.get_mut(&task.stream) {
                    stream.fault.get_or_insert((task.serial, failure));
                }
            }
            Health::StopOnFailure => {
                context.health = Health::Stopped(failure.clone());
                // A wait that returns the code promises that nothing before it will still run.
                for stream in self.streams_of(task.context) {
                    self.drop_tasks(stream, &failure);
                }
            }
            Health::Stopped(_) => {}
        }
    }

    /// Drops the tasks that have not begun. Waits for them return `failure`.
    pub(super) fn drop_tasks(&mut self, handle: RawStream, failure: &Failure) {
        let Some(stream) = self.streams.get_mut(&handle) else { return };
        if (self.exchanges.abandon(handle)
            || stream.reports.pop_back_if(|report| report.blocking).is_some())
            && let Some(unserved) = stream.running.take()
        {
            unserved.end(End::Dropped(failure.clone()));
        }
        for Queued { task, mark, .. } in stream.queue.drain(..) {
            let replay = if let Task::Replay(replay) = &task { Some(replay) } else { None };
            for mark in replay.into_iter().flat_map(|replay| replay.marks()).chain([&mark]) {
                match &mut stream.running {
                    Some(running) => running.dropped.push((mark.clone(), failure.clone())),
                    None => mark.set_end(End::Dropped(failure.clone())),
                }
            }
            self.discarded.push(task);
        }
        if let Some(graph) = stream.replaying {
            self.drop_replay(graph, failure);
        }
        self.scheduler.mark_idle(handle);
        self.note_progress();
    }
}

fn aborted(stream: RawStream, how: &str) -> Failure {
    let reason = format!("stream {:#x} was {how} before the work had run", stream.0);
    Failure::new(AclCode::RT_STREAM_ABORT, reason)
}
