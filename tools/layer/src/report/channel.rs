//! How one process reports to `aclguard run`.

use std::collections::HashSet;
use std::fs::File;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use aclguard_layer_protocol::{Log, Record, Tail, UNREPORTED_FILE};
use aclguard_report::render::{Human, Renderer};

use crate::process::{Run, lock};
use crate::threads::Uncancellable;

/// A process's first counters fill a cache line, so that processes do not slow each other.
const OWN_COUNTERS: usize = 8;
/// The command may have been killed.
const LONGEST_START: Duration = Duration::from_secs(60);

pub struct Channel {
    /// The process's number in the run, or 0.
    pub number: u32,
    /// With none, records are printed.
    log: Option<Log>,
    /// The counter of all calls. The next is that of the calls with unknowns.
    calls: Option<usize>,
    notes: Mutex<HashSet<String>>,
}

/// Writes to standard error, past the lock that another thread may have held at a `fork`.
fn print(text: &str) {
    // SAFETY: the bytes are those of `text`.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Ends a process whose findings could not reach the verdict.
pub fn refuse_to_run(reason: &str) -> ! {
    print(&format!("error: {reason}\n"));
    // SAFETY: it has no precondition.
    unsafe { libc::_exit(2) }
}

impl Channel {
    pub fn open(run: &Run) -> Self {
        let log = run.log.as_ref().and_then(|log| log.as_ref().ok().copied());
        if let (Some(folder), Some(Err(error))) = (&run.folder, &run.log)
            && File::create(folder.join(UNREPORTED_FILE)).is_err()
        {
            refuse_to_run(&format!("this process cannot report to `aclguard run`: {error}"));
        }
        let channel = Self {
            number: log.map_or(0, Log::new_process),
            log,
            calls: log.and_then(|log| log.new_counters(OWN_COUNTERS)),
            notes: Mutex::default(),
        };
        if let Some(calls) = channel.calls {
            channel.send(Record::Joined { id: std::process::id(), calls });
        }
        channel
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

    /// Call it under the watcher's lock.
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

    pub fn note_once(&self, note: String) {
        if lock(&self.notes).insert(note.clone()) {
            self.send(Record::Note(note));
        }
    }

    pub fn send(&self, record: Record) {
        let _uncancellable = Uncancellable::new();
        match self.log {
            Some(log) => log.append(self.number, &record),
            None => print(&text_of(record).unwrap_or_default()),
        }
    }
}

fn text_of(record: Record) -> Option<String> {
    match record {
        Record::Finding { words, .. } => {
            let mut text = Vec::new();
            Human::new(&mut text, false).finding("", &words.into_diagnostic()?).ok()?;
            String::from_utf8(text).ok()
        }
        Record::Note(text) | Record::Limit(text) | Record::Gap(text) => {
            Some(format!("aclguard: {text}\n"))
        }
        _ => None,
    }
}
