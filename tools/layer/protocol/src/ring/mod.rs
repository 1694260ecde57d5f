//! The rings in which watched processes record their calls, for the command to judge.
//!
//! All threads of a process write to one ring, so its order agrees with any order that the program
//! makes between them. A full ring holds its writers up, and what a dead process wrote can still be read.

mod reader;
mod writer;

use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::reader::Reader;
pub use self::writer::{Place, Stopped, Writer};
use crate::shared::{self, Bell, Key, Words};

/// Any further process judges its own calls.
const RINGS: usize = 32;
const RING_WORDS: usize = 512 << 10;
/// How many words before its use a cache line is fetched.
const AHEAD: u64 = 64;
/// The longest request or reply.
pub const MAILBOX_BYTES: usize = 256 << 10;

// The control words of a ring. Those that different sides write lie in different cache lines.
const STATE: usize = 0;
const OWNER: usize = 1;
const IS_CLOSED: usize = 4;
/// The id of a process that has started another program in the place of this ring's.
const REPLACED: usize = 5;
/// How many words the reader has taken.
const READ: usize = 8;
const READERS_BELL: usize = 16;
const WRITERS_BELL: usize = 24;
const TURN: usize = 32;
const MAIL_LENGTH: usize = 33;
const CONTROL_WORDS: usize = 512;
const SLOT_WORDS: usize = CONTROL_WORDS + RING_WORDS + MAILBOX_BYTES / 8;
const WORDS: usize = CONTROL_WORDS + RINGS * SLOT_WORDS;

// What a ring is used for.
const FREE: u64 = 0;
const CLAIMED: u64 = 1;
const OFFERED: u64 = 2;
const FOLLOWED: u64 = 3;

// Where a record stands whose writer waits for the answer.
const READERS_TURN: u64 = 1;
const WRITERS_TURN: u64 = 2;
const NO: u64 = 3;
const YES: u64 = 4;

/// A record's first word holds its length in words, its tag above that, and then this mark.
const COMPLETE: u64 = 1 << 63;
const LENGTH_BITS: u32 = 24;

/// The command uses a process's id, files and times, so both must see the same ones.
type View = [(u64, u64); 4];

fn view() -> io::Result<View> {
    let of = |name| std::fs::metadata(format!("/proc/self/{name}")).map(|it| (it.dev(), it.ino()));
    Ok([of("ns/pid")?, of("ns/mnt")?, of("root")?, of("ns/time").unwrap_or_default()])
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RingsKey {
    pub segment: Key,
    /// The id of the command's process.
    pub command: u32,
    view: View,
}

/// The process that writes to a ring.
#[derive(Clone, Copy)]
pub struct Owner {
    pub id: u32,
    /// Its number in the run.
    pub number: u32,
    /// Its counter of calls.
    pub calls: usize,
}

#[derive(Clone, Copy)]
pub struct Rings {
    pub key: RingsKey,
    words: Words,
}

#[derive(Clone, Copy)]
struct Ring {
    control: &'static [AtomicU64; CONTROL_WORDS],
    /// Those that hold no record are 0.
    words: &'static [AtomicU64; RING_WORDS],
    mailbox: Words,
}

impl Rings {
    pub fn create() -> io::Result<Self> {
        let (view, (segment, words)) = (view()?, shared::create(WORDS)?);
        Ok(Self { key: RingsKey { segment, command: std::process::id(), view }, words })
    }

    pub fn attach(key: RingsKey) -> io::Result<Self> {
        Ok(Self { key, words: key.segment.attach(WORDS)? })
    }

    fn all(self) -> impl Iterator<Item = Ring> {
        self.words[CONTROL_WORDS..].chunks(SLOT_WORDS).filter_map(|slot| {
            let (control, rest) = slot.split_first_chunk()?;
            let (words, mailbox) = rest.split_first_chunk()?;
            Some(Ring { control, words, mailbox })
        })
    }

    fn bell(self) -> Bell {
        Bell(&self.words[READERS_BELL])
    }

    /// A ring for the calling process, if one is free and the command can follow the process.
    pub fn take(self, owner: Owner, has_reader: fn() -> bool) -> Option<Writer> {
        view().ok().filter(|view| *view == self.key.view)?;
        let ring = self.all().find(|ring| ring.changes_state(FREE, CLAIMED))?;
        let words = [owner.id.into(), owner.number.into(), owner.calls as u64];
        ring.control[OWNER..].iter().zip(words).for_each(|(it, word)| it.store(word, Relaxed));
        ring.control[REPLACED].store(0, Relaxed);
        ring.control[STATE].store(OFFERED, Release);
        self.bell().ring();
        Some(Writer::new(ring, has_reader))
    }

    /// Call it as a program starts. Any ring under its process's id is that of an earlier program.
    pub fn end_earlier_programs(self) {
        let id = u64::from(std::process::id());
        let is_earlier = |ring: &Ring| ring.control[OWNER].load(Relaxed) == id;
        for ring in
            self.all().filter(is_earlier).filter(|_| view().is_ok_and(|it| it == self.key.view))
        {
            ring.control[REPLACED].store(id, Release);
        }
    }

    /// A ring that a process has taken and nobody reads yet. With none, it sleeps for at most this long.
    pub fn accept(self, longest: Duration) -> Option<(Owner, Reader)> {
        let rung = self.bell().count();
        let Some(ring) = self.all().find(|ring| ring.changes_state(OFFERED, FOLLOWED)) else {
            self.bell().wait(rung, longest);
            return None;
        };
        let [id, number, calls] = [0, 1, 2].map(|at| ring.control[OWNER + at].load(Relaxed));
        let owner = Owner { id: id as u32, number: number as u32, calls: calls as usize };
        Some((owner, Reader::new(ring)))
    }

    /// Ends the sleep of all who read.
    pub fn wake_readers(self) {
        self.bell().ring();
        self.all().for_each(|ring| ring.readers_bell().ring());
    }
}

impl Ring {
    fn changes_state(self, from: u64, to: u64) -> bool {
        self.control[STATE].compare_exchange(from, to, AcqRel, Relaxed).is_ok()
    }

    #[inline]
    fn word(self, position: u64) -> &'static AtomicU64 {
        &self.words[position as usize % RING_WORDS]
    }

    /// Starts to fetch a word's cache line, for writing.
    #[inline]
    #[allow(unsafe_code, reason = "there is no stable intrinsic")]
    fn prefetch(self, position: u64) {
        let _word = self.word(position).as_ptr();
        // SAFETY: it is only a hint.
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        unsafe {
            std::arch::asm!("prefetchw [{}]", in(reg) _word, options(nostack, preserves_flags))
        };
        // SAFETY: as above.
        #[cfg(all(target_arch = "aarch64", not(miri)))]
        unsafe {
            std::arch::asm!("prfm pstl1keep, [{}]", in(reg) _word, options(nostack, preserves_flags))
        };
    }

    fn readers_bell(self) -> Bell {
        Bell(&self.control[READERS_BELL])
    }

    fn writers_bell(self) -> Bell {
        Bell(&self.control[WRITERS_BELL])
    }

    fn turn(self) -> u64 {
        self.control[TURN].load(Acquire)
    }

    fn post(self, mail: &[u8], turn: u64) {
        shared::store(self.mailbox, mail);
        self.control[MAIL_LENGTH].store(mail.len() as u64, Relaxed);
        self.control[TURN].store(turn, Release);
    }

    fn mail(self) -> Vec<u8> {
        let length = (self.control[MAIL_LENGTH].load(Relaxed) as usize).min(MAILBOX_BYTES);
        let mut mail = shared::load(&self.mailbox[..length.div_ceil(8)]);
        mail.truncate(length);
        mail
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    const OWNER: Owner = Owner { id: 7, number: 1, calls: 8 };

    fn pair(has_reader: fn() -> bool) -> (Rings, Writer, Reader) {
        let rings = Rings::create().unwrap();
        let writer = rings.take(OWNER, has_reader).unwrap();
        (rings, writer, rings.accept(Duration::ZERO).unwrap().1)
    }

    fn write(writer: &Writer, tag: u32, words: &[u64]) -> Result<(), Stopped> {
        writer.write(tag, words.len(), |place| words.iter().for_each(|&word| place.push(word)))
    }

    fn records(reader: &mut Reader, has_ended: bool) -> Vec<(u32, Vec<u64>)> {
        let mut records = Vec::new();
        reader
            .read(has_ended, |_, tag, words| {
                records.push((tag, words.to_vec()));
                Ok(())
            })
            .unwrap();
        records
    }

    #[test]
    fn writers_that_fill_the_ring_many_times_lose_nothing() {
        const EACH: u64 = 20_000;
        let (_, writer, mut reader) = pair(|| true);
        let record = |count: u64| vec![count; count as usize % 61];
        thread::scope(|scope| {
            for tag in 0..4 {
                let writer = &writer;
                scope.spawn(move || (0..EACH).try_for_each(|it| write(writer, tag, &record(it))));
            }
            let mut counts = [0; 4];
            while counts != [EACH; 4] {
                reader.sleep(Duration::from_millis(5));
                for (tag, words) in records(&mut reader, false) {
                    assert_eq!(words, record(counts[tag as usize]));
                    counts[tag as usize] += 1;
                }
            }
        });
    }

    #[test]
    fn a_killed_writer_costs_only_its_own_record() {
        let (_, writer, mut reader) = pair(|| true);
        // One is killed as it takes its place, and one halfway through.
        writer.reserve(5).unwrap();
        let halfway = |place: &mut Place| {
            place.push(COMPLETE | 1);
            std::panic::resume_unwind(Box::new(()))
        };
        std::panic::catch_unwind(|| writer.write(1, 2, halfway)).unwrap_err();
        write(&writer, 2, &[3]).unwrap();
        assert_eq!(records(&mut reader, false), []);
        assert_eq!(records(&mut reader, true), [(2, vec![3])]);
    }

    #[test]
    fn a_waiting_writer_serves_the_reader_and_gets_its_answer() {
        let (_, writer, mut reader) = pair(|| true);
        thread::scope(|scope| {
            let asked = scope
                .spawn(|| writer.converse(|| write(&writer, 1, &[]), |request| request.repeat(2)));
            while records(&mut reader, false).is_empty() {}
            assert_eq!(reader.request(b"abcde", &|| false).unwrap(), b"abcdeabcde");
            reader.answer(true);
            assert_eq!(asked.join().unwrap(), Ok(true));
        });
    }

    #[test]
    fn nobody_waits_for_a_side_that_has_gone() {
        let (_, writer, reader) = pair(|| false);
        assert_eq!(reader.request(b"", &|| true), None);
        let fill = |writer: &Writer| (0..RING_WORDS).try_for_each(|_| write(writer, 0, &[0]));
        assert_eq!(fill(&writer), Err(Stopped::Abandoned));
        let (_, writer, reader) = pair(|| true);
        drop(reader);
        assert_eq!(writer.converse(|| Ok(()), |_| Vec::new()), Err(Stopped::Closed));
        assert_eq!(fill(&writer), Err(Stopped::Closed));
    }

    #[test]
    fn a_ring_is_given_out_again_empty() {
        let (rings, writer, mut reader) = pair(|| true);
        assert_eq!(std::iter::from_fn(|| rings.take(OWNER, || true)).count(), RINGS - 1);
        write(&writer, 1, &[2]).unwrap();
        records(&mut reader, true);
        reader.release();
        write(&rings.take(OWNER, || true).unwrap(), 3, &[4]).unwrap();
        let (owner, mut reader) = rings.accept(Duration::ZERO).unwrap();
        assert_eq!((owner.id, records(&mut reader, true)), (7, vec![(3, vec![4])]));
    }

    #[test]
    fn a_record_of_an_impossible_length_is_an_error() {
        for head in [COMPLETE, u64::MAX] {
            let (rings, _, mut reader) = pair(|| true);
            rings.all().next().unwrap().word(0).store(head, Relaxed);
            assert!(reader.read(false, |_, _, _| Ok(())).is_err());
        }
    }
}
