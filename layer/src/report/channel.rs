//! The files through which one process reports to `aclguard run`.

use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::{ptr, slice};

use aclguard_checker::render::{Human, Renderer};
use aclguard_layer_protocol::{self as protocol, COUNTERS, FIRST_FREE_COUNTER, Record};

use crate::process::lock;
use crate::threads::Uncancellable;

pub struct Channel {
    /// The process's number in the run.
    pub number: u32,
    /// With none, records are printed.
    log: Option<PathBuf>,
    counters: &'static [AtomicU64],
    next_counter: AtomicUsize,
    notes: Mutex<HashSet<String>>,
}

/// Writes to standard error, past the lock that another thread may have held at a `fork`.
pub fn print(text: &str) {
    // SAFETY: the bytes are those of `text`.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Takes the first number that no other process has.
fn join(folder: &Path) -> io::Result<(u32, &'static [AtomicU64])> {
    let mut number = 1;
    let file = loop {
        match File::create_new(protocol::counters_file(folder, number)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            file => break file?,
        }
    };
    let bytes = COUNTERS * size_of::<u64>();
    // Written out, so that a full disk is an error here and no signal later.
    (&file).write_all(&vec![0; bytes])?;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: this maps a file of our own, for ever, and any bytes are a valid `AtomicU64`.
    unsafe {
        match libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0) {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok((number, slice::from_raw_parts(start.cast(), COUNTERS))),
        }
    }
}

impl Channel {
    pub fn open(folder: Option<&Path>) -> Self {
        let joined = folder.and_then(|folder| {
            let complain = |error: &_| {
                print(&format!("aclguard: cannot write to {}: {error}\n", folder.display()));
            };
            let (number, counters) = join(folder).inspect_err(complain).ok()?;
            Some((number, Some(protocol::log_file(folder, number)), counters))
        });
        let (number, log, counters) = joined.unwrap_or_default();
        let next_counter = AtomicUsize::new(FIRST_FREE_COUNTER);
        Self { number, log, counters, next_counter, notes: Mutex::default() }
    }

    pub fn new_counter(&self) -> Option<usize> {
        Some(self.next_counter.fetch_add(1, Relaxed)).filter(|&index| index < self.counters.len())
    }

    /// Call it under the watcher's lock.
    #[inline]
    pub fn count(&self, counter: usize) {
        if let Some(counter) = self.counters.get(counter) {
            counter.store(counter.load(Relaxed) + 1, Relaxed);
        }
    }

    pub fn note_once(&self, note: String) {
        if lock(&self.notes).insert(note.clone()) {
            self.send(Record::Note(note));
        }
    }

    /// The log is opened each time, since the program may close every descriptor.
    pub fn send(&self, record: Record) {
        let _uncancellable = Uncancellable::new();
        let append = |log| {
            let line = serde_json::to_string(&record)? + "\n";
            OpenOptions::new().append(true).create(true).open(log)?.write_all(line.as_bytes())
        };
        if self.log.as_ref().is_none_or(|log| append(log).is_err()) {
            print(&text_of(record).unwrap_or_default());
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
        Record::Note(text) | Record::Gap(text) => Some(format!("aclguard: {text}\n")),
        _ => None,
    }
}
