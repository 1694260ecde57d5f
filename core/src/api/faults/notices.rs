//! Which waits report a stream's failed task, or its callback's panic.
//!
//! The first wait that covers it does. If that is a wait for an event or a device, the stream's own
//! next wait reports it too, unless the same thread makes both.

#[cfg(feature = "std")]
use core::sync::atomic::{AtomicBool, Ordering};
#[cfg(feature = "std")]
use std::sync::Arc;

use crate::api::prelude::*;
use crate::platform;

/// What a thread has waited for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::api) enum Listener {
    Stream,
    /// An event or a device, or a stream that is being dropped.
    Other,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Notice {
    #[default]
    None,
    New,
    /// A read on this thread has failed for it. If the thread queues more, it has moved on.
    Read {
        thread: u64,
        latest: u64,
    },
    Told {
        thread: u64,
    },
}

impl Notice {
    /// Whether this wait reports it. `latest` is the stream's last tick.
    fn take(&mut self, listener: Listener, latest: u64) -> bool {
        let me = platform::thread();
        let (is_news, told) = match *self {
            Self::None => return false,
            Self::New => (true, me),
            Self::Read { thread, latest: then } => (thread != me || then == latest, me),
            Self::Told { thread } => (listener == Listener::Stream && thread != me, thread),
        };
        *self = if listener == Listener::Stream { Self::None } else { Self::Told { thread: told } };
        is_news
    }
}

#[derive(Default)]
pub(super) struct Notices {
    fault: Notice,
    code: i32,
    /// The failed task comes after this tick.
    after: u64,
    #[cfg(feature = "std")]
    panic: Notice,
    /// Callbacks set it with no lock, and a plain function's may outlive the runtime's storage.
    #[cfg(feature = "std")]
    has_panicked: Option<Arc<AtomicBool>>,
}

impl Notices {
    pub fn note_fault(&mut self, code: AclCode, after: u64) {
        if self.fault != Notice::New {
            (self.fault, self.code, self.after) = (Notice::New, code.0, after);
        }
    }
}

impl TaskLog<'_> {
    /// The code that a wait which has reached `point` reports.
    pub fn take_fault(&mut self, point: Point, listener: Listener) -> Option<AclCode> {
        let queue = &mut self.queues[point.queue];
        let notices = &mut queue.notices;
        let is_covered = notices.after < point.tick;
        let code = AclCode(notices.code);
        (is_covered && notices.fault.take(listener, queue.latest)).then_some(())?;
        #[cfg(feature = "std")]
        self.note_told(point.queue, code);
        Some(code)
    }

    /// A read on this thread has failed with `code`.
    pub fn note_failed_read(&mut self, code: AclCode) {
        for id in self.queues.slots() {
            #[cfg(feature = "std")]
            self.note_told(id, code);
            let queue = &mut self.queues[id];
            if queue.notices.fault == Notice::New && queue.notices.code == code.0 {
                queue.notices.fault =
                    Notice::Read { thread: platform::thread(), latest: queue.latest };
            }
        }
    }
}

#[cfg(feature = "std")]
impl TaskLog<'_> {
    /// What a callback of the stream sets if it panics.
    pub fn panic_flag(&mut self, id: super::QueueId) -> Arc<AtomicBool> {
        self.queues[id].notices.has_panicked.get_or_insert_default().clone()
    }

    /// Whether a wait reports a callback's panic.
    pub fn take_panic(&mut self, id: super::QueueId, listener: Listener) -> bool {
        let Notices { panic, has_panicked, .. } = &mut self.queues[id].notices;
        if has_panicked.as_ref().is_some_and(|flag| flag.swap(false, Ordering::Acquire)) {
            *panic = Notice::New;
        }
        panic.take(listener, 0)
    }
}

#[cfg(not(feature = "std"))]
impl TaskLog<'_> {
    /// Without `std` nothing catches a panic.
    pub fn take_panic(&mut self, _: super::QueueId, _: Listener) -> bool {
        false
    }
}
