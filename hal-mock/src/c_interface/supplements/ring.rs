//! The driver's queue, which stands behind both a channel and a queue of bytes.

use std::collections::VecDeque;
use std::ptr::NonNull;
use std::slice;
use std::time::Duration;

use crate::c_interface::bad_argument;
use crate::prelude::*;

/// With its terminator.
pub(super) const NAME_BYTES: usize = 128;

#[derive(Debug)]
pub(super) struct Ring<T> {
    pub messages: VecDeque<T>,
    depth: u32,
}

impl<T> Ring<T> {
    pub fn new(depth: u32) -> Outcome<Self> {
        let reason = format_args!("the depth is {depth}, and must be from 2 to 8192");
        require((2..=8192).contains(&depth), AclCode::RT_PARAM_INVALID, reason)?;
        Ok(Self { messages: VecDeque::new(), depth })
    }

    /// The driver keeps one slot empty, to tell a full ring from an empty one.
    pub fn is_full(&self) -> bool {
        self.messages.len() + 1 >= self.depth as usize
    }

    pub fn require_room(&self) -> Outcome {
        let reason =
            format_args!("the queue is full: it holds one less than its depth, {}", self.depth);
        require(!self.is_full(), AclCode::RT_QUEUE_FULL, reason)
    }
}

pub(super) fn empty() -> Failure {
    Failure::new(AclCode::RT_QUEUE_EMPTY, "the queue is empty")
}

pub(super) fn check_name(name: &[u8]) -> Outcome {
    let reason =
        format_args!("the name has {} bytes, and must have under {NAME_BYTES}", name.len());
    require(name.len() < NAME_BYTES, AclCode::INVALID_PARAM, reason)
}

/// Where the NPU reaches `size` bytes of the program's, which must not leave their allocation.
pub(super) fn reach(state: &State, address: *mut u8, size: usize) -> Outcome<NonNull<u8>> {
    let start = NonNull::new(address).ok_or_else(|| bad_argument("the data is NULL"))?;
    let room = state.heap.allocation_at(address.addr()).map_or(isize::MAX as usize, |it| {
        if it.is_freed { 0 } else { (it.start + it.size).saturating_sub(address.addr()) }
    });
    let reason = format_args!("no live allocation holds {size} bytes at {address:p}");
    require(size <= room, AclCode::RT_PARAM_INVALID, reason)?;
    Ok(state.heap.pages.for_npu(start))
}

/// # Safety
///
/// Memory that the NPU does not know must be valid for `size` bytes.
pub(super) unsafe fn read(state: &State, address: *mut u8, size: usize) -> Outcome<Vec<u8>> {
    let mut bytes = Vec::new();
    if size > 0 {
        let start = reach(state, address, size)?;
        let too_large = |_| Failure::new(AclCode::RT_MEMORY_ALLOCATION, "the data is too large");
        bytes.try_reserve_exact(size).map_err(too_large)?;
        // SAFETY: the caller's promise, or else the bytes lie in a live allocation.
        bytes.extend_from_slice(unsafe { slice::from_raw_parts(start.as_ptr(), size) });
    }
    Ok(bytes)
}

impl Shared {
    /// Repeats `attempt` while it finds its queue full or empty, for `timeout` milliseconds. A negative
    /// timeout lasts as long as the NPU's patience.
    pub(super) fn retry(
        &self,
        timeout: i32,
        mut attempt: impl FnMut(&mut State) -> Outcome,
    ) -> Outcome {
        let mut time_left = u64::try_from(timeout).map_or(Duration::MAX, Duration::from_millis);
        loop {
            let (outcome, seen) = self.with(|state| {
                (attempt(state).inspect(|()| state.note_progress()), state.activity.progress())
            });
            match outcome {
                Err(
                    failure @ Failure {
                        code: AclCode::RT_QUEUE_FULL | AclCode::RT_QUEUE_EMPTY, ..
                    },
                ) if !time_left.is_zero() => {
                    time_left =
                        time_left.saturating_sub(self.sleep(seen, time_left).ok_or(failure)?);
                }
                outcome => return outcome,
            }
        }
    }
}
