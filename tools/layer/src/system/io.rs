//! System calls on the simulated NPU's memory. The kernel raises no signal for a protected page,
//! so they are judged, and their pages opened, before they are made.

use std::{ptr, slice};

use libc::{iovec, mmsghdr, msghdr};

use crate::abi::Frame;
use crate::mock::arena;
use crate::trap;

/// The system calls whose buffers are named in structures, and not by their arguments.
const INDIRECT: [i64; 15] = [
    libc::SYS_readv,
    libc::SYS_writev,
    libc::SYS_preadv,
    libc::SYS_pwritev,
    libc::SYS_preadv2,
    libc::SYS_pwritev2,
    libc::SYS_vmsplice,
    libc::SYS_recvmsg,
    libc::SYS_sendmsg,
    libc::SYS_recvmmsg,
    libc::SYS_sendmmsg,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_io_setup,
    libc::SYS_io_uring_setup,
];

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
    /// As `recvfrom`.
    Addressed,
    /// Any of this many arguments may be an address.
    Pointers(usize),
    /// As `syscall`.
    Numbered,
    /// The kernel may use any memory from now on.
    Anywhere,
}

/// # Safety
///
/// `bytes` must describe the call in `frame`.
#[inline]
pub unsafe fn before(frame: &Frame, used: Use, bytes: Bytes) {
    let words = frame.registers.map(|word| word as usize);
    if matches!(bytes, Bytes::Anywhere)
        || matches!(bytes, Bytes::Numbered) && INDIRECT.contains(&(words[0] as i64))
    {
        return trap::before_unseen_system_calls();
    }
    if arena::is_empty() {
        return;
    }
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
    let note_pointers = |words: &[usize]| words.iter().for_each(|&word| note(word, 0));
    let note_message = |message: &msghdr| {
        note(ptr::from_ref(message).addr(), 0);
        note_pointers(&[message.msg_name.addr(), message.msg_control.addr()]);
        note_vectors(message.msg_iov, message.msg_iovlen);
    };
    match bytes {
        Bytes::Buffer(at) => note(words[at], words[at + 1]),
        Bytes::Elements(at) => note(words[0], words[at].saturating_mul(words[at + 1])),
        Bytes::Vectors => note_vectors(words[1] as *const iovec, words[2] as u32 as usize),
        Bytes::Message if words[1] != 0 => {
            // SAFETY: the program passes this structure to the kernel.
            note_message(unsafe { &*(words[1] as *const msghdr) });
        }
        Bytes::Messages => {
            let count = (words[2] as u32).min(libc::UIO_MAXIOV as u32) as usize;
            for index in (0..count).filter(|_| words[1] != 0) {
                // SAFETY: the program passes this array to the kernel.
                note_message(unsafe { &(*(words[1] as *const mmsghdr).add(index)).msg_hdr });
            }
        }
        Bytes::Addressed => {
            note(words[1], words[2]);
            note_pointers(&words[4..6]);
        }
        Bytes::Pointers(count) => note_pointers(&words[..count]),
        Bytes::Numbered => note_pointers(&words[1..6]),
        Bytes::Message | Bytes::Anywhere => {}
    }
}
