//! The command's side of a ring. The program can overwrite any of it, so nothing there is trusted.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::writer::BATCH;
use super::*;

/// How often a reader that waits for a reply asks whether the process has ended.
const NAP: Duration = Duration::from_millis(20);
/// The writers are given room in steps of this many words.
const STEP: u64 = RING_WORDS as u64 / 16;

#[inline]
fn move_out(ring: &[AtomicU64], words: &mut [u64]) {
    for (word, place) in words.iter_mut().zip(ring) {
        *word = place.load(Relaxed);
        place.store(0, Relaxed);
    }
}

/// Dropping it closes the ring, so that no writer waits for ever.
pub struct Reader {
    ring: Ring,
    position: u64,
    /// How often its bell had rung when it last began to read.
    rung: u64,
}

impl Reader {
    /// Why a record that makes no sense ends the checking.
    pub const DAMAGED: &str = "the program has overwritten the record of its calls";

    pub(super) fn new(ring: Ring) -> Self {
        Self { ring, position: 0, rung: 0 }
    }

    /// Gives `take` the tag and the words of each record so far, and perhaps of later ones. It stops at
    /// one that is still being written, unless the process `has_ended`.
    #[inline]
    pub fn read(
        &mut self,
        has_ended: bool,
        mut take: impl FnMut(&Self, u32, &[u64]) -> Result<(), String>,
    ) -> Result<(), String> {
        let (ring, first, mut words) = (self.ring, self.position, Vec::new());
        let mut given = first;
        self.rung = ring.readers_bell().count();
        while self.position - first < RING_WORDS as u64 {
            let head = ring.word(self.position).load(Acquire);
            if head & COMPLETE == 0 && !has_ended {
                break;
            }
            // A thread that was killed as it took its place has left nothing there.
            if head == 0 {
                self.position += 1;
                continue;
            }
            let length = head % (1 << LENGTH_BITS);
            if !(1..=BATCH).contains(&length) {
                return Err(Self::DAMAGED.to_owned());
            }
            (0..length).step_by(8).for_each(|at| ring.prefetch(self.position + AHEAD + at));
            if words.len() < length as usize {
                words.resize(length as usize, 0);
            }
            let (words, start) =
                (&mut words[..length as usize], self.position as usize % RING_WORDS);
            let (before_end, after) = words.split_at_mut((length as usize).min(RING_WORDS - start));
            move_out(&ring.words[start..], before_end);
            move_out(ring.words, after);
            self.position += length;
            if head & COMPLETE != 0 {
                take(self, (head >> LENGTH_BITS) as u32, &words[1..])?;
            }
            if self.position - given >= STEP {
                given = self.give_room();
            }
        }
        if self.position != given {
            self.give_room();
        }
        Ok(())
    }

    /// Whether the process has gone on to another program.
    pub fn is_replaced(&self) -> bool {
        self.ring.control[REPLACED].load(Acquire) == self.ring.control[OWNER].load(Relaxed)
    }

    fn give_room(&self) -> u64 {
        self.ring.control[READ].store(self.position, Release);
        self.ring.writers_bell().ring();
        self.position
    }

    /// Sleeps until a writer needs it, or for this long. Reading close behind the writers would take
    /// the cache lines from under them.
    pub fn sleep(&self, longest: Duration) {
        self.ring.readers_bell().wait(self.rung, longest);
    }

    /// The reply of the writer that waits for an answer to the current record.
    pub fn request(&self, request: &[u8], has_ended: &dyn Fn() -> bool) -> Option<Vec<u8>> {
        self.ring.post(request, WRITERS_TURN);
        self.ring.writers_bell().ring();
        loop {
            let rung = self.ring.readers_bell().count();
            if self.ring.turn() != WRITERS_TURN {
                return Some(self.ring.mail());
            }
            if has_ended() || self.is_replaced() {
                return None;
            }
            self.ring.readers_bell().wait(rung, NAP);
        }
    }

    pub fn answer(&self, answer: bool) {
        self.ring.post(&[], if answer { YES } else { NO });
        self.ring.writers_bell().ring();
    }

    /// Lets another process take the ring. Its own must have ended, and all must have been read since.
    pub fn release(self) {
        self.ring.control[READ].store(0, Relaxed);
        self.ring.control[STATE].store(FREE, Release);
        std::mem::forget(self);
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.ring.control[IS_CLOSED].store(1, Release);
        self.ring.writers_bell().ring();
    }
}
