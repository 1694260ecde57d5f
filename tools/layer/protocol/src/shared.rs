//! Memory that the command shares with every process of a run.
//!
//! It is a System V segment. Writing there takes no descriptor, no disk and no permission, a crash
//! loses nothing, and the system removes it with its last user. Only pages that are touched take RAM.
#![allow(unsafe_code, reason = "it maps shared memory")]

use std::hash::{BuildHasher, RandomState};
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::time::Duration;
use std::{io, ptr, slice};

use serde::{Deserialize, Serialize};

use crate::system::checked;

/// How a process finds a segment. Another IPC namespace may have another under the same id.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Key {
    id: i32,
    /// The segment's first word.
    token: u64,
}

pub type Words = &'static [AtomicU64];

fn status(id: i32) -> io::Result<libc::shmid_ds> {
    let mut status = MaybeUninit::zeroed();
    // SAFETY: the call fills the structure, for which zeros are valid too.
    unsafe {
        checked(libc::shmctl(id, libc::IPC_STAT, status.as_mut_ptr())).map(|_| status.assume_init())
    }
}

fn map(id: i32, count: usize) -> io::Result<Words> {
    if status(id)?.shm_segsz != count * 8 {
        return Err(io::ErrorKind::NotFound.into());
    }
    // SAFETY: the segment has this size and is never detached, and any bytes are a valid `AtomicU64`.
    unsafe {
        match libc::shmat(id, ptr::null(), 0) {
            start if start as isize == -1 => Err(io::Error::last_os_error()),
            start => {
                libc::madvise(start, count * 8, libc::MADV_DONTDUMP);
                Ok(slice::from_raw_parts(start.cast(), count))
            }
        }
    }
}

pub fn create(count: usize) -> io::Result<(Key, Words)> {
    let flags = libc::IPC_CREAT | libc::SHM_NORESERVE | 0o600;
    // SAFETY: it has no precondition.
    let id = checked(unsafe { libc::shmget(libc::IPC_PRIVATE, count * 8, flags) })?;
    let words = map(id, count);
    // SAFETY: this command takes no structure. Linux lets others attach until the last user ends.
    unsafe { libc::shmctl(id, libc::IPC_RMID, ptr::null_mut()) };
    let (words, token) = (words?, RandomState::new().hash_one(id));
    words[0].store(token, Release);
    Ok((Key { id, token }, words))
}

impl Key {
    pub(crate) fn attach(self, count: usize) -> io::Result<Words> {
        let words = map(self.id, count)?;
        let is_ours = words[0].load(Acquire) == self.token;
        is_ours.then_some(words).ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    /// Lets this user's processes attach, beside the creator's.
    pub fn admit(self, user: u32) -> io::Result<()> {
        let mut status = status(self.id)?;
        status.shm_perm.uid = user;
        // SAFETY: the structure is the segment's own.
        checked(unsafe { libc::shmctl(self.id, libc::IPC_SET, &mut status) }).map(drop)
    }
}

/// The last word is filled up with blanks, which JSON ignores.
#[inline]
pub fn words_of(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let (whole, rest) = bytes.as_chunks();
    let last = (!rest.is_empty()).then(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&b' ')));
    whole.iter().copied().chain(last).map(u64::from_ne_bytes)
}

pub fn store(place: &[AtomicU64], bytes: &[u8]) {
    place.iter().zip(words_of(bytes)).for_each(|(place, word)| place.store(word, Relaxed));
}

pub fn load(place: &[AtomicU64]) -> Vec<u8> {
    place.iter().flat_map(|word| word.load(Relaxed).to_ne_bytes()).collect()
}

/// Wakes threads of other processes. Neither method is a point at which a thread can be cancelled.
#[derive(Clone, Copy)]
pub struct Bell(pub &'static AtomicU64);

impl Bell {
    pub fn ring(self) {
        self.0.fetch_add(1, AcqRel);
        // SAFETY: it takes the address of a word that is never unmapped.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }

    /// How often it has rung.
    pub fn count(self) -> u64 {
        self.0.load(Acquire)
    }

    /// Sleeps for at most this long, unless it has rung more often than `count`.
    pub fn wait(self, count: u64, longest: Duration) {
        let time =
            libc::timespec { tv_sec: longest.as_secs() as _, tv_nsec: longest.subsec_nanos() as _ };
        let (word, low_half) = (self.0.as_ptr(), count as u32);
        // SAFETY: as above, and `time` outlives the call.
        unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT, low_half, &time) };
    }
}
