//! The memory in which every process of a run reports to the command.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::shared::{self, Key, Words};
use crate::{Record, Tail};

const WORDS: usize = 16 << 20;
const HAS_STARTED: usize = 1;
const IS_FULL: usize = 2;
const PROCESSES: usize = 3;
const COUNTERS_TAKEN: usize = 4;
const RECORD_WORDS: usize = 5;
const FIRST_COUNTER: usize = 8;
const FIRST_TAIL: usize = 2 << 20;
const TAIL_WORDS: usize = 8 << 10;
const FIRST_RECORD: usize = 3 << 20;
/// A record's first word holds its length in bytes, its process above that, and then this mark.
const COMPLETE: u64 = 1 << 63;

#[derive(Clone, Copy)]
pub struct Log {
    pub key: Key,
    words: Words,
}

/// The words that a record takes, with its first.
fn words_of(head: u64) -> usize {
    1 + (head as u32 as usize).div_ceil(8)
}

impl Log {
    pub fn create() -> io::Result<Self> {
        shared::create(WORDS).map(|(key, words)| Self { key, words })
    }

    pub fn attach(key: Key) -> io::Result<Self> {
        Ok(Self { key, words: key.attach(WORDS)? })
    }

    /// The command has cleared the outputs of the earlier run.
    pub fn start(self) {
        self.words[HAS_STARTED].store(1, Release);
    }

    pub fn has_started(self) -> bool {
        self.words[HAS_STARTED].load(Acquire) != 0
    }

    /// Whether a record or a counter found no room.
    pub fn has_overflowed(self) -> bool {
        self.words[IS_FULL].load(Relaxed) != 0
    }

    /// Processes count from 1.
    pub fn new_process(self) -> u32 {
        self.words[PROCESSES].fetch_add(1, Relaxed) as u32 + 1
    }

    /// The first of `count` counters in a row.
    pub fn new_counters(self, count: usize) -> Option<usize> {
        let taken = self.words[COUNTERS_TAKEN].fetch_add(count as u64, Relaxed) as usize;
        self.if_room(taken <= FIRST_TAIL - FIRST_COUNTER - count).then_some(taken)
    }

    #[inline]
    pub fn counter(self, index: usize) -> Option<&'static AtomicU64> {
        self.words[FIRST_COUNTER..FIRST_TAIL].get(index)
    }

    /// The tails of the traces of the first processes, in their order.
    pub fn tails(self) -> impl Iterator<Item = Tail> {
        let count = self.words[PROCESSES].load(Relaxed) as usize;
        self.words[FIRST_TAIL..FIRST_RECORD].chunks(TAIL_WORDS).take(count).map(Tail::new)
    }

    fn if_room(self, has_room: bool) -> bool {
        self.words[IS_FULL].fetch_or((!has_room).into(), Relaxed);
        has_room
    }

    /// A record's length is stored as its place is taken, so a writer that is killed blocks nobody.
    pub fn append(self, process: u32, record: &Record) {
        let bytes = serde_json::to_vec(record).unwrap_or_default();
        let head = u64::from(process) << 32 | bytes.len() as u64;
        let (records, mut at) =
            (&self.words[FIRST_RECORD..], self.words[RECORD_WORDS].load(Acquire) as usize);
        let place = loop {
            let Some(place) = records.get(at..).and_then(|rest| rest.get(..words_of(head))) else {
                self.if_room(false);
                return;
            };
            match place[0].compare_exchange(0, head, AcqRel, Acquire) {
                Ok(_) => break place,
                Err(other) => at += words_of(other),
            }
        };
        self.words[RECORD_WORDS].fetch_max((at + place.len()) as u64, AcqRel);
        shared::store(&place[1..], &bytes);
        place[0].store(head | COMPLETE, Release);
    }

    /// The record at `cursor`, which starts at 0, with its process. One that is still being written
    /// is waited for, unless its writer `has_ended`.
    pub fn read(self, cursor: &mut usize, has_ended: bool) -> Option<(u32, Record)> {
        let rest = self.words[FIRST_RECORD..].get(*cursor..)?;
        let head = rest.first()?.load(Acquire);
        if head == 0 || (head & COMPLETE == 0 && !has_ended) {
            return None;
        }
        *cursor += words_of(head);
        let bytes = shared::load(rest.get(1..words_of(head)).unwrap_or_default());
        let process = ((head & !COMPLETE) >> 32) as u32;
        let lost =
            |_| Record::Gap("a process ended while it reported, and that report is lost".into());
        Some((process, serde_json::from_slice(&bytes).unwrap_or_else(lost)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notes(log: Log, has_ended: bool) -> Vec<Option<(u32, String)>> {
        let mut cursor = 0;
        let note = |entry| match entry {
            (process, Record::Note(text)) => Some((process, text)),
            _ => None,
        };
        std::iter::from_fn(|| log.read(&mut cursor, has_ended)).map(note).collect()
    }

    #[test]
    fn concurrent_writers_lose_nothing_and_keep_their_order() {
        let log = Log::create().unwrap();
        let write =
            |process| (0..2000).for_each(|n| log.append(process, &Record::Note(n.to_string())));
        std::thread::scope(|scope| {
            (1..=4).for_each(|process| _ = scope.spawn(move || write(process)))
        });
        let notes: Vec<_> = notes(log, false).into_iter().map(Option::unwrap).collect();
        for process in 1..=4 {
            let own =
                notes.iter().filter(|it| it.0 == process).map(|it| it.1.parse::<u32>().unwrap());
            assert!(own.eq(0..2000));
        }
    }

    #[test]
    fn a_killed_writer_costs_only_its_own_record() {
        let log = Log::create().unwrap();
        log.words[FIRST_RECORD].store(1 << 32 | 100, Relaxed);
        log.append(2, &Record::Note("later".into()));
        assert_eq!(notes(log, false), []);
        assert_eq!(notes(log, true), [None, Some((2, "later".into()))]);
    }

    #[test]
    fn a_full_log_says_so() {
        let log = Log::create().unwrap();
        log.words[RECORD_WORDS].store((WORDS - FIRST_RECORD - 1) as u64, Relaxed);
        assert!(!log.has_overflowed());
        log.append(1, &Record::Note("too long for one word".into()));
        assert!(log.has_overflowed());
    }
}
