//! System calls on the simulated NPU's memory. The kernel raises no signal for a protected page,
//! so they are judged, and their pages opened, before they are made.

use std::slice;

use libc::{iovec, mmsghdr, msghdr};

use crate::abi::Frame;
use crate::mock::arena;
use crate::trap;

/// What the call does with the program's memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Reads,
    Writes,
}

/// Which arguments give the bytes.
#[derive(Clone, Copy)]
pub enum Bytes {
    /// An address at this index, and then a length.
    Buffer(usize),
    /// An address first, and from this index an element's size and a count.
    Elements(usize),
    /// As `readv`.
    Vectors,
    /// As `recvmsg`.
    Message,
    /// As `recvmmsg`.
    Messages,
    /// Any argument from the first index to the second may be an address.
    Pointers(usize, usize),
}

/// # Safety
///
/// `bytes` must describe the call in `frame`.
#[inline]
pub unsafe fn before(frame: &Frame, used: Use, bytes: Bytes) {
    if arena::is_empty() {
        return;
    }
    let words = frame.registers.map(|word| word as usize);
    let note = |address: usize, size: usize| {
        if arena::holds(address) {
            trap::before_system_call(address, size, used == Use::Writes, frame.return_address);
        }
    };
    let note_vectors = |vectors: *const iovec, count: usize| {
        if !vectors.is_null() && count <= libc::UIO_MAXIOV as usize {
            note(vectors as usize, 0);
            // SAFETY: the program passes this array to the kernel.
            for vector in unsafe { slice::from_raw_parts(vectors, count) } {
                note(vector.iov_base as usize, vector.iov_len);
            }
        }
    };
    match bytes {
        Bytes::Buffer(at) => note(words[at], words[at + 1]),
        Bytes::Elements(at) => note(words[0], words[at].saturating_mul(words[at + 1])),
        Bytes::Vectors => note_vectors(words[1] as *const iovec, words[2] as u32 as usize),
        Bytes::Message => {
            // SAFETY: the program passes this structure to the kernel.
            if let Some(message) = unsafe { (words[1] as *const msghdr).as_ref() } {
                note_vectors(message.msg_iov, message.msg_iovlen);
            }
        }
        Bytes::Messages => {
            let count = (words[2] as u32).min(libc::UIO_MAXIOV as u32) as usize;
            for index in (0..count).filter(|_| words[1] != 0) {
                // SAFETY: the program passes this array to the kernel.
                let message = unsafe { &(*(words[1] as *const mmsghdr).add(index)).msg_hdr };
                note_vectors(message.msg_iov, message.msg_iovlen);
            }
        }
        Bytes::Pointers(first, last) => words[first..=last].iter().for_each(|&word| note(word, 0)),
    }
}
