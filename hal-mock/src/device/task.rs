//! Tasks as data, and the marks by which others wait for them.

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::counters::{Change, Condition, Counters};
use super::graphs::{Branch, Replay};
use super::media::{Frame, Work};
use super::transfers::Transfer;
use crate::kernel::Kernel;
use crate::prelude::*;

/// What a stream is to do. It says nothing of when or where, so it can be kept and queued again.
#[derive(Clone)]
pub(crate) enum Task {
    Kernel(Kernel),
    Transfer(Transfer),
    /// Stands in for a task that is known to fault.
    Fault(Failure),
    /// Does nothing: its mark is what an event keeps.
    Record,
    /// Holds the stream until another task has run.
    WaitFor(Mark),
    Raise(Signal),
    Clear(Signal),
    WaitForLatch(Signal),
    /// Holds the stream until the signal is raised, and clears it.
    WaitForNotify(Signal),
    /// Holds the stream until a word of device memory meets a condition.
    WaitForValue {
        address: usize,
        flag: i64,
        value: u64,
    },
    Count(Counters, Change),
    WaitForCount {
        counters: Counters,
        condition: Condition,
        clears: bool,
    },
    Branch(Box<Branch>),
    /// Frees device memory.
    Free(usize),
    /// For the stream's subscribed thread.
    Report {
        callback: Callback,
        blocking: bool,
    },
    HostFunction(Callback),
    Model(Box<Run>),
    /// Holds the stream until other ranks have done their parts of these operations.
    Exchange(Vec<crate::ranks::Part>),
    Media(Box<Work>),
    /// Writes a video frame's result, and holds the stream until its callback has returned.
    Frame(Box<Frame>),
    /// A marker for the profiler, with its text.
    Stamp(String),
    Replay(Box<Replay>),
    /// Whichever kernel the group holds at this place when the task starts.
    Grouped {
        group: RawTaskGroup,
        slot: usize,
    },
    Update {
        group: RawTaskGroup,
        slot: usize,
        kernel: Kernel,
    },
}

impl Task {
    /// A word for it in listings and traces.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Kernel(_) | Self::Grouped { .. } => "kernel",
            Self::Transfer(Transfer::Copy { .. }) => "copy",
            Self::Transfer(Transfer::Fill { .. }) => "fill",
            Self::Fault(_) => "fault",
            Self::Record | Self::Raise(_) | Self::Count(..) => "record",
            Self::WaitFor(_) | Self::WaitForLatch(_) | Self::WaitForNotify(_) => "wait",
            Self::WaitForValue { .. } | Self::WaitForCount { .. } => "wait",
            Self::Branch(_) => "branch",
            Self::Free(_) => "free",
            Self::Clear(_) => "reset",
            Self::Report { .. } | Self::HostFunction(_) => "callback",
            Self::Model(_) => "model",
            Self::Exchange(_) => "collective",
            Self::Media(_) | Self::Frame(_) => "media",
            Self::Stamp(_) => "marker",
            Self::Replay(_) => "replay",
            Self::Update { .. } => "update",
        }
    }

    /// Whether a test can have it fault.
    pub(super) fn is_work(&self) -> bool {
        use Task::*;
        matches!(self, Kernel(_) | Grouped { .. } | Model(_) | Media(_) | Transfer(_) | Fault(_))
    }

    /// The virtual time from which the task may start; `None` while it is held.
    pub(super) fn released_at(&self) -> Option<Duration> {
        match self {
            Self::WaitFor(mark) => match mark.end()? {
                End::Ran(time) => Some(*time),
                End::Dropped(_) => None,
            },
            Self::WaitForLatch(signal) | Self::WaitForNotify(signal) => signal.raised_at(),
            Self::WaitForCount { counters, condition, .. } => {
                counters.meets(*condition).then_some(Duration::ZERO)
            }
            Self::Replay(replay) => replay.graph_idle.raised_at(),
            _ => Some(Duration::ZERO),
        }
    }
}

/// The place of one queued task. Once it has an end, the stream's earlier tasks have ended too.
#[derive(Clone)]
pub(crate) struct Mark {
    pub context: RawContext,
    pub stream: RawStream,
    /// The task's position among all tasks ever queued.
    pub(super) serial: u64,
    end: Arc<OnceLock<End>>,
}

impl Mark {
    pub(super) fn new(context: RawContext, stream: RawStream, serial: u64) -> Self {
        Self { context, stream, serial, end: Arc::default() }
    }

    pub fn end(&self) -> Option<&End> {
        self.end.get()
    }

    pub(super) fn set_end(&self, end: End) {
        self.end.get_or_init(|| end);
    }
}

#[derive(Clone)]
pub(crate) enum End {
    Ran(Duration),
    Dropped(Failure),
}

impl End {
    pub fn into_time(self) -> Outcome<Duration> {
        match self {
            Self::Ran(time) => Ok(time),
            Self::Dropped(failure) => Err(failure),
        }
    }
}

/// The device bit of a latch or notify. Tasks share it, so it outlives the handle.
#[derive(Clone, Default)]
pub(crate) struct Signal(pub Counters);

/// The first word is 0, or 1 more than the nanoseconds at which it was raised.
impl Signal {
    fn raised_at(&self) -> Option<Duration> {
        self.0.update(|[word, _]| word.checked_sub(1)).map(Duration::from_nanos)
    }

    pub(super) fn raise(&self, time: Duration) {
        let stamp = u64::try_from(time.as_nanos() + 1).unwrap_or(u64::MAX);
        self.0.update(|[word, _]| *word = if *word == 0 { stamp } else { *word });
    }

    pub(super) fn clear(&self) {
        self.0.apply(Change::Set(0));
    }
}

/// A function of the caller's with its argument.
#[derive(Clone, Copy)]
pub(crate) struct Callback {
    function: CallbackFn,
    data: *mut c_void,
}

// SAFETY: the pointer is only ever handed back to the function, on a thread that `new` allows.
unsafe impl Send for Callback {}

impl Callback {
    /// # Safety
    ///
    /// Calling `function(data)` must be sound on the thread that comes to serve the task.
    pub unsafe fn new(function: CallbackFn, data: *mut c_void) -> Self {
        Self { function, data }
    }

    /// Call this with the lock released.
    pub fn call(self) {
        let _programs = Simulating::set(false);
        // SAFETY: promised by the caller of `new`.
        unsafe { (self.function)(self.data) }
    }
}
