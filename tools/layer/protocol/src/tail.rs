//! The end of a trace that is not in its file yet.
//!
//! Writing each call to the file would take longer than the call does. The tail lies in the run's
//! shared memory, so if its process crashes, the command writes it out.
#![allow(unsafe_code, reason = "it copies bytes to and from shared memory")]

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::{io, ptr};

/// Only its own process changes it, and from one thread at a time.
pub struct Tail {
    /// Its place in the file.
    start: &'static AtomicU64,
    length: &'static AtomicU64,
    bytes: &'static [AtomicU64],
}

impl Tail {
    pub(crate) fn new(words: &'static [AtomicU64]) -> Self {
        Self { start: &words[0], length: &words[1], bytes: &words[2..] }
    }

    pub fn is_empty(&self) -> bool {
        self.length.load(Acquire) == 0
    }

    /// Makes `text` the end of the trace, from `offset` on. Returns whether it had room.
    #[inline]
    pub fn put(&self, offset: u64, text: &[u8]) -> bool {
        if self.is_empty() {
            self.start.store(offset, Release);
        }
        let at = offset.wrapping_sub(self.start.load(Acquire)) as usize;
        let Some(end) = at.checked_add(text.len()).filter(|&end| end <= size_of_val(self.bytes))
        else {
            return false;
        };
        // SAFETY: the range lies within the words, which are atomics and so may be changed.
        unsafe {
            ptr::copy(
                text.as_ptr(),
                self.bytes.as_ptr().cast::<u8>().cast_mut().add(at),
                text.len(),
            )
        };
        self.length.store(end as u64, Release);
        true
    }

    /// Moves it to the file. Only its own process may do that.
    pub fn flush(&self, file: &File) -> io::Result<()> {
        let length = (self.length.load(Acquire) as usize).min(size_of_val(self.bytes));
        // SAFETY: the range lies within the words, which nobody changes meanwhile.
        let bytes = unsafe { std::slice::from_raw_parts(self.bytes.as_ptr().cast(), length) };
        let written = file.write_all_at(bytes, self.start.load(Acquire));
        self.length.store(0, Release);
        written
    }

    /// Copies it to the file for a process that has ended. One that still runs will do so itself.
    pub fn rescue(&self, file: &File) -> io::Result<()> {
        let (start, length) = (self.start.load(Acquire), self.length.load(Acquire));
        let words = self.bytes.iter().flat_map(|word| word.load(Acquire).to_ne_bytes());
        let bytes: Vec<_> = words.take(length as usize).collect();
        let has_moved = (self.start.load(Acquire), self.length.load(Acquire)) != (start, length);
        if has_moved { Ok(()) } else { file.write_all_at(&bytes, start) }
    }
}
