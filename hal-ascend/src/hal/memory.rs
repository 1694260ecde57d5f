use core::ffi::c_void;
use core::ptr::NonNull;

use aclguard_hal::{AllocPolicy, CopyKind, HalResult, Memory, MemoryInfo, RawStream};

use super::{enumerator, non_null, stream_or_default};
use crate::Ascend;

fn address(pointer: *mut c_void) -> Option<NonNull<u8>> {
    NonNull::new(pointer.cast())
}

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Memory for Ascend {
    fn malloc(&self, size: usize, policy: AllocPolicy) -> HalResult<NonNull<u8>> {
        // SAFETY: the output is a live variable.
        non_null(address, |memory| unsafe { self.functions.aclrtMalloc(memory, size, policy as _) })
    }

    unsafe fn free(&self, memory: NonNull<u8>) -> HalResult<()> {
        // SAFETY: the caller gives up a device allocation.
        unsafe { self.functions.aclrtFree(memory.as_ptr().cast()) }
    }

    fn malloc_host(&self, size: usize) -> HalResult<NonNull<u8>> {
        // SAFETY: the output is a live variable.
        non_null(address, |memory| unsafe { self.functions.aclrtMallocHost(memory, size) })
    }

    unsafe fn free_host(&self, memory: NonNull<u8>) -> HalResult<()> {
        // SAFETY: the caller gives up a pinned allocation.
        unsafe { self.functions.aclrtFreeHost(memory.as_ptr().cast()) }
    }

    fn memory_info(&self) -> HalResult<MemoryInfo> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the outputs are live variables.
        unsafe { self.functions.aclrtGetMemInfo(enumerator!(ACL_HBM_MEM), &mut free, &mut total) }?;
        Ok(MemoryInfo { free, total })
    }

    unsafe fn memcpy(
        &self,
        dst: *mut u8,
        src: *const u8,
        count: usize,
        kind: CopyKind,
    ) -> HalResult<()> {
        // SAFETY: the caller's ranges are valid.
        unsafe { self.functions.aclrtMemcpy(dst.cast(), count, src.cast(), count, kind as _) }
    }

    unsafe fn memcpy_async(
        &self,
        dst: *mut u8,
        src: *const u8,
        count: usize,
        kind: CopyKind,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let (dst, src, stream) = (dst.cast(), src.cast(), stream_or_default(stream));
        // SAFETY: the caller's stream is live, and the ranges stay valid until the task has ended.
        unsafe { self.functions.aclrtMemcpyAsync(dst, count, src, count, kind as _, stream) }
    }

    unsafe fn memset(&self, dst: *mut u8, value: u8, count: usize) -> HalResult<()> {
        // SAFETY: the caller's range is valid.
        unsafe { self.functions.aclrtMemset(dst.cast(), count, value.into(), count) }
    }

    unsafe fn memset_async(
        &self,
        dst: *mut u8,
        value: u8,
        count: usize,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let stream = stream_or_default(stream);
        // SAFETY: the caller's stream is live, and the range stays valid until the task has ended.
        unsafe { self.functions.aclrtMemsetAsync(dst.cast(), count, value.into(), count, stream) }
    }
}
