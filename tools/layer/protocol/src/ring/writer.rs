//! The program's side of a ring.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::*;

/// The reader is woken each time that this many words have been written. No record is longer.
pub(super) const BATCH: u64 = RING_WORDS as u64 / 4;
/// The reader may have gone back to sleep at a record that another thread was still writing.
const NAP: Duration = Duration::from_millis(1);
/// A wait that is longer asks whether there is still a reader.
const PATIENCE: Duration = Duration::from_secs(1);

/// Why nothing more can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The reader has said why.
    Closed,
    Abandoned,
    TooLong,
}

/// Every write changes it, so it shares its cache line with nothing else.
#[repr(align(128))]
#[derive(Default)]
struct Taken(AtomicU64);

pub struct Writer {
    ring: Ring,
    taken: Taken,
    /// A record that ends before this has room, and need not wake the reader.
    open_until: AtomicU64,
    /// Only one thread at a time waits for an answer.
    conversation: Mutex<()>,
    has_reader: fn() -> bool,
}

/// Where the next word of a record goes.
pub struct Place {
    words: &'static [AtomicU64; RING_WORDS],
    position: u64,
}

impl Place {
    #[inline]
    pub fn push(&mut self, word: u64) {
        self.words[self.position as usize % RING_WORDS].store(word, Relaxed);
        self.position += 1;
    }

    #[inline(always)]
    pub fn push_words(&mut self, words: &[u64]) {
        for &word in words {
            self.push(word);
        }
    }

    /// The last word is filled up with blanks.
    #[inline(always)]
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        let (whole, rest) = bytes.as_chunks();
        for &word in whole {
            self.push(u64::from_ne_bytes(word));
        }
        if !rest.is_empty() {
            shared::words_of(rest).for_each(|word| self.push(word));
        }
    }
}

impl Writer {
    pub(super) fn new(ring: Ring, has_reader: fn() -> bool) -> Self {
        let (taken, open_until, conversation) = Default::default();
        Self { ring, taken, open_until, conversation, has_reader }
    }

    #[inline]
    pub(super) fn reserve(&self, length: u64) -> Result<u64, Stopped> {
        if length > BATCH {
            return Err(Stopped::TooLong);
        }
        let start = self.taken.0.fetch_add(length, AcqRel);
        if start + length > self.open_until.load(Acquire) {
            self.await_room(start + length)?;
        }
        Ok(start)
    }

    /// Adds a record, whose `count` words `fill` must push.
    #[inline(always)]
    pub fn write(
        &self,
        tag: u32,
        count: usize,
        fill: impl FnOnce(&mut Place),
    ) -> Result<(), Stopped> {
        let (ring, length) = (self.ring, count as u64 + 1);
        let (start, head) = (self.reserve(length)?, u64::from(tag) << LENGTH_BITS | length);
        // The reader last had these lines, and fetching one takes longer than writing a record.
        ring.prefetch(start + AHEAD);
        if length > 8 {
            ring.prefetch(start + AHEAD + 8);
        }
        // With its length known, the record of a killed thread can be stepped over.
        ring.word(start).store(head, Relaxed);
        std::sync::atomic::compiler_fence(Release);
        fill(&mut Place { words: ring.words, position: start + 1 });
        ring.word(start).store(head | COMPLETE, Release);
        Ok(())
    }

    #[cold]
    fn await_room(&self, end: u64) -> Result<(), Stopped> {
        let room = || self.ring.control[READ].load(Acquire).saturating_add(RING_WORDS as u64);
        self.wake_reader_until(|| room() >= end)?;
        self.open_until.store(room().min(end + BATCH), Release);
        Ok(())
    }

    fn wake_reader_until(&self, is_done: impl Fn() -> bool) -> Result<(), Stopped> {
        let (ring, began, _errno) = (self.ring, Instant::now(), crate::KeepErrno::new());
        ring.readers_bell().ring();
        loop {
            let rung = ring.writers_bell().count();
            if ring.control[IS_CLOSED].load(Acquire) != 0 {
                return Err(Stopped::Closed);
            }
            if is_done() {
                return Ok(());
            }
            if began.elapsed() > PATIENCE && !(self.has_reader)() {
                return Err(Stopped::Abandoned);
            }
            ring.writers_bell().wait(rung, NAP);
            if ring.writers_bell().count() == rung {
                ring.readers_bell().ring();
            }
        }
    }

    /// Has `write` add a record, and waits for the reader's answer. `serve` replies to its requests.
    pub fn converse(
        &self,
        write: impl FnOnce() -> Result<(), Stopped>,
        serve: impl Fn(&[u8]) -> Vec<u8>,
    ) -> Result<bool, Stopped> {
        let _alone = self.conversation.lock().unwrap_or_else(PoisonError::into_inner);
        self.ring.post(&[], READERS_TURN);
        write()?;
        loop {
            self.wake_reader_until(|| self.ring.turn() != READERS_TURN)?;
            match self.ring.turn() {
                WRITERS_TURN => self.ring.post(&serve(&self.ring.mail()), READERS_TURN),
                answer => return Ok(answer == YES),
            }
        }
    }
}
