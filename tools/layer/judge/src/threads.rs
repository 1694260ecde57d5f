//! The numbers of the program's threads.

use rustc_hash::FxHashMap;

use crate::Judge;

/// One of the program's threads.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Thread {
    /// The system gives an ended thread's id to the next one.
    pub id: u64,
    /// No other thread of the process has had this one. They count from 1.
    pub serial: u64,
}

struct Known {
    number: u64,
    /// It is 0 for a thread that only a subscription has named.
    serial: u64,
    was_subscribed: bool,
}

/// Counts threads from 1. A thread must not inherit the context of the one that had its id before.
/// Subscriptions do go by that id, so a subscribed one keeps its number.
#[derive(Default)]
pub struct Numbers {
    by_id: FxHashMap<u64, Known>,
    count: u64,
    latest: (Thread, u64),
}

impl Numbers {
    /// The number of the thread that a subscription names.
    pub fn subscriber(&mut self, id: u64) -> u64 {
        let known = self.known(id);
        known.was_subscribed = true;
        known.number
    }

    fn known(&mut self, id: u64) -> &mut Known {
        self.by_id.entry(id).or_insert_with(|| {
            self.count += 1;
            Known { number: self.count, serial: 0, was_subscribed: false }
        })
    }
}

impl Judge {
    #[inline]
    pub(crate) fn number_of(&mut self, thread: Thread) -> u64 {
        if self.threads.latest.0 != thread {
            self.switch_to(thread);
        }
        self.threads.latest.1
    }

    fn switch_to(&mut self, thread: Thread) {
        let has_ended = |it: &&Known| it.serial != thread.serial && !it.was_subscribed;
        if let Some(&Known { number, .. }) = self.threads.by_id.get(&thread.id).filter(has_ended) {
            self.threads.by_id.remove(&thread.id);
            self.validator.end_thread(number);
            self.trace.iter_mut().for_each(|trace| trace.end_thread(number));
        }
        let known = self.threads.known(thread.id);
        known.serial = thread.serial;
        self.threads.latest = (thread, known.number);
    }
}
