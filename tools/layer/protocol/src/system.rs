//! What both sides ask of the system.
#![allow(unsafe_code, reason = "it calls the C library")]

use std::io;

pub(crate) fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The program finds `errno` as the vendor's function left it.
pub struct KeepErrno(i32);

impl KeepErrno {
    #[inline]
    #[expect(clippy::new_without_default, reason = "it reads the thread's state")]
    pub fn new() -> Self {
        // SAFETY: it gives the address of this thread's `errno`.
        Self(unsafe { *libc::__errno_location() })
    }
}

impl Drop for KeepErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { *libc::__errno_location() = self.0 };
    }
}

/// A process that has ended counts until its parent has waited for it.
pub fn is_alive(id: u32) -> bool {
    // SAFETY: with the signal 0 it sends nothing.
    let sent = || checked(unsafe { libc::kill(id as i32, 0) });
    id as i32 > 0 && sent().err().and_then(|error| error.raw_os_error()) != Some(libc::ESRCH)
}

/// Nanoseconds on a clock that all processes share.
#[inline]
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it fills the structure.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
