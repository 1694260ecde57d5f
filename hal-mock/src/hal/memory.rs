use std::ptr::NonNull;

use aclguard_hal::table::Function::{self, *};

use crate::device::{CopyRequest, Queueing};
use crate::prelude::*;

// SAFETY: each allocation is its own 64-byte-aligned block of the heap, and transfers move exactly
// `count` bytes, the blocking ones before they return.
unsafe impl Memory for MockNpu {
    fn malloc(&self, size: usize, _policy: AllocPolicy) -> HalResult<NonNull<u8>> {
        self.locked_call(aclrtMalloc, |state| {
            check_size(size)?;
            state.heap.allocate(Pool::Device(state.current_device()?), size)
        })
    }

    unsafe fn free(&self, memory: NonNull<u8>) -> HalResult<()> {
        self.locked_call(aclrtFree, |state| state.free(memory.addr().get(), false))
    }

    fn malloc_host(&self, size: usize) -> HalResult<NonNull<u8>> {
        self.locked_call(aclrtMallocHost, |state| {
            check_size(size)?;
            state.current_context()?;
            state.heap.allocate(Pool::Pinned, size)
        })
    }

    unsafe fn free_host(&self, memory: NonNull<u8>) -> HalResult<()> {
        self.locked_call(aclrtFreeHost, |state| state.free(memory.addr().get(), true))
    }

    fn memory_info(&self) -> HalResult<MemoryInfo> {
        self.locked_call(aclrtGetMemInfo, |state| {
            Ok(state.heap.info(Pool::Device(state.current_device()?)))
        })
    }

    unsafe fn memcpy(
        &self,
        dst: *mut u8,
        src: *const u8,
        count: usize,
        kind: CopyKind,
    ) -> HalResult<()> {
        self.transfer_call(aclrtMemcpy, &[dst, src], count, |shared| {
            // SAFETY: the caller's promise.
            shared.with(|state| unsafe { state.copy_now(CopyRequest { dst, src, count, kind }) })
        })
    }

    unsafe fn memcpy_async(
        &self,
        dst: *mut u8,
        src: *const u8,
        count: usize,
        kind: CopyKind,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let request = CopyRequest { dst, src, count, kind };
        self.transfer_call(aclrtMemcpyAsync, &[dst, src], count, |shared| {
            // SAFETY: the caller's promise.
            match shared.with(|state| unsafe { state.queue_copy(request, stream) })? {
                Queueing::Queued => Ok(()),
                Queueing::MustBlock => {
                    shared.drain(stream, Limit::STREAM_UNTIMED)?;
                    // SAFETY: the caller's promise, which holds until this task has ended.
                    shared.with(|state| unsafe { state.copy_now(request) }).map_err(as_async)
                }
            }
        })
    }

    unsafe fn memset(&self, dst: *mut u8, value: u8, count: usize) -> HalResult<()> {
        self.transfer_call(aclrtMemset, &[dst], count, |shared| {
            // SAFETY: the caller's promise.
            shared.with(|state| unsafe { state.fill_now(dst, value, count) })
        })
    }

    unsafe fn memset_async(
        &self,
        dst: *mut u8,
        value: u8,
        count: usize,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        self.transfer_call(aclrtMemsetAsync, &[dst], count, |shared| {
            // SAFETY: the caller's promise.
            shared.with(|state| unsafe { state.queue_fill(dst, value, count, stream) })
        })
    }
}

impl MockNpu {
    /// A call that moves `count` bytes. Moving none succeeds whatever the other arguments are.
    fn transfer_call(
        &self,
        function: Function,
        pointers: &[*const u8],
        count: usize,
        body: impl FnOnce(&Shared) -> Outcome,
    ) -> HalResult<()> {
        self.call(function, |shared| match count {
            0 => Ok(()),
            _ if pointers.iter().any(|pointer| pointer.is_null()) => {
                fail(AclCode::INVALID_PARAM, "a pointer is null")
            }
            _ => body(shared),
        })
    }
}

/// The vendor has a code of its own for an asynchronous copy that a capture keeps from blocking.
fn as_async(failure: Failure) -> Failure {
    match failure.code {
        AclCode::RT_CAPTURE_MODE_NOT_SUPPORT => {
            Failure { code: AclCode::RT_CAPTURE_MODE_BLOCK_ASYNC, ..failure }
        }
        _ => failure,
    }
}

fn check_size(size: usize) -> Outcome {
    if size == 0 { fail(AclCode::INVALID_PARAM, "the size is 0") } else { Ok(()) }
}
