//! How one process reports to `aclguard run`.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use aclguard_layer_protocol::ring::Owner;
use aclguard_layer_protocol::{Log, Record, Tail};
use rustc_hash::FxHashMap;

use crate::callee::Callee;

/// A process's first counters fill a cache line, so that processes do not slow each other.
const OWN_COUNTERS: usize = 8;
/// The command may have been killed.
const LONGEST_START: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Channel {
    /// The process's number in the run, or 0.
    pub number: u32,
    log: Option<Log>,
    /// It gets the records if there is no log.
    print: fn(Record),
    /// The counter of all calls. The next is that of the calls with unknowns.
    calls: Option<usize>,
    notes: Arc<Mutex<HashSet<String>>>,
}

impl Channel {
    /// Has the calling process join the run.
    pub fn open(log: Option<Log>, print: fn(Record)) -> Self {
        let number = log.map_or(0, Log::new_process);
        let calls = log.and_then(|log| log.new_counters(OWN_COUNTERS));
        let channel = Self { number, log, print, calls, notes: Arc::default() };
        if let Some(Owner { id, calls, .. }) = channel.owner() {
            channel.send(Record::Joined { id, calls });
        }
        channel
    }

    /// The calling process, if it has joined a run.
    pub fn owner(&self) -> Option<Owner> {
        Some(Owner { id: std::process::id(), number: self.number, calls: self.calls? })
    }

    /// Reports for another process.
    pub fn on_behalf_of(Owner { number, calls, .. }: Owner, log: Log) -> Self {
        Self { number, log: Some(log), print: drop, calls: Some(calls), notes: Arc::default() }
    }

    /// Waits for the command, which leaves an earlier run's files until the program has started.
    pub fn await_start(&self) {
        let began = Instant::now();
        while self.log.is_some_and(|log| !log.has_started()) && began.elapsed() < LONGEST_START {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Later processes have none.
    pub fn trace_tail(&self) -> Option<Tail> {
        self.log?.tails().nth(self.number.checked_sub(1)? as usize)
    }

    pub fn new_counter(&self) -> Option<usize> {
        self.log?.new_counters(1)
    }

    /// Only one thread at a time may count.
    #[inline]
    pub fn count(&self, counter: usize) {
        if let Some(counter) = self.log.and_then(|log| log.counter(counter)) {
            counter.store(counter.load(Relaxed) + 1, Relaxed);
        }
    }

    #[inline]
    pub fn count_call(&self) {
        if let Some(calls) = self.calls {
            self.count(calls);
        }
    }

    pub fn count_call_with_unknowns(&self) {
        if let Some(calls) = self.calls {
            self.count(calls + 1);
        }
    }

    pub fn report_stop(&self, cause: &str) {
        self.send(Record::Gap(format!("checking stopped early, because {cause}")));
    }

    pub fn note_once(&self, note: String) {
        if self.notes.lock().unwrap_or_else(PoisonError::into_inner).insert(note.clone()) {
            self.send(Record::Note(note));
        }
    }

    pub fn send(&self, record: Record) {
        match self.log {
            Some(log) => log.append(self.number, &record),
            None => (self.print)(record),
        }
    }
}

/// The counter of each function that the summary names.
#[derive(Default)]
pub struct Tally(FxHashMap<u32, Option<usize>>);

impl Tally {
    pub fn count(
        &mut self,
        channel: &Channel,
        callee: Callee,
        record: fn(String, usize) -> Record,
    ) {
        let counter = *self.0.entry(callee.id).or_insert_with(|| {
            let counter = channel.new_counter()?;
            channel.send(record(callee.name.to_owned(), counter));
            Some(counter)
        });
        counter.into_iter().for_each(|counter| channel.count(counter));
    }
}
